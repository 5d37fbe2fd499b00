// Listing steps, picking from them, and going on in the next session.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseInput } from "../../src/fronts/screen/input.ts";
import { connectAgent, eventually, openSession } from "../support/agent.ts";
import { replyTo, stepsOf, storedFiles, undo, undoNow } from "../support/history.ts";
import { makeWorld, names, put, read } from "../support/world.ts";

test("steps are listed, shown and undone one by one or by path, and the agent is told", async () => {
  const world = makeWorld({ files: { "a b": "1\n", "dir/c": "1\n", "dir/d": "1\n" } });
  const { agent, screen } = await openSession(world);
  await agent.call("write_file", { path: "a b", content: "2\n" });
  await agent.sh("rm -r dir");
  await agent.sh("echo 3 > 'a b'; echo > $'e\\e[2J'");

  expect(await replyTo(screen, "/steps")).toMatch(
    /^#1 +\d\d:\d\d +test +write_file a b +· a b\n#2 .*dir\/c, dir\/d\n#3 .*e\\x1b/,
  );
  expect(await replyTo(screen, "/diff --stat dir")).toBe(
    "deleted  dir/c  +0 -1\ndeleted  dir/d  +0 -1\n2 paths, +0 -2",
  );
  expect(await replyTo(screen, "/diff #1 'a b'")).toBe("--- a/a b\t\n+++ b/a b\t\n@@ -1,1 +1,1 @@\n-1\n+2");
  expect(await replyTo(screen, "/undo #1")).toMatch(/a b changed meanwhile.*Step #3/);
  expect(await replyTo(screen, "/undo nothing")).toContain("no step has changed nothing");

  await undo(screen, "/undo dir/c a\\ b");
  expect(await replyTo(screen, "/steps")).toMatch(/#2 .*partly undone by #4/);
  expect([names(world.path("dir")), read(world.path("a b"))]).toEqual([["c"], "2\n"]);
  expect((await agent.sh("true")).note).toMatch(/undo.*: a b, dir\/c\.$/);
  expect((await agent.sh("true")).note).toBeUndefined();

  await undoNow(world, "--only", "1");
  const { content } = await agent.raw("read_file", { path: "a b" });
  expect(content.map(({ text }) => text)).toEqual(["1\n", expect.stringMatching(/undo.*: a b\.$/)]);
  await agent.client.close();
  screen.type("/end");
  await screen.next("session_closed");
  expect((await world.run(["undo", "--yes", "--", "d"], { cwd: world.path("dir") })).stdout).toContain(
    "restore  dir/d",
  );
  expect((await world.run(["diff", screen.id, "--stat", "--", "dir"])).stdout).toBe("");
  expect((await stepsOf(world)).map(({ undone_by }) => undone_by)).toEqual([5, 6, 4, undefined, undefined, undefined]);
});

test.each([
  "/undo 0",
  "/undo 2 a",
  "/undo #1 #2",
  "/undo #x",
  "/undo --all",
  "/undo ''",
  '/undo "a b',
  "/diff 3",
  "/diff --name",
])("%s is a mistake", (line) =>
  expect(parseInput(line)).toMatchObject({ type: "mistake", text: expect.stringContaining("Usage") }),
);

test("a history goes on in the next session, stays with its folder, and stores nothing twice", async () => {
  const world = makeWorld({ files: { a: "1", b: "1" } });
  const other = join(world.outside, "other");
  mkdirSync(other);
  async function work(cwd, script) {
    const { agent, screen } = await openSession(world, ["work"], { cwd });
    await agent.sh(script);
    screen.type("/end");
    await eventually(() => screen.child.exitCode !== null);
  }
  await work(world.project, "printf 2 > a");
  const stored = storedFiles(world);
  await work(world.project, "true");
  expect(storedFiles(world)).toEqual(stored);
  await work(other, "true");
  expect((await world.run(["undo", "work", "--yes"], { cwd: other })).stderr).toContain("There is nothing to undo");

  await world.host("printf mine > b");
  const { agent, screen } = await openSession(world);
  expect(await replyTo(screen, "/diff")).toContain("/steps lists 1 earlier step");
  await agent.sh("rm b");
  await undo(screen, "/undo 2");
  expect([read(world.path("a")), read(world.path("b"))]).toEqual(["1", "mine"]);
});

test("a second session's change is its own step, and a short list still shows the edited file", async () => {
  const world = makeWorld();
  const [first, second] = [await openSession(world), await connectAgent(world)];
  const waiting = first.agent.sh(
    "touch started; until [ -e ../outside/go ]; do sleep 0.02; done; mkdir built; cd built; seq 900 | xargs touch; echo > ../z",
  );
  await eventually(() => existsSync(world.path("started")));
  await second.call("write_file", { path: "theirs", content: "" });
  put(join(world.outside, "go"), "");
  const { changed, changed_omitted } = await waiting;
  expect([changed.length, changed_omitted, changed.slice(-2)]).toEqual([50, 852, ["started", "z"]]);
  await undo(first.screen, "/undo 2");
  expect(names(world.project)).toEqual(["README.md", "theirs"]);
});

test("undo in a folder whose grant was revoked names that cause, and the command line needs no grant", async () => {
  const world = makeWorld();
  const { agent, screen, asking } = await openSession(world);
  await asking("y", "request_access", { reason: "r", write: [world.outside] });
  await agent.sh("echo > ../outside/f");
  screen.type(`/permission revoke ${world.outside}`);
  await screen.next("grant_changed", ({ action }) => action === "revoked");
  expect(await replyTo(screen, "/undo")).toContain(`${world.outside} is no longer writable`);
  await undoNow(world);
  expect(names(world.outside)).toEqual([]);
});

test("a step whose only file was undone by path is undone, and not partly", async () => {
  const world = makeWorld({ files: { a: "1\n" } });
  const { agent, screen } = await openSession(world);
  await agent.sh("rm a");
  await undo(screen, "/undo a");
  expect(await replyTo(screen, "/steps")).toMatch(/^#1 .*(?<!partly )undone by #2/);
});
