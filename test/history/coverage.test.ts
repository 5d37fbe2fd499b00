// What the history keeps, what it names instead, and git's refs.
import { existsSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { hideValues, withoutTag } from "../../src/explain/env-files.ts";
import { connectAgent, openSession } from "../support/agent.ts";
import { replyTo, stepsOf, undo, undoNow } from "../support/history.ts";
import { makeWorld, put, read } from "../support/world.ts";

test("small ignored files come back, caches are no step, and the rest is named", async () => {
  const files = {
    ".gitignore": ".env\nnotes/\n*.lock\ndist/\n.venv/\n",
    ".env": "TOKEN=PLANTED-1\n",
    "notes/plan.md": "PLANTED-2\n",
    "dist/committed.js": "1",
    "dist/built.js": "1",
    ".venv/lib/site-packages/a.py": "",
    "app.py": "",
  };
  const world = makeWorld({ files });
  world.commitAll();
  await world.host("git add -f dist/committed.js; git commit -qm dist");
  const { agent, screen } = await openSession(world);

  const caches = "mkdir -p .pytest_cache/v __pycache__; echo > .pytest_cache/v/x; echo > __pycache__/a.pyc";
  expect(await agent.sh(caches)).toMatchObject({ changed: [], unrecorded: [".pytest_cache", "__pycache__"] });
  const pth = ".venv/lib/site-packages/evil.pth";
  expect(await agent.sh(`echo > ${pth}`)).toMatchObject({ changed: [], unrecorded: [pth] });
  expect((await agent.call("write_file", { path: ".venv/x", content: "" })).note).toContain("cannot restore .venv/x");
  await agent.call("edit_file", { path: ".env", edits: [{ old_text: "PLANTED-1", new_text: "PLANTED-3" }] });
  const { changed, unrecorded } = await agent.sh("git clean -qfdx; rm dist/committed.js");
  expect(changed).toEqual([".env", "dist/committed.js", "notes/plan.md"]);
  expect(unrecorded).toEqual([".venv", ".pytest_cache", "__pycache__", "dist/built.js"]);

  const diff = await replyTo(screen, "/diff");
  expect(diff).toMatch(/# {3}-TOKEN=\(hidden\).*cannot restore them:.*dependencies: \S+evil.pth/s);
  expect((await stepsOf(world)).map(({ label }) => label.split(" ")[0])).toEqual(["edit_file", "git"]);
  expect((await undo(screen, "/undo 2")).warnings).toContain(
    ".venv is gone, and cannot be restored, since it was not kept.",
  );
  expect([".env", "notes/plan.md", "dist/committed.js"].map((name) => read(world.path(name)))).toEqual([
    files[".env"],
    files["notes/plan.md"],
    "1",
  ]);
  expect(JSON.stringify(screen.events) + (await world.run(["log"])).stdout).not.toContain("PLANTED");
});

test.each([
  ["A=secret", "A=(hidden)"],
  ["\ufeffexport a_b = secret\r", "\ufeffexport a_b = (hidden)"],
  ["# OLD=secret\nsecret", "# OLD=(hidden)\n(hidden)"],
  ['KEY="secret\nSECRET=\nsecret"\nB=', "KEY=(hidden)\n(hidden)\n(hidden)\nB="],
  ["KEY=secret\\\nSECRET=secret", "KEY=(hidden)\n(hidden)"],
  ["KEY=secret\nsecret==", "KEY=(hidden)\n(hidden)"],
])("the values of %j are hidden", (text, shown) => {
  expect(hideValues(text).split("\n").map(withoutTag).join("\n")).toBe(shown);
});

test("what is not kept is moved back, and an only copy is never removed unsaid", async () => {
  const files = { ".gitignore": "data/\n", big: "", other: "", kept: "text" };
  const world = makeWorld({ files });
  await world.host("mkdir data; cd data; seq 600 | xargs touch; echo only > one");
  truncateSync(world.path("big"), 2 ** 25);
  const sizes = () => world.host("find . -printf '%p %s %y\\n' | grep -v ' d$' | sort").then(({ stdout }) => stdout);
  const before = await sizes();
  const { agent, screen } = await openSession(world);

  expect((await agent.sh("mv data datasets; mkdir data; echo > data/x")).changed).toEqual([
    "data",
    "data/x",
    "datasets",
  ]);
  await agent.sh("mkdir to; mv datasets to/; mv big kept");
  await undo(screen, "/undo #2");
  expect((await undo(screen, "/undo #1")).details).toContainEqual({ label: "move", value: "datasets back to data" });
  expect(await sizes()).toBe(before);

  await agent.sh("mv data/one .");
  expect(await replyTo(screen, "/undo")).toContain("one came from a place that is not kept");
  expect(read(world.path("one"))).toBe("only\n");
  await agent.sh("tar cf data.tar data; rm -r data");
  expect((await undo(screen)).warnings.join()).toContain("may be the only copy");
  await undo(screen);
  expect(existsSync(world.path("data.tar"))).toBe(true);

  await agent.sh("truncate -s 20M kept; rm other; mkfifo other");
  expect((await undo(screen)).warnings).toEqual([expect.stringMatching(/^kept .* lost for good/)]);
  expect([read(world.path("kept")), read(world.path("other"))]).toEqual(["text", ""]);
});

test("a write through a hard link is seen, though the link has gone again", async () => {
  const agent = await connectAgent(makeWorld({ files: { a: "1" } }));
  await agent.sh("sleep 0.1");
  expect((await agent.sh("ln a b; echo 2 >> b; rm b")).changed).toEqual(["a"]);
});

test("a commit, a checkout, a reset and a deleted branch are taken back, with no grant in force", async () => {
  const world = makeWorld({ files: { a: "1\n" } });
  world.commitAll();
  await world.host(
    "git checkout -qb topic/x; echo 2 > a; git commit -qam two; git pack-refs --all; echo 3 > b; git add b",
  );
  const state = async () =>
    (await world.host("git status -sb; git branch -v; cat a; git fsck --no-dangling 2>&1")).stdout;
  const { agent, screen, asking } = await openSession(world);
  await asking("y", "request_access", { reason: "r", write: [".git"] });

  const states = [await state()];
  const scripts = [
    "git commit -qm three",
    "git checkout -q main",
    "git branch -qD topic/x; git checkout -qb topic; git pack-refs --all",
    "git rm -q a; git commit -qm none; git reset -q --soft HEAD~",
  ];
  for (const script of scripts) {
    expect(await agent.sh(script)).toMatchObject({
      exit_code: 0,
      changed: expect.toSatisfy(({ length }) => length > 0),
    });
    states.push(await state());
  }
  expect((await agent.sh("touch b; rm b; git status; git gc -q")).changed).toEqual([]);
  expect(await replyTo(screen, "/diff #2")).toContain("# git: HEAD: topic/x → main");
  screen.type("/permission revoke .git");
  await screen.next("grant_changed", ({ action }) => action === "revoked");
  for (const number of [4, 3, 2, 1]) {
    await undo(screen, `/undo #${number}`);
    expect(await state()).toBe(states[number - 1]);
  }
});

test("the person's commit during a job that has no grant is not the job's", async () => {
  const world = makeWorld({ files: { a: "1\n" } });
  world.commitAll();
  const { agent } = await openSession(world);
  const { job_id } = await agent.call("start_command", { shell: "echo > made; echo up; sleep 60" });
  await agent.call("poll_job", { job_id, until: "up" });
  world.git("commit", "-qm", "mine", "--allow-empty");
  put(world.path("saved"), "");
  await agent.call("stop_job", { job_id });
  expect(await stepsOf(world)).toMatchObject([{ paths: ["made", "saved"], overlapping: true }]);
});

test("a job that gets a folder while it runs is told that its changes there may be incomplete", async () => {
  const world = makeWorld();
  const { agent, asking } = await openSession(world);
  const { job_id } = await agent.call("start_command", { shell: "read line; echo > ../outside/f" });
  await asking("y", "request_access", { reason: "r", write: [world.outside] });
  const { changed, note } = await agent.call("send_input", { job_id, text: "go\n", wait_seconds: 20 });
  expect([changed, note]).toEqual([[`${world.outside}/f`], expect.stringContaining("became writable")]);
});

test("what a move brings into the project is a step and is kept, and a move hides no loss", async () => {
  const files = {
    ".gitignore": "dist/\n*.log\n",
    "dist/a": "1",
    "out.log": "1",
    "build/CACHEDIR.TAG": "",
    "v/pyvenv.cfg": "",
    "v/x/y": "",
  };
  const world = makeWorld({ files });
  const { agent, screen } = await openSession(world);
  expect((await agent.sh("mv dist site; mv out.log app.py")).changed).toEqual(["app.py", "dist", "out.log", "site"]);
  expect((await agent.sh("echo 2 | tee site/a app.py")).changed).toEqual(["app.py", "site/a"]);
  expect(await replyTo(screen, "/undo 2")).toContain("one at a time");
  await undo(screen, "/undo #2");
  await undo(screen, "/undo #1 site");
  expect([read(world.path("dist/a")), existsSync(world.path("site")), read(world.path("app.py"))]).toEqual([
    "1",
    false,
    "1",
  ]);

  await agent.sh("mv v/x kept");
  expect((await agent.sh("echo >> kept/y")).unrecorded).toBeUndefined();
  expect((await agent.sh("mv v w; echo > w/pyvenv.cfg")).unrecorded).toEqual(["v"]);
  expect((await undo(screen)).warnings).toEqual(["v was not kept, and stays as it is."]);
  await agent.sh("tar cf b.tar build; rm -r build");
  expect((await undo(screen)).warnings.join()).toMatch(/build is gone.*only copy/);
});

test("a moved repository goes back in a later session, and an undo breaks no repository", async () => {
  const world = makeWorld();
  const agent = await connectAgent(world);
  await agent.sh("git init -q a; cd a; echo 1 > f; git add f; git commit -qm 1; echo 2 > new; git add new");
  await agent.sh("mv a b");
  await undoNow(world);
  expect([existsSync(world.path("b")), (await world.host("git -C a log --format=%s")).stdout]).toEqual([false, "1\n"]);

  await agent.sh("git init -q c; cd c; git commit -qm 1 --allow-empty; echo 2 > new; git add new");
  await agent.sh("cd c; git reset -q --hard; git gc -q --prune=now");
  expect(await undoNow(world)).toContain("c/.git/index stays as it is");
  await agent.sh("git -C c branch made");
  await world.host("git -C c checkout -q made");
  expect((await world.run(["undo", "--yes"])).stderr).toContain("made is checked out now");
  expect(await world.host("cd c; git add -A; git commit -qm 2; git fsck --no-dangling")).toMatchObject({
    code: 0,
    stderr: "",
  });
});

test("a .env's values reach the log through no copy, move, link or failed edit", async () => {
  const world = makeWorld({
    files: {
      ".env": "A=PLANTED-1\nB=PLANTED-2\n",
      ".env.local": "C=PLANTED-3\n",
      ".gitignore": "key\n",
      key: "PLANTED-4",
    },
  });
  const { agent, screen } = await openSession(world);
  await agent.sh("cp .env backup; rm key");
  await agent.sh("echo D=1 >> backup");
  const failed = await agent.call("edit_file", {
    path: ".env",
    edits: [
      { old_text: "A=PLANTED", new_text: "x" },
      { old_text: "B=PLANTED-0", new_text: "x" },
    ],
  });
  expect(failed.error.hint).toContain("PLANTED");
  const patch = "*** Begin Patch\n*** Update File: .env.local\n*** Move to: local.txt\n*** End Patch";
  expect((await agent.call("apply_patch", { patch })).error).toBeUndefined();
  expect(await replyTo(screen, "/diff .")).toMatch(
    /backup: created, values hidden.*local.txt: created, values hidden/s,
  );
  expect(JSON.stringify(screen.events)).not.toContain("PLANTED");
  expect(await replyTo(screen, "/diff key")).toContain("PLANTED-4");
});
