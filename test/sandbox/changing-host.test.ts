// The host does not stand still for a sandbox: sockets come and go, /tmp is cleaned, and terminals are closed.
import { chownSync, existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, eventually, openSession, startScreen } from "../support/agent.ts";
import { backendsHere, startOptionsOf } from "../support/backends.ts";
import { ownHost, ownTmp } from "../support/namespaces.ts";
import { inTerminal } from "../support/terminal.ts";
import {
  cleanAway,
  descendantsOf,
  dial,
  isAlive,
  makeWorld,
  markedSleep,
  names,
  put,
  read,
  treeOf,
  WORKSPACE,
} from "../support/world.ts";

const onLinux = backendsHere().filter(({ name }) => ["bubblewrap", "landlock"].includes(name));
const AGENT = ["-c", "sandbox.profile=agent"];

/** Puts a bwrap on the PATH that runs `script` first. */
async function beforeBwrap(world, script) {
  const real = (await world.host("command -v bwrap")).stdout.trim();
  put(join(world.outside, "bin/bwrap"), `#!/bin/sh\n${script}\nexec ${real} "$@"\n`, 0o755);
  return { env: { PATH: `${world.outside}/bin:${world.env.PATH}` } };
}

describe.each(onLinux)("$name", (backend) => {
  const { flags, options } = startOptionsOf(backend);

  test("works in a project that lies deep below /tmp", async () => {
    const world = makeWorld({ under: "/tmp", files: { "a/b/c/sub/file": "deep\n" } });
    const cwd = world.path("a/b/c");
    const script = "cat sub/file && echo made > sub/made && pwd";
    const { agent } = await openSession(world, flags, { ...options, cwd });
    expect(await agent.sh(script)).toMatchObject({ stdout: `deep\n${cwd}\n`, changed: ["sub/made"] });
    expect((await agent.sh("cat made", { cwd: "sub" })).stdout).toBe("made\n");
    expect(await agent.text("read_file", { path: "sub/made" })).toBe("made\n");
    for (const profile of [WORKSPACE, AGENT]) {
      const result = await world.sandbox([...flags, ...profile, "--", "sh", "-c", script], { ...options, cwd });
      expect(result).toMatchObject({ code: 0, stdout: `deep\n${cwd}\n` });
    }
  });

  test("recovers when the session's temporary folders are cleaned away", async () => {
    const world = makeWorld();
    const { runtime, temporary } = findLocations(world.env);
    const { agent } = await openSession(world, flags, options);
    const mark = `mark-${process.pid}-${backend.name}`;
    const { job_id } = await agent.call("start_command", { shell: `touch $TMPDIR/${mark}; echo up; sleep 600` });
    await agent.call("poll_job", { job_id, until: "up" });
    expect(await agent.text("read_file", { path: "README.md" })).toBe("# project\n");
    const published = names(runtime);
    const own = names(temporary).find((name) => existsSync(join(temporary, name, "tmp", mark)));

    for (const folder of [join(temporary, own), runtime]) cleanAway(folder);
    await expect.poll(() => existsSync(runtime) && names(runtime)).toEqual(published);
    expect(await agent.sh("echo again > $TMPDIR/new; cat $TMPDIR/new | tee made")).toMatchObject({
      stdout: "again\n",
      changed: ["made"],
    });
    expect(await agent.text("read_file", { path: "made" })).toBe("again\n");
    expect((await agent.call("poll_job", { job_id })).note).toContain("temporary folder was removed");
    const script = `cat ${runtime}/*.json`;
    expect([(await agent.sh(script)).exit_code, (await world.host(script)).code]).toEqual([1, 0]);
  });

  test.each([
    ["a program that ends with it", ""],
    ["a program that keeps writing", "trap '' HUP; (for n in 1 2 3 4 5; do echo more; sleep 0.1; done; kill $$) &"],
  ])("closing the terminal under paddock sandbox leaves nothing of %s", async (_, prelude) => {
    const world = makeWorld();
    world.commitAll();
    const before = treeOf(world.project);
    const sleep = markedSleep();
    const program = ["sh", "-c", `echo up; ${prelude} exec ${sleep.script}`];
    // The shell outlives the terminal, to tell how Paddock ended.
    const status = join(world.outside, "status");
    const under = [
      "sh",
      "-c",
      `exec 3<&0; trap 'kill -HUP $!' HUP; "$@" <&3 & wait $!; wait $!; echo $? >${status}`,
      "sh",
    ];
    const chosen = ["-c", `sandbox.backend=${backend.name}`, ...flags.slice(2)];
    const terminal = inTerminal(world, ["sandbox", ...chosen, ...AGENT, "--writable-root", ".git", "--", ...program], {
      under,
    });
    await terminal.shows("up");
    const all = descendantsOf(terminal.pid);
    expect(existsSync(world.path(".claude"))).toBe(backend.name === "bubblewrap");
    terminal.hangUp();
    await eventually(() => existsSync(status) && read(status));
    expect(read(status)).toMatch(/^(129|143)\n$/);
    await expect.poll(() => all.filter(isAlive)).toEqual([]);
    expect([sleep.running(), treeOf(world.project)]).toEqual([0, before]);
  });
});

