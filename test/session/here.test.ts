import { once } from "node:events";
import { existsSync, renameSync, symlinkSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { eventually, screenOf, startScreen } from "../support/agent.ts";
import { connectHere, listSessions, makeLastingWorld } from "../support/lasting.ts";
import { isAlive, put } from "../support/world.ts";

async function infoAndNote(agent) {
  const [info, note] = (await agent.raw("session_info")).content;
  return { ...JSON.parse(info.text), note: note?.text };
}

test("clients that start at once share a session, which ends when the last has gone", async () => {
  const world = makeLastingWorld();
  put(world.path(".agents/paddock/config.yaml"), `sandbox: {filesystem: {read_write: [${world.outside}]}}`);
  const agents = await Promise.all(["one", "two"].map((name) => connectHere(world, { name })));
  const [first, second] = await Promise.all(agents.map(infoAndNote));
  expect(first).toMatchObject({ id: second.id, cwd: world.project, note: undefined });
  expect(first.permitted_directories).toContain(world.project);
  expect(first.permitted_directories).not.toContain(world.outside);
  const [row, ...others] = await listSessions(world);
  expect([row.clients.toSorted(), others]).toEqual([["one", "two"], []]);

  // Its job outlasts both clients, for one that comes back.
  const { job_id } = await agents[0].call("start_command", { shell: "read -r; echo done" });
  await agents[0].client.close();
  expect((await infoAndNote(agents[1])).id).toBe(first.id);
  await agents[1].client.close();
  const again = await connectHere(world);
  expect((await again.call("send_input", { job_id, text: "\n", wait_seconds: 10 })).stdout).toBe("done\n");
  await eventually(async () => (await infoAndNote(again)).jobs.length === 0);

  // A screen keeps it open too.
  const screen = screenOf(world.paddock(["attach", "--json"]));
  await screen.next("session_started");
  await again.client.close();
  screen.type("/permission status");
  expect((await screen.next("reply")).lines[0]).toContain(first.id);
  screen.type("/quit");
  await eventually(() => !isAlive(row.pid));
});

test("a client follows the person's sessions, leaves no job behind, and is told of each move", async () => {
  const world = makeLastingWorld();
  const agent = await connectHere(world);
  const own = await infoAndNote(agent);
  const { job_id } = await agent.call("start_command", { shell: "sleep 600" });

  const screen = await startScreen(world, ["mine"]);
  expect((await screen.next("notice")).text).toContain(`paddock attach ${own.id}`);
  await screen.next("sandbox_ready");
  expect((await infoAndNote(agent)).id).toBe(own.id);
  await agent.call("stop_job", { job_id });
  expect((await agent.call("poll_job", { job_id })).status).toBe("stopped");
  expect(await infoAndNote(agent)).toMatchObject({ id: "mine", note: expect.stringContaining("a new session, mine") });

  screen.child.kill("SIGKILL");
  await once(screen.child, "close");
  const next = await infoAndNote(agent);
  expect([own.id, "mine"]).not.toContain(next.id);
  expect(next).toMatchObject({ cwd: world.project, note: expect.stringContaining(`a new session, ${next.id}`) });
});

test("the nearest and newest session is served, no other project's, and a swapped folder opens none", async () => {
  const world = makeLastingWorld({ files: { "web/src/a": "" } });
  const screens = [await startScreen(world, ["older"], { cwd: world.path("web") })];
  screens.push(
    ...(await Promise.all([
      startScreen(world, ["newer"], { cwd: world.path("web") }),
      startScreen(world, ["above"]),
      startScreen(world, ["other"], { cwd: world.outside }),
    ])),
  );
  await Promise.all(screens.map((screen) => screen.next("sandbox_ready")));
  const agent = await connectHere(world, { cwd: world.path("web/src") }, ["-c", "session.profile=read_only"]);
  const { id, note } = await infoAndNote(agent);
  expect(id).toBe("newer");
  expect(note).toContain(`Relative paths start at the session's folder, ${world.path("web")},`);
  expect(note).toContain("not this server's options");
  expect((await agent.call("session_info", { session_id: "above" })).id).toBe("above");
  expect((await agent.call("session_info", { session_id: "other" })).error.code).toBe("unknown_session");

  await Promise.all(screens.map(({ child }) => (child.kill(), once(child, "close"))));
  renameSync(world.path("web/src"), world.path("web/moved"));
  symlinkSync(world.outside, world.path("web/src"));
  expect((await agent.sh("touch made")).error.message).toContain("replaced by a link");
  expect(existsSync(`${world.outside}/made`)).toBe(false);
});

test.each([
  ["2025", {}],
  ["2026-07-28", { versionNegotiation: { mode: { pin: "2026-07-28" } } }],
])("a client on protocol %s that starts in the home folder is asked for its roots", async (_, options) => {
  const world = makeLastingWorld();
  const client = { ...options, capabilities: { roots: {} } };
  const agent = await connectHere(world, { cwd: world.home, client, name: "desk" }, [
    "-c",
    "session.profile=read_only",
  ]);
  const folders = ["/", world.path("missing")];
  agent.client.setRequestHandler("roots/list", () => ({
    roots: folders.map((folder) => ({ uri: pathToFileURL(folder).href })),
  }));
  expect((await agent.sh("true")).error.hint).toContain("--root DIR");

  folders.push(world.project);
  expect(await infoAndNote(agent)).toMatchObject({ cwd: world.project, profile: "read_only", note: undefined });
  expect(await listSessions(world, "--all")).toMatchObject([{ clients: ["desk"] }]);
});

test("options that cannot work with --here are refused at once", async () => {
  const world = makeLastingWorld();
  const wrong = [
    ["--root", "."],
    ["--session", "a"],
    ["-c", "sandbx=1"],
  ];
  const results = await Promise.all(wrong.map((flags) => world.run(["mcp", "--here", ...flags])));
  expect(results).toMatchObject(
    ["--root", "--session", "sandbx"].map((word) => ({ code: 125, stderr: expect.stringContaining(word) })),
  );
});
