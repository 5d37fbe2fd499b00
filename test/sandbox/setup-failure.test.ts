import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { remedyFor } from "../../src/boundary/launch/bubblewrap/diagnosis.ts";
import { eventually, openSession } from "../support/agent.ts";
import { descendantsOf, isAlive, makeWorld, markedSleep, put, read } from "../support/world.ts";

function withBwrap(world, script) {
  const bwrap = put(join(world.outside, "bin/bwrap"), `#!/bin/sh\n${script}\n`, 0o755);
  return { bwrap, options: { env: { PATH: `${world.outside}/bin:${world.env.PATH}` } } };
}

test("a bwrap that fails is a named error at the start and on every call, until it is mended", async () => {
  const world = makeWorld();
  const real = (await world.host("command -v bwrap")).stdout.trim();
  const broken = put(join(world.outside, "broken"), "");
  const { options } = withBwrap(
    world,
    `[ -e ${broken} ] || exec ${real} "$@"\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1`,
  );
  const { agent, screen } = await openSession(world, [], options);
  const error = {
    code: "sandbox_setup_failed",
    message: expect.stringContaining("uid map"),
    hint: expect.stringMatching(/namespaces/),
  };

  expect((await screen.next("sandbox_failed")).error).toEqual(error);
  expect(await agent.call("execute", { command: ["ls", "-la"] })).toEqual({ error });
  expect((await screen.next("command_failed")).error).toEqual(error);
  expect(await agent.call("start_command", { command: ["ls"] })).toEqual({ error });
  expect(await agent.call("read_file", { path: "README.md" })).toEqual({ error });
  expect((await agent.call("session_info")).sandbox_error).toEqual(error);
  expect(screen.ofType("command_started")).toEqual([]);

  rmSync(broken);
  expect((await agent.sh("true")).exit_code).toBe(0);
});

test("a bwrap that hangs is a named error, and is ended", async () => {
  const world = makeWorld();
  const sleep = markedSleep();
  const { agent } = await openSession(world, [], withBwrap(world, sleep.script).options);
  expect((await agent.sh("ls")).error).toMatchObject({
    code: "sandbox_setup_failed",
    message: expect.stringContaining("did not answer"),
  });
  await expect.poll(sleep.running).toBe(0);
});

test("a killed keeper or file worker ends its work, and the next call gets a new one", async () => {
  const world = makeWorld();
  const { agent, screen } = await openSession(world);
  const kill = async (name) => {
    const pid = descendantsOf(screen.child.pid).find(
      (child) =>
        read(`/proc/${child}/cmdline`).startsWith(process.execPath) && read(`/proc/${child}/cmdline`).includes(name),
    );
    process.kill(pid, "SIGKILL");
    await eventually(() => !isAlive(pid));
  };
  const readsAgain = () => expect.poll(() => agent.text("read_file", { path: "README.md" })).toBe("# project\n");
  await readsAgain();
  await kill("file-worker");
  await readsAgain();

  const { job_id } = await agent.call("start_command", { shell: "echo kept > /tmp/note; echo up; sleep 60" });
  await agent.call("poll_job", { job_id, until: "up" });
  await kill("keeper");
  expect(await agent.call("poll_job", { job_id, wait_seconds: 10 })).toMatchObject({
    status: "exited",
    exit_code: 137,
  });
  await readsAgain();
  expect((await agent.sh("cat /tmp/note")).stdout).toBe("kept\n");
});

test.each([
  [
    "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted",
    { "/proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1" },
    "apparmor_parser",
  ],
  ["bwrap: Can't mount proc on /newroot/proc: Operation not permitted", { "/run/.containerenv": "" }, "unmask=ALL"],
  [
    "bwrap: Creating new namespace failed: ENOSPC",
    { "/proc/sys/user/max_user_namespaces": "0" },
    "max_user_namespaces=15000",
  ],
  [
    "bwrap: No permissions to create new namespace",
    { "/proc/sys/kernel/unprivileged_userns_clone": "0" },
    "unprivileged_userns_clone=1",
  ],
  [
    "bwrap: Creating new namespace failed: Invalid argument",
    { "/proc/sys/kernel/osrelease": "4.4.0-19041-Microsoft" },
    "wsl --set-version",
  ],
  [
    "bwrap: Can't mount proc on /newroot/proc: Operation not permitted",
    { "/proc/1/comm": "bwrap" },
    "already inside a sandbox",
  ],
  ["bwrap: Unknown option --bind-fd", {}, "too old"],
])("%s, with %j, has its own remedy", (output, facts, remedy) => {
  const text = remedyFor(output, "/usr/bin/bwrap", { read: (path) => facts[path] });
  expect(text).toContain(remedy);
  expect(text).not.toContain("apparmor_restrict_unprivileged_userns");
});

test("a host socket that vanishes during the launch of paddock sandbox leaves no trace", async () => {
  const world = makeWorld();
  const real = (await world.host("command -v bwrap")).stdout.trim();
  const socket = join(world.outside, "socket");
  const { options } = withBwrap(world, `case "$*" in *marked) rm -f ${socket};; esac\nexec ${real} "$@"`);
  await world.greeter(socket);
  expect(await world.sandbox(["--", "echo", "marked"], options)).toMatchObject({ stdout: "marked\n", stderr: "" });
});

test("paddock sandbox has one message for a program that cannot be run", async () => {
  const world = makeWorld();
  put(world.path("tool"), "#!/no/such/interpreter\n", 0o755);
  expect(await world.sandbox(["--", "./tool"])).toMatchObject({
    code: 126,
    stderr: expect.stringMatching(/^paddock: .*interpreter.*\n$/),
  });
});

test("a complaint that bwrap writes in pieces is held as a whole", async () => {
  const world = makeWorld();
  const real = (await world.host("command -v bwrap")).stdout.trim();
  const socket = join(world.outside, "socket");
  const slowly = `{ dd bs=10 count=1 2>/dev/null; sleep 0.2; cat; } <${world.outside}/said >&2`;
  const { options } = withBwrap(
    world,
    `case "$*" in *marked) rm -f ${socket};; esac\n${real} "$@" 2>${world.outside}/said\ncode=$?\n${slowly}\nexit $code`,
  );
  await world.greeter(socket);
  expect(await world.sandbox(["--", "echo", "marked"], options)).toMatchObject({ stdout: "marked\n", stderr: "" });
  expect(await world.sandbox(["--", "sh", "-c", "echo own words >&2"], options)).toMatchObject({
    stderr: "own words\n",
  });
});
