import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { screenOf } from "../support/agent.ts";
import { joinMachine, OPEN, openHub } from "../support/hub.ts";
import { connectOverHttp, postForm, send, signIn, startServe } from "../support/serve.ts";
import { makeWorld, markedSleep, PADDOCK, read } from "../support/world.ts";

const invite = async (world) => (await world.run(["invite"])).stdout.trim();

/** A worker with a HOME and a network namespace of its own. Its one way out is a cable that the test can pull. */
async function joinFromAfar(hubWorld, port) {
  const world = makeWorld();
  const links = new Set();
  const cable = createServer((socket) => {
    const hub = connect(port, "127.0.0.1").on("error", () => socket.destroy());
    links.add(socket.on("close", () => hub.destroy()));
    socket.pipe(hub).pipe(socket);
  });
  const path = await world.listen(cable, join(world.outside, "cable"));
  const url = await invite(hubWorld);
  const relay = `const net = require("net");
    net.createServer((a) => { const b = net.connect("${path}"); for (const [x, y] of [[a, b], [b, a]]) x.on("error", () => {}).on("close", () => y.destroy()).pipe(y); })
      .listen(${port}, "127.0.0.1", () => require("child_process").spawn(process.execPath, process.argv.slice(1), { stdio: "inherit" }).on("exit", process.exit));`;
  const child = world.spawn("bwrap", [
    "--unshare-user",
    "--unshare-net",
    "--dev-bind",
    "/",
    "/",
    "--",
    process.execPath,
    "-e",
    relay,
    PADDOCK,
    "join",
    "--json",
    url,
  ]);
  const screen = screenOf(child);
  world.cleanups.push(async () => child.exitCode === null && (screen.type("/quit"), await once(child, "exit")));
  const { id } = await screen.next("session_started");
  await screen.next("notice", ({ text }) => text.startsWith("connected"));
  return { world, screen, url, on: { session_id: id }, pullCable: () => links.forEach((socket) => socket.destroy()) };
}

test("a worker's job survives a hub restart and a lost connection, and no call runs twice", async () => {
  const world = makeWorld();
  const hub = await startServe(world, [], OPEN);
  const worker = await joinFromAfar(world, hub.port);
  const agent = await connectOverHttp(world, hub.url);
  expect((await send(worker.url)).status).toBe(404);

  const { job_id } = await agent.call("start_command", {
    shell: "echo ran >> first; read -r; echo result",
    ...worker.on,
  });
  hub.child.kill("SIGKILL");
  await once(hub.child, "exit");
  await startServe(world, [], { ...OPEN, port: hub.port });
  const again = await connectOverHttp(world, hub.url);
  expect(await again.call("send_input", { job_id, text: "\n", wait_seconds: 10, ...worker.on })).toMatchObject({
    exit_code: 0,
    stdout: "result\n",
  });
  expect((await again.call("poll_job", { job_id, ...worker.on })).stdout).toBe("");

  const interrupted = again.sh("echo ran >> second; sleep 1; echo answer", worker.on);
  await worker.screen.next("command_started", ({ label }) => label.includes("second"));
  worker.pullCable();
  expect((await interrupted).stdout).toBe("answer\n");
  expect(["first", "second"].map((name) => read(worker.world.path(name)))).toEqual(["ran\n", "ran\n"]);
}, 60_000);

test("a client that was revoked while a machine was away loses its work there, also after the hub has restarted", async () => {
  const world = makeWorld();
  const hub = await startServe(world, []);
  const { on, cable, screen } = await joinMachine(world, hub, "far");
  const [revoked, kept] = [markedSleep(), markedSleep()];
  async function startAs({ access_token }, { script }) {
    const transport = { requestInit: { headers: { Authorization: `Bearer ${access_token}` } } };
    const agent = await connectOverHttp(world, hub.url, { transport });
    await agent.call("start_command", { shell: script, ...on });
    await agent.call("without_sandbox", { shell: script, reason: "A test", wait_seconds: 0, ...on });
  }
  const first = await signIn(hub.url);
  await startAs(first, revoked);
  await startAs(await signIn(hub.url), kept);
  await expect.poll(() => [revoked.running(), kept.running()]).toEqual([1, 1]);

  cable.freeze();
  await postForm(`${hub.url}/oauth/revoke`, { token: first.refresh_token, client_id: first.client_id });
  hub.child.kill("SIGTERM");
  await once(hub.child, "exit");
  await startServe(world, [], { port: hub.port });
  expect(revoked.running()).toBe(1);
  cable.reset();

  await expect.poll(() => [revoked.running(), kept.running()]).toEqual([0, 1]);
  const [own, others] = screen.ofType("approval_requested");
  await screen.next("approval_resolved");
  expect(screen.ofType("approval_resolved")).toMatchObject([{ approval_id: own.approval_id, decision: "withdrawn" }]);
  expect(screen.ofType("command_started").map(({ client }) => client.id)).toEqual([own.client.id, others.client.id]);
  expect(own.client.id).not.toBe(others.client.id);
}, 60_000);

test("a cancel reaches a machine that was away, and a call that it never got is not sent", async () => {
  const world = makeWorld();
  const hub = await openHub(world, []);
  const { on, cable, screen } = await joinMachine(world, hub, "far");
  const [waiting, returned] = [markedSleep(), markedSleep()];
  const controller = new AbortController();
  const call = (shell, wait_seconds) =>
    hub.agent.call("execute", { shell, wait_seconds, ...on }, { signal: controller.signal }).catch(() => {});

  const calls = [call(waiting.script, 30), call(returned.script, 2)];
  await expect.poll(() => screen.ofType("command_started").length).toBe(2);
  cable.freeze();
  await expect.poll(() => [waiting.running(), returned.running()]).toEqual([1, 1]);
  calls.push(call("touch never", 30));
  // The second call has returned by then, into the dead cable.
  await sleep(2200);
  controller.abort();
  await Promise.all(calls);
  await sleep(200);
  cable.reset();

  await expect.poll(() => [waiting.running(), returned.running()]).toEqual([0, 0]);
  expect((await hub.agent.sh("ls", on)).stdout).toBe("README.md\n");
  expect(screen.ofType("command_started")).toHaveLength(3);
}, 60_000);
