// Paddock's darwin code, in a simulation of macOS. Starting a sandbox is dear, so each test makes many checks.
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { TRIALS } from "../../src/boundary/launch/canary/promises.ts";
import { openSession } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { dial, markedSleep, names, PADDOCK, put, read } from "../support/world.ts";
import { simulateMacos } from "./simulation/index.ts";

const makeMac = simulateMacos();
const [CTRL_C, CTRL_Z] = ["\x03", "\x1a"];
vi.setConfig({ testTimeout: 120_000 });

/** Each script fails with EPERM inside, and succeeds outside. */
async function expectBlocked(world, agent, scripts: string[]) {
  for (const script of scripts) expect((await agent.sh(script)).stderr, script).toContain("not permitted");
  for (const script of scripts) expect(await world.host(script), script).toMatchObject({ code: 0 });
}

test("commands, file tools, grants and undo keep to the policy", async () => {
  const world = makeMac({ files: { a: "one\n", ".env": "KEY=planted\n", ".vscode/tasks.json": "{}" } });
  const alone = put(join(world.outside, "alone.txt"), "old\n");
  const shelf = join(world.outside, "Shelf");
  const key = put(join(shelf, "Keys/key"), "planted");
  const login = put(join(world.home, "Library/Application Support/com.vercel.cli/auth.json"), "planted");
  const { agent, screen, asking } = await openSession(world, [
    "-c",
    `sandbox.filesystem.deny=[.env,${shelf}/Keys]`,
    "-c",
    "sandbox.filesystem.read_only=[made/later]",
  ]);
  expect(await agent.call("session_info")).toMatchObject({ backend: "seatbelt", gaps: [] });

  // A file granted alone, and a folder in another spelling than the disk's.
  await asking("y", "request_access", { reason: "test", write: [alone, shelf.toLowerCase()] });
  expect(await agent.text("session_info")).toContain(shelf);
  await agent.call("write_file", { path: alone, content: "new\n" });
  await agent.call("edit_file", { path: "a", edits: [{ old_text: "one", new_text: "two" }] });
  expect([read(alone), await agent.text("search_text", { pattern: "two|planted" })]).toEqual(["new\n", "a:1:two"]);
  expect((await agent.call("read_file", { path: ".ENV" })).error.code).toBe("denied_by_policy");
  expect(await agent.sh(`rm a; echo x >${shelf}/b`)).toMatchObject({
    exit_code: 0,
    changed: expect.arrayContaining(["a"]),
  });

  screen.type("/undo 3");
  await screen.answer("y");
  await screen.next("undone");
  expect([read(world.path("a")), read(alone), names(shelf)]).toEqual(["one\n", "old\n", ["Keys"]]);

  const { error } = await agent.call("request_access", { reason: "test", write: ["/dev/ttys003"] });
  expect(error.message).toContain("would give away your terminals");
  const { denied } = await agent.sh(`echo x >${world.outside}/b`);
  expect(denied).toMatchObject([{ kind: "write", target: join(world.outside, "b") }]);
  const { stdout } = await agent.sh('echo "$TMPDIR $TMPPREFIX $JAVA_TOOL_OPTIONS"');
  expect(stdout).toMatch(/^(\S+) \1\/zsh .*-Djava\.net\.preferIPv4Stack=true/);
  const [temporary] = stdout.split(" ");
  await expectBlocked(world, agent, [
    "cat .ENV",
    `cat ${key}`,
    `cat "${login}"`,
    "echo x >.VSCODE/tasks.json",
    "mkdir -p draft/later && mv draft made",
    `mv ${shelf} moved-shelf`,
    `kill -0 ${screen.child.pid}`,
    `rmdir ${temporary}`,
  ]);
});

