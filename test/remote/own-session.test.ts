import { once } from "node:events";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, screenOf } from "../support/agent.ts";
import { connectOverHttp, PIN, rpc, send, startServe } from "../support/serve.ts";
import { descendantsOf, isAlive, makeWorld, markedSleep, names, put, read } from "../support/world.ts";

async function serveWithJob(world) {
  const server = await startServe(world, undefined, { env: { PADDOCK_AUTH_MODE: "none" } });
  const agent = await connectOverHttp(world, server.url);
  const sleep = markedSleep();
  await agent.call("start_command", { shell: sleep.script });
  await expect.poll(sleep.running).toBe(1);
  const [session] = JSON.parse((await world.run(["sessions", "--json"])).stdout);
  const processes = [server.child.pid, ...descendantsOf(server.child.pid)];
  return { ...server, agent, session, left: () => processes.filter(isAlive).length + sleep.running() };
}

test("the session is a process without the server's secrets, and a stall of one leaves the other answering", async () => {
  const world = makeWorld();
  const { child, url, agent, session } = await serveWithJob(world);
  expect(descendantsOf(child.pid)).toContain(session.pid);
  expect([child.pid, session.pid].map((pid) => read(`/proc/${pid}/environ`).includes(PIN))).toEqual([true, false]);
  world.cleanups.push(() => child.kill("SIGCONT"));

  child.kill("SIGSTOP");
  expect((await (await connectAgent(world, ["--session", session.id])).sh("echo up")).stdout).toBe("up\n");
  child.kill("SIGCONT");

  process.kill(session.pid, "SIGSTOP");
  const waiting = agent.sh("echo late");
  const statuses = await Promise.all([send(`${url}/healthz`), rpc(url), send(`${url}/console`), send(`${url}/readyz`)]);
  process.kill(session.pid, "SIGCONT");
  expect(statuses.map(({ status }) => status)).toEqual([200, 200, 200, 503]);
  expect((await waiting).stdout).toBe("late\n");
});

test.each(["SIGTERM", "SIGKILL"])("%s to the server closes the session whole", async (signal) => {
  const world = makeWorld();
  const { child, left } = await serveWithJob(world);
  child.kill(signal);
  await expect.poll(left).toBe(0);
  expect(names(world.project)).toEqual(["README.md"]);
  expect(names(findLocations(world.env).runtime).filter((name) => !name.startsWith("console-"))).toEqual([]);
  expect((await world.run(["log"])).stdout).toContain("the session has ended");
});

test("SIGTERM ends a server whose session is stuck", async () => {
  const { child, session, left } = await serveWithJob(makeWorld());
  process.kill(session.pid, "SIGSTOP");
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([125, null]);
  await expect.poll(left).toBe(0);
});

test.each([
  ["/end", 0],
  ["SIGKILL", 125],
])("the server ends with its session, after %s with status %i", async (ending, status) => {
  const world = makeWorld();
  const { child, session, left } = await serveWithJob(world);
  if (ending === "/end") screenOf(world.paddock(["attach", "--json"])).type(ending);
  else process.kill(session.pid, ending);
  expect(await once(child, "exit")).toEqual([status, null]);
  await expect.poll(left).toBe(0);
});

test("a session that cannot open fails the server, with the cause", async () => {
  const world = makeWorld();
  const sessions = put(join(findLocations(world.env).state, "sessions"), "a file");
  expect(await world.run(["serve", "--root", ".", "--port", "0"])).toMatchObject({
    code: 125,
    stdout: "",
    stderr: expect.stringContaining(`Paddock cannot use ${sessions}`),
  });
});

test("a client that loses its connection loses its open request, but not its job", async () => {
  const world = makeWorld();
  const { url } = await startServe(world, undefined, { env: { PADDOCK_AUTH_MODE: "none" } });
  const screen = screenOf(world.paddock(["attach", "--json"]));
  await screen.next("session_started");
  const leaving = await connectOverHttp(world, url);
  const calls = Promise.allSettled([
    leaving.sh("echo up; sleep 60"),
    leaving.call("without_sandbox", { command: ["true"] }),
  ]);
  const [{ job_id }] = await Promise.all([screen.next("command_output"), screen.next("approval_requested")]);
  await leaving.client.close();
  await calls;
  expect((await screen.next("approval_resolved")).decision).toBe("withdrawn");
  const again = await connectOverHttp(world, url);
  expect(await again.call("poll_job", { job_id, wait_seconds: 0 })).toMatchObject({
    status: "running",
    stdout: "up\n",
  });
});