test("the runtime folder stays hidden from a running job when it is made anew", async () => {
  const world = makeWorld();
  world.env.PADDOCK_HOME = join(world.root, "own");
  const { runtime } = findLocations(world.env);
  const { agent } = await openSession(world);
  const script = `echo up; until [ -e stop ]; do cat ${runtime}/*.json 2>/dev/null; done; cat ${runtime}/*.json`;
  const { job_id } = await agent.call("start_command", { shell: script });
  await agent.call("poll_job", { job_id, until: "up" });
  const published = names(runtime);
  cleanAway(world.env.PADDOCK_HOME);
  await expect.poll(() => existsSync(runtime) && names(runtime)).toEqual(published);
  put(world.path("stop"), "");
  expect(await agent.call("poll_job", { job_id, wait_seconds: 10 })).toMatchObject({ stdout: "" });
  expect((await world.host(script)).stdout).toContain(world.project);
});

test.each(["agent", "workspace"])(
  "when all of /tmp is cleaned, no job of the profile %s sees the session's secrets",
  async (profile) => {
    const world = makeWorld();
    const { runtime, temporary } = findLocations(world.env);
    const { under, asRoot } = await ownTmp(world);
    const { id } = await startScreen(world, ["-c", `session.profile=${profile}`], { under });
    const agent = await connectAgent(world, ["--session", id], { under });
    const steal = `cat ${runtime}/*.json 2>/dev/null`;
    const { job_id } = await agent.call("start_command", {
      shell: `trap '' TERM; echo up; while :; do ${steal}; done`,
    });
    await agent.call("poll_job", { job_id, until: "up" });
    expect(await agent.text("read_file", { path: "README.md" })).toBe("# project\n");

    await asRoot(`grep -q ' /tmp .* tmpfs own ' /proc/self/mountinfo; rm -r ${temporary}`);
    expect(await agent.text("read_file", { path: "README.md" })).toBe("# project\n");
    await expect.poll(async () => (await world.exec([...under, "sh", "-c", steal])).stdout).toContain(id);
    expect(await agent.call("poll_job", { job_id, wait_seconds: 10 })).toMatchObject({ status: "stopped", stdout: "" });
    expect(await agent.sh(`echo kept > $TMPDIR/new; cat $TMPDIR/new; ${steal}`)).toMatchObject({ stdout: "kept\n" });
  },
);

test("a bwrap that takes six seconds is waited for", async () => {
  const world = makeWorld();
  const slowOnce = (name) => `if mkdir ${world.outside}/${name} 2>/dev/null; then sleep 6; fi`;
  const options = await beforeBwrap(
    world,
    `case "$*" in *marked) ${slowOnce("alone")};; *) ${slowOnce("session")};; esac`,
  );
  const { agent } = await openSession(world, [], options);
  const results = await Promise.all([agent.sh("echo marked"), world.sandbox(["--", "echo", "marked"], options)]);
  expect(results).toMatchObject([{ stdout: "marked\n" }, { stdout: "marked\n", stderr: "" }]);
  expect(names(world.outside)).toEqual(["alone", "bin", "session"]);
});

