// Whatever a command prints or does, the session stays up and answers other calls. A test here fails by timing out.
import { once } from "node:events";
import { mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, eventually, openSession } from "../support/agent.ts";
import { descendantsOf, isAlive, makeWorld, processesWith, put, read } from "../support/world.ts";

const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.02; done`;
const startTerminal = async (agent, shell) => (await agent.call("start_command", { shell, tty: true })).job_id;
const runOnTerminal = async (agent, shell) =>
  agent.call("poll_job", { job_id: await startTerminal(agent, shell), wait_seconds: 25 });

function emulatorsOf(screen) {
  const emulators = processesWith("/terminal.js\0");
  return descendantsOf(screen.child.pid).filter(
    (pid) => emulators.includes(pid) && read(`/proc/${pid}/cmdline`).startsWith(process.execPath),
  );
}

const peakMegabytes = (pid) => Number(/VmHWM:\s*(\d+)/.exec(read(`/proc/${pid}/status`))[1]) / 1024;

test("a sequence with a huge count does what a screenful would, and the text around it is kept", async () => {
  const agent = await connectAgent(makeWorld());
  const outputWith = async (final) =>
    (await runOnTerminal(agent, String.raw`printf 'before\nx\033[999999999${final}\r\nafter\n'`)).stdout;
  expect(await outputWith("S")).toBe("before\nx\nafter\n");
  expect(await outputWith("b")).toBe(`before\n${"x".repeat(1001)}\nafter\n`);
  expect(await outputWith("T")).toBe("\n\nafter\n");
  for (const final of "LM") expect(await outputWith(final), final).toBe("before\n\nafter\n");
  for (const final of "IZ") expect(await outputWith(final), final).toBe("before\nx\nafter\n");
});

test("no other sequence takes long over a huge count", async () => {
  const agent = await connectAgent(makeWorld());
  const script = String.raw`
    for prefix in ["", "?", ">"]:
      for between in ["", " ", "'", "$", '"', "!"]:
        for final in range(0x40, 0x7f):
          print(f"x\033[{prefix}999999999;999999999{between}{chr(final)}", end="")
    print("\033c\nafter")`.replaceAll("\n    ", "\n");
  const { job_id } = await agent.call("start_command", { command: ["python3", "-c", script], tty: true });
  const { exit_code, stdout } = await agent.call("poll_job", { job_id, wait_seconds: 25 });
  expect([exit_code, stdout]).toEqual([0, expect.stringContaining("after\n")]);
});

test("very long titles, links, control strings and cells leave the rest of the output readable", async () => {
  const agent = await connectAgent(makeWorld());
  const string = (start) => String.raw`printf '\033${start}'; head -c 5M /dev/zero | tr '\0' a; printf '\033\\'`;
  const strings = ["]0;", "]8;;", "P$q"].map(string).join("; ");
  expect((await runOnTerminal(agent, `stty -echo; echo before; ${strings}; echo after`)).stdout).toBe(
    "before\nafter\n",
  );

  const { stdout } = await runOnTerminal(
    agent,
    String.raw`python3 -c 'print("a" + "\u0301" * 200000 + "\033[999b\nafter")'`,
  );
  expect(stdout).toBe(`a${"\u0301".repeat(1998)}…\nafter\n`);
});

test("floods on terminals hold up no other call or terminal, can be stopped, and SIGTERM ends the session", async () => {
  const { agent, screen } = await openSession(makeWorld());
  const floods = [
    String.raw`yes $'\033[999999999S\033c\033#8x\033[999999999b'`,
    String.raw`printf '\033]0;'; yes`,
    String.raw`yes $'\033[6n'`,
  ];
  const jobs = [];
  for (const flood of floods) {
    jobs.push(await startTerminal(agent, `echo flooding; ${waitFor("go")}; ${flood}`));
    expect((await agent.call("poll_job", { job_id: jobs.at(-1), until: "flooding" })).stdout).toBe("flooding\n");
  }
  await agent.sh("touch go");

  expect((await runOnTerminal(agent, "echo calm")).stdout).toBe("calm\n");
  expect(await agent.text("read_file", { path: "README.md" })).toBe("# project\n");
  expect(await agent.call("stop_job", { job_id: jobs[0] })).toMatchObject({ status: "stopped" });
  await expect.poll(() => emulatorsOf(screen).length).toBe(2);
  const emulators = emulatorsOf(screen);
  for (const pid of [screen.child.pid, ...emulators]) expect(peakMegabytes(pid)).toBeLessThan(300);

  screen.child.kill("SIGTERM");
  await once(screen.child, "exit");
  expect(emulators.filter(isAlive)).toEqual([]);
});

test("a program's queries are answered", async () => {
  const agent = await connectAgent(makeWorld());
  const script = String.raw`stty -echo; printf 'abc\033[6n'; IFS='[' read -rd R _ position; echo " at $position"`;
  expect((await runOnTerminal(agent, script)).stdout).toBe("abc at 1;4\n");
});

test("a job whose emulator is killed gets a new one, and loses no output", async () => {
  const world = makeWorld();
  const { agent, screen } = await openSession(world);
  const job_id = await startTerminal(agent, `echo one; ${waitFor("go")}; echo two`);
  expect((await agent.call("poll_job", { job_id, until: "one" })).stdout).toBe("one\n");
  const [emulator] = emulatorsOf(screen);
  process.kill(emulator, "SIGKILL");
  await eventually(() => !isAlive(emulator));
  put(world.path("go"), "");
  expect(await agent.call("poll_job", { job_id, wait_seconds: 20 })).toMatchObject({
    exit_code: 0,
    stdout: "\n[the terminal was reset]\ntwo\n",
  });
});

test("when the files of a job's output are removed, that part is named as lost, and later output is kept", async () => {
  const world = makeWorld();
  const agent = await connectAgent(world);
  const shell = `seq 100000; ${waitFor("one")}; echo middle; ${waitFor("two")}; echo last`;
  const { job_id } = await agent.call("start_command", { shell });
  await agent.call("poll_job", { job_id, until: "100000\n" });
  const scratch = join(findLocations(world.env).state, "scratch");
  // The search stops at this depth, as the work folder of a cache's overlay is closed to all but root.
  const holdsOutput = (folder) => readdirSync(join(scratch, folder)).some((name) => name.includes(`${job_id}.stdout`));
  const folders = readdirSync(scratch).filter(holdsOutput);
  expect(folders).toHaveLength(1);
  rmSync(join(scratch, folders[0]), { recursive: true });

  expect((await agent.call("poll_job", { job_id, stdout_offset: 100_000 })).stdout).toMatch(
    /^\[\d+ bytes were not kept/,
  );
  put(world.path("one"), "");
  expect((await agent.call("poll_job", { job_id, until: "middle" })).stdout).toBe("middle\n");
  put(world.path("two"), "");
  expect(await agent.call("poll_job", { job_id, wait_seconds: 20 })).toMatchObject({ exit_code: 0, stdout: "last\n" });
});

test("errors that name deep paths and long chains of links do not stall the result", async () => {
  const world = makeWorld();
  mkdirSync(world.path("links"));
  for (let link = 0; link < 30; link++) symlinkSync(`${link + 1}${"/x".repeat(2000)}`, world.path(`links/${link}`));
  const lines = Array.from({ length: 20 }, (_, index) => [
    `'links/${index}': Permission denied`,
    `'/${index}${"/x".repeat(700)}': Permission denied`,
  ]);
  put(world.path("errors"), `${lines.flat().join("\n")}\n`);
  const agent = await connectAgent(world);
  const result = await agent.sh("touch ../outside/x; cat errors >&2; exit 1");
  expect(result).toMatchObject({ exit_code: 1, denied: [{ kind: "write", target: join(world.outside, "x") }] });
});
