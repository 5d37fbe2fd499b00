// Undo on the day that it is needed: with the bad job still running, after a kill, on a full disk, or with damage.
import { once } from "node:events";
import { appendFileSync, existsSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectAgent, eventually, openSession } from "../support/agent.ts";
import { historyOf, replyTo, stepsOf, storedFiles, undo, undoNow } from "../support/history.ts";
import { ownHost } from "../support/namespaces.ts";
import { makeWorld, names, put, read, treeOf } from "../support/world.ts";

const SOURCE = { "src/a.js": "a\n", "src/deep/b.js": "b\n", keep: "1" };

async function startAndWait(agent, shell) {
  const { job_id } = await agent.call("start_command", { shell: `${shell}; sleep 60` });
  return job_id;
}

test("looking at a running job's damage changes nothing, and it is one step however often it is polled", async () => {
  const world = makeWorld({ files: SOURCE });
  const before = treeOf(world.project);
  const { agent, screen } = await openSession(world);
  const job_id = await startAndWait(agent, "rm -r src; read line; rm keep");
  await eventually(() => !existsSync(world.path("src")));
  expect(await replyTo(screen, "/diff")).toContain("--- a/src/a.js");
  screen.type("/undo");
  expect((await screen.answer("n")).warnings.join()).toMatch(/while a job ran.*job-1 .* is still running/);
  await agent.call("send_input", { job_id, text: "\n", wait_seconds: 0 });
  await eventually(() => !existsSync(world.path("keep")));
  await agent.call("stop_job", { job_id });

  expect(await stepsOf(world)).toMatchObject([
    { number: 1, client: "test", paths: ["keep", "src/a.js", "src/deep/b.js"] },
  ]);
  await undo(screen);
  expect(treeOf(world.project)).toEqual(before);
});

test("after kill -9, the job's deletion is undone, and what the session denied is still not read", async () => {
  const world = makeWorld({ files: { ...SOURCE, secret: "PLANTED" } });
  const before = treeOf(world.project);
  const { agent, screen } = await openSession(world, ["-c", "sandbox.filesystem.deny=[secret]"]);
  await startAndWait(agent, "rm -r src");
  await eventually(() => !existsSync(world.path("src")));
  screen.child.kill("SIGKILL");
  await once(screen.child, "close");

  expect(await undoNow(world)).toContain("recorded late");
  expect(treeOf(world.project)).toEqual(before);
  expect(storedFiles(world).map(read)).not.toContain("PLANTED");
});

test("an undo that is killed halfway is finished by the same command", async () => {
  const files = Object.fromEntries(Array.from({ length: 600 }, (_, index) => [`d${index % 30}/f${index}`, `${index}`]));
  const world = makeWorld({ files });
  const before = treeOf(world.project);
  const agent = await connectAgent(world);
  await agent.sh("echo > first");
  await agent.sh("rm -r d*");
  await agent.client.close();

  const child = world.paddock(["undo", "--yes", "--steps", "2"]);
  // A busy wait, since the whole undo takes a moment.
  for (const end = Date.now() + 30_000; !existsSync(world.path("d0/f0")) && Date.now() < end;);
  child.kill("SIGKILL");
  await once(child, "close");
  expect(existsSync(historyOf(world).store.intentPath)).toBe(true);
  expect(await undoNow(world, "--steps", "2")).toContain("Finish the interrupted undo of 2 steps");
  expect(treeOf(world.project)).toEqual(before);
  await undoNow(world);
  expect(names(world.project)).toEqual(["first"]);
});