describe("a host socket", () => {
  /** Runs a program that prints `marked` and fails, with each kind of error stream, and returns all that could be seen of each. */
  async function withEachStream(world, options, before = async () => {}) {
    const args = ["sandbox", "--", "sh", "-c", "echo $0; exit 3", "marked"];
    const { under: outer = [] } = options;
    const file = join(world.outside, "errors");
    const redirected = (redirection) => [...outer, "sh", "-c", `exec "$@" ${redirection}`, "sh"];
    async function onTerminal(under) {
      const terminal = inTerminal(world, args, { ...options, under, cols: 300 });
      const { exitCode } = await terminal.exited;
      await terminal.shows("marked");
      return [exitCode, `${terminal.text()}\n`];
    }
    const ways = {
      pipe: () => world.run(args, options).then(({ code, stdout, stderr }) => [code, stderr + stdout]),
      file: () =>
        world
          .run(args, { ...options, under: redirected(`2>${file}`) })
          .then(({ code, stdout }) => [code, read(file) + stdout]),
      terminal: () => onTerminal(outer),
      // Here the program gets the person's own terminal, so nothing can hold back a line of bwrap's.
      terminalWithNoInput: () =>
        onTerminal(redirected("</dev/null")).then(([code, text]) => [code, text.replaceAll(/^bwrap: .*\n/gm, "")]),
    };
    const seen = {};
    for (const [name, run] of Object.entries(ways)) {
      await before();
      seen[name] = await run();
    }
    return seen;
  }
  const CLEAN = [3, "marked\n"];
  const ALL_CLEAN = { pipe: CLEAN, file: CLEAN, terminal: CLEAN, terminalWithNoInput: CLEAN };

  test("that goes during a launch does not stop it, and bwrap is not heard where errors are relayed", async () => {
    const world = makeWorld();
    const socket = join(world.outside, "socket");
    const options = await beforeBwrap(world, `case "$*" in *marked|*init.js) rm -f ${socket};; esac`);
    const listen = () => world.greeter(socket);
    expect.soft(await withEachStream(world, options, listen)).toEqual(ALL_CLEAN);

    await listen();
    const { agent } = await openSession(world, [], options);
    expect(await agent.sh("echo marked")).toMatchObject({ exit_code: 0, stdout: "marked\n", stderr: "" });
    expect(existsSync(socket)).toBe(false);
  });

  test("that comes and goes without pause disturbs no command, and a steady one stays masked", async () => {
    const world = makeWorld();
    const { under } = await ownHost(world);
    const steady = join(world.outside, "steady");
    const churn = `net.createServer((socket) => socket.end("hello from the host")).listen("${steady}");
      let made = 0;
      setInterval(() => {
        const folder = made++ % 2 ? process.argv[1] : process.argv[2];
        const server = net.createServer().listen(folder + "/" + made);
        setTimeout(() => server.close(), 20);
      }, 5);`;
    mkdirSync(world.path("run"));
    world.spawn(under[0], [...under.slice(1), process.execPath, "-e", churn, world.outside, world.path("run")]);
    await eventually(() => names(world.path("run")).length > 0);

    expect.soft(await withEachStream(world, { under })).toEqual(ALL_CLEAN);
    const { agent } = await openSession(world, [], { under });
    for (let round = 0; round < 20; round++)
      expect(await agent.sh("echo marked")).toMatchObject({ exit_code: 0, stdout: "marked\n", stderr: "" });
    expect((await agent.sh(dial(steady))).exit_code).toBe(1);
    expect((await world.host(dial(steady))).stdout).toBe("hello from the host");
  });

  test("that was renamed in its folder is masked, and one in a closed folder stops no launch", async () => {
    const world = makeWorld();
    const renamed = join(world.outside, "renamed");
    renameSync(await world.greeter(join(world.outside, "first-name")), renamed);
    const closed = join(world.outside, "closed");
    mkdirSync(closed, 0o700);
    const inClosed = await world.greeter(join(closed, "socket"));
    // Only root can give it to another user, and only root could look into it then.
    if (process.getuid() === 0) chownSync(closed, 12345, 12345);

    const { agent } = await openSession(world);
    for (const socket of [renamed, inClosed]) {
      const script = `echo started; ${dial(socket)} 2>/dev/null`;
      const refused = { stdout: "started\n", stderr: "" };
      expect(await agent.sh(script)).toMatchObject({ exit_code: 1, ...refused });
      expect(await world.sandbox(["--", "sh", "-c", script])).toMatchObject({ code: 1, ...refused });
      expect((await world.host(script)).stdout).toBe("started\nhello from the host");
    }
  });
});

test("the private caches come back after the host has removed them", async () => {
  const world = makeWorld();
  const agent = await connectAgent(world);
  expect((await agent.sh("mkdir ~/.cache/a")).exit_code).toBe(0);
  await world.host("chmod -R u+rwx ~/.local/state/paddock/scratch; rm -r ~/.local/state/paddock/scratch/*");
  expect(await agent.sh("mkdir ~/.cache/a ~/.cache/b")).toMatchObject({ exit_code: 0, stderr: "" });
  expect(await agent.text("read_file", { path: "README.md" })).toBe("# project\n");
});

test("a repository in a closed folder of the project stops no launch, and stays out of reach", async () => {
  const world = makeWorld({ files: { "closed/.claude/settings.json": "{}" } });
  // Only root can give it to another user, and only root could look into it then.
  const giveAway = process.getuid() === 0 ? "chown -R 12345:12345 closed" : "true";
  await world.host(`git init -q closed && chmod 700 closed && ${giveAway}`);
  const script = "echo started; echo x 2>/dev/null > closed/.git/hooks/pre-commit";

  const { agent } = await openSession(world);
  expect(await agent.sh(script)).toMatchObject({ exit_code: expect.toSatisfy(Boolean), stdout: "started\n" });
  expect((await world.sandbox([...WORKSPACE, "--", "sh", "-c", script])).stdout).toBe("started\n");
  expect(existsSync(world.path("closed/.git/hooks/pre-commit"))).toBe(false);
  expect((await world.host(script)).code).toBe(0);
});
