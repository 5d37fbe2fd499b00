import { join } from "node:path";
import { expect, test } from "vitest";
import { noticeClients } from "../../src/session/clients.ts";
import { Timeline } from "../../src/session/timeline.ts";
import { connectAgent, screenOf, startScreen } from "../support/agent.ts";
import { listSessions } from "../support/lasting.ts";
import { connectOverHttp, send, signIn, startServe } from "../support/serve.ts";
import { makeWorld } from "../support/world.ts";

const firstCalls = (screen) =>
  screen.ofType("notice").flatMap(({ text }) => /^first call from (.*)/s.exec(text)?.[1] ?? []);

test("each client is named once on the timeline, and as plain text in the list, live or ended", async () => {
  const world = makeWorld();
  const env = { XDG_STATE_HOME: join(world.root, "state") };
  const screen = await startScreen(world, ["work"], { env });
  const hostile = `\x1b[2J\n${"x".repeat(100)}`;
  const clipped = `${hostile.slice(0, 59)}…`;
  const agents = await Promise.all(
    ["twin", "twin", " ", hostile].map((name) => connectAgent(world, ["--session", "work"], { name })),
  );
  for (const agent of [...agents, ...agents]) await agent.call("session_info");
  await expect
    .poll(() => firstCalls(screen))
    .toEqual(['the client "twin"', 'another client "twin"', 'the client "unnamed client"', `the client "${clipped}"`]);
  expect(await listSessions(world)).toMatchObject([{ live: true, clients: ["twin", "unnamed client", clipped] }]);

  screen.type("/quit");
  await screen.next("session_closed");
  await expect
    .poll(async () => (await world.run(["sessions", "--all"], { env })).stdout, { timeout: 10_000 })
    .toMatch(/^work {2}\S+ {2}\(ended; began [\d-]+ [\d:]+\) {2}twin, unnamed client, \\x1b\[2J\\nx+…\n$/);
});

test("over HTTP a sign-in is one client, for a local session and a joined one, and a probe is none", async () => {
  const world = makeWorld();
  const [local, { url }] = await Promise.all([
    startScreen(world, ["local"]),
    startServe(world, ["--session", "local"]),
  ]);
  const invitation = (await world.run(["invite"])).stdout.trim();
  const worker = screenOf(world.paddock(["join", "--json", invitation], { cwd: world.outside }));
  const { id } = await worker.next("session_started");
  await worker.next("notice", ({ text }) => text.startsWith("connected"));
  expect((await send(`${url}/readyz`)).status).toBe(200);

  for (const client of [{}, {}, { versionNegotiation: { mode: { pin: "2026-07-28" } } }]) {
    const headers = { Authorization: `Bearer ${(await signIn(url)).access_token}` };
    const agent = await connectOverHttp(world, url, { client, transport: { requestInit: { headers } } });
    for (const session_id of ["local", id, "local", id]) await agent.call("session_info", { session_id });
  }
  const expected = ['the client "Test"', 'another client "Test"', 'the client "test"'];
  await expect.poll(() => [local, worker].map(firstCalls)).toEqual([expected, expected]);
});

test("a full disk fails no call, and the names are saved later, in bounded number", async () => {
  const timeline = new Timeline();
  const warnings = [];
  timeline.subscribe((event) => event.level === "warning" && warnings.push(event.text));
  let saved;
  let isFull = true;
  const callTool = noticeClients(
    async (_tool, _input, { client }) => client.name,
    timeline,
    (names) => {
      if (isFull) throw new Error("ENOSPC");
      saved = names;
    },
  );
  // An older front sends no client.
  expect(await callTool("execute", {}, {})).toBe("unnamed client");
  for (let index = 0; index < 100; index++) await callTool("execute", {}, { client: { id: index, name: `n${index}` } });
  expect(warnings).toEqual([expect.stringContaining("ENOSPC")]);
  isFull = false;
  await callTool("execute", {}, {});
  expect([saved.length, saved[0], saved.at(-1)]).toEqual([20, "unnamed client", "n18"]);
});
