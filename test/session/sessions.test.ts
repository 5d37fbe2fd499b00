import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, eventually, openSession, screenOf, startScreen } from "../support/agent.ts";
import { descendantsOf, isAlive, makeWorld, markedSleep, names } from "../support/world.ts";

test("one front serves several sessions, each with its own folder and grants", async () => {
  const world = makeWorld();
  const first = await startScreen(world, ["first"]);
  const second = await startScreen(world, [], {
    cwd: world.outside,
    env: { XDG_RUNTIME_DIR: world.root, XDG_STATE_HOME: join(world.root, "state"), TMPDIR: world.root },
  });
  const agent = await connectAgent(world, []);

  expect(second.id).toMatch(/^[a-z0-9]{16}$/);
  expect((await agent.call("session_info", { session_id: "first" })).cwd).toBe(world.project);
  expect((await agent.call("session_info", { session: second.id })).cwd).toBe(world.outside);
  expect((await agent.sh(`touch ${world.project}/x`, { session_id: second.id })).exit_code).toBe(1);
  expect((await world.run(["sessions"])).stdout).toMatch(
    new RegExp(`^first +${world.project} .*\n${second.id} +${world.outside} `),
  );

  first.type(`/permission allow ${world.outside}`);
  await first.next("grant_changed");
  expect((await agent.call("session_info", { session_id: second.id })).grants).toEqual([]);
});

test("a missing or unknown id is a named error that gives no other id away", async () => {
  const world = makeWorld();
  await startScreen(world, ["hidden-id"]);
  await startScreen(world, ["pinned"]);
  const agent = await connectAgent(world, []);
  const missing = await agent.text("session_info", {});
  expect(missing).toMatch(/invalid_argument.*`session`.*--session.*--root/);
  for (const session_id of ["nope", "../x", "x".repeat(100)]) {
    const unknown = await agent.text("session_info", { session_id });
    expect(unknown).toContain("unknown_session");
    expect(unknown + missing).not.toContain("hidden-id");
  }

  const pinned = await connectAgent(world, ["--session", "pinned"]);
  expect((await pinned.call("session_info")).id).toBe("pinned");
  expect((await pinned.call("session_info", { session_id: "hidden-id" })).error.code).toBe("unknown_session");
});

test("a live id cannot be started again, a stale one can, and a bad one is refused", async () => {
  const world = makeWorld();
  world.env.PADDOCK_HOME = join(world.root, "a-home-with-a-path-too-long-for-any-socket".repeat(3));
  const id = "x".repeat(64);
  const first = await startScreen(world, [id]);
  const agent = await connectAgent(world, ["--session", id]);
  expect(await world.run(["start", id])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("already running"),
  });
  expect((await agent.sh("true")).exit_code).toBe(0);

  first.child.kill("SIGKILL");
  await once(first.child, "exit");
  expect((await world.run(["sessions", "--json"])).stdout).toBe("[]\n");
  await startScreen(world, [id]);
  expect((await agent.sh("true")).exit_code).toBe(0);

  for (const bad of ["..", "a/b", `${id}x`])
    expect((await world.run(["start", bad])).stderr).toContain("is not a session id");
  expect((await world.run(["sesions"])).stderr).toContain("Did you mean sessions?");
});

test.each(["SIGKILL", "SIGTERM", "/quit"])(
  "after %s no process is left, and a call in flight gets session_closed",
  async (ending) => {
    const world = makeWorld();
    const { agent, screen, asking } = await openSession(world);
    const sleep = markedSleep();
    await agent.text("read_file", { path: "README.md" });
    await agent.sh(`setsid ${sleep.script} &`);
    await asking("y", "without_sandbox", { shell: `(setsid ${sleep.script} &)` });
    const inFlight = agent.sh(sleep.script);
    await expect.poll(sleep.running).toBe(3);
    const processes = descendantsOf(screen.child.pid);

    if (ending === "/quit") screen.type(ending);
    else screen.child.kill(ending);
    expect((await inFlight).error.code).toBe("session_closed");
    await expect.poll(() => [screen.child.pid, ...processes].filter(isAlive)).toEqual([]);
    expect(sleep.running()).toBe(0);
    await expect.poll(async () => (await agent.sh("true")).error.code).toBe("unknown_session");
    if (ending !== "SIGKILL")
      expect([names(world.project), names(findLocations(world.env).runtime)]).toEqual([["README.md"], []]);
  },
);

test("jobs go on when the client restarts, and when the screen's input ends", async () => {
  const world = makeWorld();
  const { agent, screen } = await openSession(world);
  const abandoned = agent.sh("echo up; sleep 60").catch(() => "abandoned");
  const { job_id } = await screen.next("command_output");
  process.kill(agent.pid, "SIGKILL");
  await abandoned;
  screen.child.stdin.end();
  const again = await connectAgent(world, ["--session", screen.id]);
  expect(await again.call("poll_job", { job_id, wait_seconds: 0.3 })).toMatchObject({
    status: "running",
    stdout: "up\n",
  });
});

test("attach shows the timeline so far, and leaving it leaves the session", async () => {
  const world = makeWorld();
  const agent = await connectAgent(world);
  await agent.sh("echo before");
  const screen = screenOf(world.paddock(["attach", "--json"]));
  expect((await screen.next("command_output")).text).toBe("before\n");
  await agent.text("read_file", { path: "README.md" });
  expect((await screen.next("file_read")).path).toBe(world.path("README.md"));
  screen.type("/quit");
  expect(await once(screen.child, "exit")).toEqual([0, null]);
  expect((await agent.sh("true")).exit_code).toBe(0);
  expect((await world.run(["attach", "nope"])).stderr).toContain("no live session nope");
});

test("neither socket takes an approval from who lacks the secret", async () => {
  const world = makeWorld();
  const { agent, screen } = await openSession(world);
  const { runtime } = findLocations(world.env);
  const instruction = { type: "instruction", instruction: { type: "set_mode", mode: "yolo" } };
  for (const socketName of names(runtime).filter((name) => !name.endsWith(".json"))) {
    for (const lines of [[instruction], [{ type: "hello", secret: "0".repeat(64) }, instruction], ["garbage"]]) {
      const socket = connect(join(runtime, socketName)).on("error", () => {});
      socket.write(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
      await eventually(() => socket.resume().destroyed);
      expect(socket.bytesRead).toBe(0);
    }
  }
  expect((await agent.call("session_info")).mode).toBe("ask");
  screen.type("/permissions yolo");
  await screen.next("mode_changed");
  expect((await agent.call("session_info")).mode).toBe("yolo");
});