test("a full disk is named, and loses no step, whether it is the project's or the history's", async () => {
  const world = makeWorld({ files: {} });
  const { under, asRoot } = await ownHost(world);
  await asRoot(`mount -t tmpfs -o size=1m small ${world.project}; mount -t tmpfs -o size=4m small ${world.home}`);
  const inside = async (script) => (await world.exec([...under, "sh", "-c", `cd ${world.project}; ${script}`])).stdout;
  const fill = (folder) => inside(`cat /dev/zero > ${folder}/filler`);
  await inside("for n in 1 2 3 4 5 6 7 8; do head -c 60000 /dev/urandom > f$n; done");
  const sums = await inside("sha256sum f?");
  const agent = await connectAgent(world, undefined, { under });
  await agent.sh("true");

  await fill(world.home);
  const result = await agent.sh("rm f?");
  expect([result.exit_code, result.changed, result.note]).toEqual([
    0,
    undefined,
    expect.stringContaining("No space is left"),
  ]);
  await agent.client.close();
  await inside(`rm ${world.home}/filler; head -c 800000 /dev/zero > ../project/.venv-filler.pyc`);

  const run = (...args) => world.run(["undo", "--yes", ...args], { under });
  expect(await run()).toMatchObject({
    code: 125,
    stderr: expect.stringMatching(/stopped after [1-7] of 8 paths. No space/),
  });
  await inside("rm .venv-filler.pyc");
  await (await connectAgent(world, undefined, { under })).sh("echo > later");
  expect((await world.run(["steps"], { under })).stdout).toContain("Undoing #1 again finishes it");
  expect((await run()).stdout).toMatch(/remove +later\n.*The undo of #1 was interrupted/);
  expect((await run("--only", "1")).code).toBe(0);
  expect([await inside("sha256sum f?"), await inside("ls -A | wc -l")]).toEqual([sums, "8\n"]);
});

test("a project folder that the person replaces, and state that they remove, are followed", async () => {
  const world = makeWorld({ files: { a: "old" } });
  const { agent, screen } = await openSession(world);
  await agent.sh("true");
  renameSync(world.project, join(world.outside, "old"));
  for (const name of ["a", "b"]) put(world.path(name), "new");
  expect((await agent.sh("rm a")).changed).toEqual(["a"]);
  await undo(screen);
  await world.host("rm -r ~/.local/state/paddock/history");
  expect((await agent.sh("rm b")).changed).toEqual(["b"]);
  await undo(screen);
  expect([read(world.path("a")), read(world.path("b"))]).toEqual(["new", "new"]);
});

test("damage to a content, a list of changes, the journal or the index costs one step, and is named", async () => {
  const world = makeWorld({ files: { a: "A", b: "B", c: "C", d: "D", e: "E" } });
  const agent = await connectAgent(world);
  for (const name of ["a", "b e", "c", "d"]) await agent.sh(`rm ${name}`);
  await agent.client.close();
  const { journal, objects, indexFolder } = historyOf(world).store;
  const [, , third, fourth] = journal.refresh().records;
  writeFileSync(
    storedFiles(world).find((path) => read(path) === "B"),
    "X",
  );
  appendFileSync(objects.pathOf(third.changes), " ");
  writeFileSync(journal.path, read(journal.path).replace(`"seq":${fourth.seq}`, "\0"));
  for (const name of names(indexFolder)) appendFileSync(join(indexFolder, name), "x");

  const failure = async (...args) => (await world.run(["undo", "--yes", ...args])).stderr;
  expect(await failure("--only", "2")).toContain(`the stored copy of ${world.path("b")} is missing or damaged`);
  expect(await failure("--only", "3")).toContain("step #3's changes is damaged");
  expect(names(world.project)).toEqual([]);
  expect((await world.run(["diff"])).stdout).toMatch(/# b: deleted, its stored copy.*step #3.*Line 4 of/s);
  expect(await undoNow(world, "--only", "2", "--", ".")).toContain("b has a damaged stored copy");
  await undoNow(world, "--only", "1");
  expect((await (await connectAgent(world)).sh("cat a e; rm a")).changed).toEqual(["a"]);
});

test("the oldest steps make room, and what is left can be undone", async () => {
  const world = makeWorld({ files: { log: "" } });
  const agent = await connectAgent(world, ["--root", world.project, "-c", "session.history_bytes=1048576"]);
  for (let step = 0; step < 24; step++) await agent.sh("head -c 40000 /dev/urandom >> log");
  expect((await agent.sh("echo > small")).changed).toEqual(["small"]);
  const steps = await stepsOf(world);
  const stored = storedFiles(world).reduce((sum, path) => sum + statSync(path).size, 0);
  expect([steps[0].number > 20, steps.at(-1).number, stored < 3.2e6]).toEqual([true, 25, true]);
  await undoNow(world, "--steps", String(steps.length));
  expect(statSync(world.path("log")).size).toBe(40_000 * (steps[0].number - 1));
});

test("what a job did in a granted folder is recorded though the grant is revoked, or the session killed", async () => {
  const world = makeWorld();
  for (const name of ["a", "b", "c"]) put(join(world.outside, name), name);
  const { agent, screen, asking } = await openSession(world);
  async function removeInJob(name) {
    await asking("y", "request_access", { reason: "r", write: [world.outside] });
    await startAndWait(agent, `rm ../outside/${name}`);
    await eventually(() => !existsSync(join(world.outside, name)));
  }
  await removeInJob("a");
  screen.type(`/permission revoke ${world.outside}`);
  await screen.next("command_finished");
  put(join(world.outside, "c"), "mine");
  await removeInJob("b");
  screen.child.kill("SIGKILL");
  await once(screen.child, "close");

  await (await connectAgent(world)).sh("true");
  await undoNow(world, "--steps", "2");
  expect(["a", "b", "c"].map((name) => read(join(world.outside, name)))).toEqual(["a", "b", "mine"]);
});
