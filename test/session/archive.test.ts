import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findLocations } from "../../src/os/locations.ts";
import { listArchives, openArchive, readArchive, recordClients } from "../../src/session/archive.ts";
import { makeWorld, put } from "../support/world.ts";

function archives() {
  const world = makeWorld();
  const locations = findLocations(world.env);
  function add(id, daysAgo, fields = {}, files = {}) {
    const folder = join(locations.state, "sessions", id);
    const started = new Date(Date.now() - daysAgo * 86_400_000);
    put(join(folder, "session.json"), JSON.stringify({ version: 1, id, cwd: world.project, started, ...fields }));
    for (const [name, content] of Object.entries(files)) put(join(folder, name), content);
    return folder;
  }
  const open = (id) => openArchive(locations, id, world.project);
  return { locations, add, open, ids: () => listArchives(locations).map(({ id }) => id) };
}

const CHECKPOINTS = { "checkpoints/journal.jsonl": "" };
const logOf = (event) => ({ "audit.jsonl": `${JSON.stringify({ version: 1, time: "", ...event })}\n` });

test("a session is kept whole for 180 days, and for as long as it is live", () => {
  const { add, open, ids } = archives();
  const kept = add("kept", 179, {}, CHECKPOINTS);
  add("expired", 181, { used: true }, CHECKPOINTS);
  const live = open("live");
  put(join(live.folder, "session.json"), JSON.stringify({ version: 1, id: "live", cwd: "/", started: new Date(0) }));
  open("new").release();
  live.release();
  expect(ids()).toEqual(["new", "kept", "live"]);
  expect(existsSync(join(kept, "checkpoints/journal.jsonl"))).toBe(true);
});

test("past 1,000 sessions, those that no client called go first, and none that has checkpoints", () => {
  const { add, open, ids } = archives();
  for (let index = 0; index < 998; index++) add(`used-${index}`, 10, { used: true });
  add("idle", 1, { used: false });
  add("idle-by-its-log", 2, {}, logOf({ type: "session_closed" }));
  add("used-by-its-log", 20, {}, logOf({ type: "directory_listed", path: "/", entries: 1 }));
  add("last-with-room", 30, { used: true });
  add("oldest", 40, { used: true });
  add("with-checkpoints", 50, {}, CHECKPOINTS);
  open("new").release();
  expect(ids()).toHaveLength(1002);
  expect(ids().filter((id) => !/^used-\d/.test(id))).toEqual([
    "new",
    "used-by-its-log",
    "last-with-room",
    "with-checkpoints",
  ]);
});

test("an id that is started again has no clients yet, and still counts as used", () => {
  const { locations, open } = archives();
  open("work").release();
  expect(readArchive(locations, "work")).toMatchObject({ used: false });
  recordClients(locations, "work", ["one"]);
  open("work").release();
  expect(readArchive(locations, "work")).toMatchObject({ version: 1, clients: [], used: true });
});