test("jobs have terminals, reach what is granted, and all end", async () => {
  const world = makeMac();
  const { agent, screen, asking } = await openSession(world);
  const [left, grouped, unconfined, daemon] = [markedSleep(), markedSleep(), markedSleep(), markedSleep()];

  // With `set -m` the second is in a process group of its own.
  const inside = await agent.sh(`${left.script} & set -m; ${grouped.script} &`);
  const { result: outside } = await asking("y", "without_sandbox", { shell: `${unconfined.script} &` });
  await expect.poll(() => [left, grouped, unconfined].map(({ running }) => running())).toEqual([1, 1, 1]);
  for (const { job_id } of [inside, outside]) await agent.call("stop_job", { job_id });
  expect([left, grouped, unconfined].map(({ running }) => running())).toEqual([0, 0, 0]);

  // Unlike bash, cat does not take a terminal by itself.
  const { job_id } = await agent.call("start_command", { command: ["cat", "/dev/tty"], tty: true });
  await agent.call("send_input", { job_id, text: "typed\n", until: "typed\ntyped" });
  expect(await agent.call("send_input", { job_id, text: "\x03", wait_seconds: 10 })).toMatchObject({ exit_code: 130 });

  const way = "-c 'sandbox.accept_gaps=[shared_loopback]'";
  expect((await screen.next("sandbox_ready")).notes.join()).toContain(way);
  expect(await agent.text("execute", { shell: `node -e 'net.createServer().listen(0, "127.0.0.1")'` })).toContain(way);
  expect((await agent.call("request_access", { reason: "test", ports: [3000] })).error.message).toContain(way);

  const [greeter, web] = [await world.greeter(), await world.webServer()];
  const { denied } = await agent.sh(dial(greeter));
  await asking("y", "request_access", { ...denied[0].request, hosts: [`127.0.0.1:${web.port}`] });
  const reached = await agent.sh(`${dial(greeter)}; curl -s --noproxy '' http://127.0.0.1:${web.port}/page`);
  expect(reached.stdout).toBe("hello from the hostserved /page");

  // Neither its parent, its group nor its session leads to this one.
  const detach = `child_process.spawn("sh", ["-c", "exec ${daemon.script}"], { detached: true, stdio: "ignore" }).unref()`;
  await agent.sh(`node -e '${detach}'`);
  await expect.poll(daemon.running).toBe(1);
  screen.child.kill("SIGKILL");
  await expect.poll(daemon.running).toBe(0);
});

test("under paddock run a program serves on the shared loopback, and Ctrl-Z, fg and Ctrl-C work", async () => {
  const sleep = markedSleep();
  const script = `
    ${sleep.script} &
    trap 'exit 3' INT
    node -e 'const server = net.createServer().listen(0, "127.0.0.1", () => { console.log("serving"); server.close(); })'
    while read line; do echo "$line" >note; echo "got $line"; done`;
  const world = makeMac({ files: { "agent.sh": script } });
  const line = `node ${PADDOCK} run -c 'sandbox.accept_gaps=[shared_loopback]' -- bash agent.sh`;
  const rc = put(join(world.home, "rc"), `PS1='outer> '; agent() { ${line}; }`);
  const terminal = inTerminal(world, [], { under: ["sh", "-c", `exec bash --noprofile --rcfile ${rc} -i`], cols: 300 });
  world.cleanups.push(() => terminal.hangUp());
  async function type(keys: string, wanted: RegExp) {
    const start = terminal.raw().length;
    terminal.press(keys);
    await expect.poll(() => terminal.raw().slice(start), { timeout: 20_000 }).toMatch(wanted);
  }

  // With no init, the launcher itself takes the terminal, and bash as /bin/sh must not have taken it first.
  await type(`node ${PADDOCK} sandbox -- sh -c 'echo up$? >/dev/tty'\r`, /up0[^]*outer> /);
  await type("agent\r", /serving/);
  await type("one\r", /got one/);
  await type(CTRL_Z, /Stopped[^]*outer> /);
  await type("fg\r", /agent\.sh/);
  await type("two\r", /got two/);
  expect(sleep.running()).toBe(1);
  await type(CTRL_C, /note[^]*outer> /);
  await type("echo status $?\r", /status 3/);
  expect([sleep.running(), read(world.path("note"))]).toEqual([0, "two\n"]);
});

test("doctor tries every promise, and leaves the user's folders as they were", async () => {
  const world = makeMac();
  const { code, stdout } = await world.run(["doctor", "--json"]);
  const { backend, checks } = JSON.parse(stdout);
  expect([code, backend]).toEqual([0, "seatbelt"]);
  expect(checks.map(({ name }) => name)).toEqual(["configuration", "sandbox", ...Object.keys(TRIALS)]);
  expect(["T", "C"].flatMap((folder) => names(join(world.root, "machine", folder)))).toEqual([]);
});

test("a Mac that is more open than the profile says runs nothing", async () => {
  const world = makeMac();
  const rules = '(allow process-info* signal ipc-posix-shm* mach-lookup) (allow file-read* (regex #"^/dev/ttys"))';
  put(join(world.root, "machine/added.sb"), rules);
  const { code, stdout, stderr } = await world.sandbox(["--", "echo", "ran"]);
  expect([code, stdout]).toEqual([125, ""]);
  expect(stderr.match(/\w+(?= was not blocked)/g)).toEqual([
    "signal",
    "variables",
    "terminal",
    "shared_memory",
    "services",
  ]);
});

test("the watcher ends a job that breaks a limit, and says that CPUs are not limited", async () => {
  const { agent, screen } = await openSession(makeMac(), ["-c", "sandbox.limits={memory: 100M, cpus: 1}"], {
    env: { XDG_RUNTIME_DIR: "/nonexistent" },
  });
  const hog = await agent.sh("perl -e 'vec($held, 200 * 2**20, 8) = 1; sleep 20'");
  expect(hog).toMatchObject({ status: "stopped", note: expect.stringContaining("sandbox.limits.memory") });
  await screen.next("notice", ({ text }) => text.includes("cpus is not enforced"));
});
