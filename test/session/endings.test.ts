import { once } from "node:events";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isConsolePort } from "../../src/boundary/launch/console-ports.ts";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, eventually, screenOf, startScreen } from "../support/agent.ts";
import { connectOverHttp, startServe } from "../support/serve.ts";
import { inTerminal } from "../support/terminal.ts";
import { cleanAway, descendantsOf, isAlive, makeWorld, markedSleep, names, put } from "../support/world.ts";

const liveSessions = async (world) => JSON.parse((await world.run(["sessions", "--json"])).stdout);

/** Starts a job that keeps printing in the world's only session. Returns the check that the session closed whole. */
async function withNoisyJob(world) {
  const [{ id, pid }] = await eventually(() => liveSessions(world).then((live) => live.length > 0 && live));
  const before = [names(world.project), names(world.path(".git"))];
  const agent = await connectAgent(world, ["--session", id]);
  const sleep = markedSleep();
  await agent.call("start_command", { shell: `${sleep.script} & while sleep 0.01; do echo noise; done` });
  await expect.poll(sleep.running).toBe(1);
  // The client has inherited the far end of any terminal, and would keep it open.
  await agent.client.close();
  const processes = [pid, ...descendantsOf(pid)];
  async function closedWhole() {
    await expect.poll(() => processes.filter(isAlive)).toEqual([]);
    const log = (await world.run(["log", "--json"])).stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect([log.at(-1).type, sleep.running()]).toEqual(["session_closed", 0]);
    expect([names(world.project), names(world.path(".git"))]).toEqual(before);
    expect(names(findLocations(world.env).runtime)).toEqual([]);
    return log.filter(({ level }) => level === "warning").map(({ text }) => text);
  }
  return { pid, closedWhole };
}

function repository() {
  const world = makeWorld();
  world.commitAll();
  return world;
}

test.each([
  ["an exception", ["start", "--json"], "throw error"],
  ["a rejection", ["mcp", "--root", "."], "Promise.reject(error)"],
  ["an exception", ["serve", "--root", ".", "--port", "0"], "throw error"],
])("%s that nothing handles under %j is logged, and closes the session whole", async (_, args, fault) => {
  const world = repository();
  const script = `process.on("SIGUSR2", () => { const error = new Error("planted fault"); ${fault}; });`;
  const env = { NODE_OPTIONS: `--require ${put(join(world.outside, "fault.cjs"), script)}` };
  const child = world.paddock(args, { env });
  child.stdout.resume();
  const { pid, closedWhole } = await withNoisyJob(world);
  process.kill(pid, "SIGUSR2");
  expect(await once(child, "exit")).toEqual([125, null]);
  expect(await closedWhole()).toEqual([expect.stringMatching(/unexpected error.*planted fault.*fault\.cjs/)]);
});

// SIGHUP goes to the shell, so the program below it first sees its streams fail.
const UNDER_SHELL = ["sh", "-c", `trap : HUP; "$@"; exit $?`, "sh"];

test.each([
  [["start"], []],
  [["start"], UNDER_SHELL],
  [["start", "--json"], UNDER_SHELL],
  [["mcp", "--root", "."], UNDER_SHELL],
  [["serve", "--root", ".", "--port", "0"], []],
])("closing the terminal of %j under %j during a job closes the session whole", async (args, under) => {
  const world = repository();
  const terminal = inTerminal(world, args, { under });
  const { closedWhole } = await withNoisyJob(world);
  terminal.hangUp();
  expect(await terminal.exited).toMatchObject({ exitCode: 0, signal: 0 });
  expect(await closedWhole()).toEqual([]);
});

test("a screen whose reader goes during a job closes the session whole", async () => {
  const world = repository();
  const child = world.paddock(["start"]);
  const { closedWhole } = await withNoisyJob(world);
  child.stderr.destroy();
  child.stdout.destroy();
  expect(await once(child, "exit")).toEqual([0, null]);
  expect(await closedWhole()).toEqual([]);
});

test.each([
  ["the usual folder", undefined],
  ["a folder too long for a socket's path", "long".repeat(30)],
])("a session is found again when %s is cleaned", async (_, home) => {
  const world = makeWorld();
  if (home) world.env.PADDOCK_HOME = join(world.root, home);
  const { runtime } = findLocations(world.env);
  const screen = await startScreen(world, ["work"]);
  const waitingFront = await connectAgent(world, []);
  const published = names(runtime);

  for (const removed of ["", ...published, ""]) {
    cleanAway(join(runtime, removed));
    await expect.poll(() => names(runtime)).toEqual(published);
  }
  expect((await waitingFront.sh("echo up", { session_id: "work" })).stdout).toBe("up\n");
  expect((await world.run(["start", "work"])).stderr).toContain("already running");
  screenOf(world.paddock(["attach", "--json"])).type("/end");
  await once(screen.child, "exit");
  expect(names(runtime)).toEqual([]);
  expect(screen.ofType("notice").map(({ text }) => text)).toEqual(['first call from the client "test"']);
});

test("a session whose id was taken meanwhile says so, and leaves the other's files alone", async () => {
  const world = makeWorld();
  const first = await startScreen(world, ["work"]);
  world.cleanups.push(() => first.child.kill("SIGCONT"));
  first.child.kill("SIGSTOP");
  cleanAway(findLocations(world.env).runtime);
  const second = await startScreen(world, ["work"]);
  first.child.kill("SIGCONT");
  expect((await first.next("notice")).text).toMatch(/may not find this session.*already running/);
  first.type("/quit");
  await once(first.child, "exit");
  expect(await liveSessions(world)).toMatchObject([{ pid: second.child.pid }]);
});

test("a server reserves its console's port again, and reaches its session, after a cleaning", async () => {
  const world = makeWorld();
  const locations = findLocations(world.env);
  const { url, port } = await startServe(world, undefined, { env: { PADDOCK_AUTH_MODE: "none" } });
  const agent = await connectOverHttp(world, url);
  cleanAway(locations.runtime);
  await expect.poll(async () => (await agent.sh("echo up")).stdout).toBe("up\n");
  await expect.poll(() => isConsolePort(locations, port)).toBe(true);
});
