import { appendFileSync, existsSync, readdirSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { AuditLog, readAudit } from "../../src/session/audit.ts";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, openSession } from "../support/agent.ts";
import { undo } from "../support/history.ts";
import { makeWorld, names, put, read, treeOf } from "../support/world.ts";

const archiveOf = (world) => {
  const root = join(findLocations(world.env).state, "sessions");
  return join(root, readdirSync(root)[0]);
};

test("rm -r, sed -i and chmod are seen, shown and undone byte for byte, and the undo is undone", async () => {
  const files = {
    "src/a.js": "a\n",
    "src/deep/b.bin": Buffer.of(0, 255, 13, 10),
    "text.txt": "one\r\ntwo\r\n",
    "run.sh": "",
    ".gitattributes": "* text eol=lf ident",
  };
  const world = makeWorld({ files });
  await world.host("mkdir src/empty; ln -s a.js src/link; touch src/$'caf\\xe9'; chmod 700 src/deep");
  const before = treeOf(world.project);
  const { agent, screen } = await openSession(world);

  expect((await agent.sh("rm -r src")).changed).toEqual([
    "src/a.js",
    "src/caf\ufffd",
    "src/deep/b.bin",
    "src/empty",
    "src/link",
  ]);
  expect((await agent.sh("sed -i s/two/2/ text.txt")).changed).toEqual(["text.txt"]);
  expect((await agent.sh("chmod 600 run.sh")).changed).toEqual(["run.sh"]);
  expect((await agent.sh("touch text.txt; echo > /tmp/x")).changed).toEqual([]);
  expect(screen.ofType("files_changed")[1].files).toMatchObject([
    { added: 1, removed: 1, diff: expect.arrayContaining(["-two\r", "+2\r"]) },
  ]);
  screen.type("/diff");
  expect((await screen.next("reply")).lines).toEqual(
    expect.arrayContaining(["--- a/src/a.js", "+2\r", "# run.sh: changed, mode 644 → 600"]),
  );

  const after = treeOf(world.project);
  expect((await undo(screen, "/undo 3")).details).toContainEqual({ label: "restore", value: "src/a.js" });
  expect(treeOf(world.project)).toEqual(before);
  await undo(screen);
  expect(treeOf(world.project)).toEqual(after);
});

test("undo stops at a file that the person has changed meanwhile", async () => {
  const world = makeWorld({ files: { a: "1", b: "1" } });
  const { agent, screen } = await openSession(world);
  await agent.sh("echo 2 | tee a b");
  put(world.path("b"), "mine");
  await agent.call("write_file", { path: "c", content: "" });
  screen.type("/undo 2");
  expect((await screen.next("reply")).lines[0]).toContain(`${world.path("b")} changed meanwhile`);
  expect([read(world.path("a")), read(world.path("b")), names(world.project)]).toEqual([
    "2\n",
    "mine",
    ["a", "b", "c"],
  ]);

  screen.type("/undo");
  await screen.next("approval_requested");
  put(world.path("c"), "mine too");
  await screen.answer("y");
  expect([(await screen.next("reply")).ok, read(world.path("c"))]).toEqual([false, "mine too"]);
});

test("ignored data and the person's new files survive, though the agent edits .gitignore", async () => {
  const world = makeWorld({ files: { ".gitignore": "data/\n", "data/set": "big", code: "1" } });
  const { agent, screen } = await openSession(world);
  expect(
    (await agent.sh("echo code > .gitignore; echo 2 > code; echo more > data/new; mkdir out; touch out/o .envrc"))
      .changed,
  ).toEqual([".envrc", ".gitignore", "code", "data/new", "out/o"]);
  put(world.path("notes.txt"), "mine");
  put(world.path("out/mine"), "mine");
  await undo(screen);
  expect(treeOf(world.project).map(([name]) => name)).toEqual([
    ".gitignore",
    "code",
    "data",
    "data/set",
    "notes.txt",
    "out",
    "out/mine",
  ]);
  expect(read(world.path("code"))).toBe("1");
});

test("repositories are left alone, nothing that they name runs, and a huge file is skipped by name", async () => {
  const world = makeWorld({ files: { ".gitattributes": "* filter=evil", "nested/file": "1", huge: "" } });
  await world.host(
    "git init -q . && git init -q nested && git config --global commit.gpgsign true && for key in filter.evil.clean core.fsmonitor; do git config $key 'touch ran'; done",
  );
  truncateSync(world.path("huge"), 2 ** 31);
  const repositories = () => [treeOf(world.path(".git")), treeOf(world.path("nested/.git"))];
  const before = repositories();
  const { agent, screen } = await openSession(world, [], { env: { LANG: "de_DE.UTF-8" } });
  expect((await agent.sh("echo 2 > nested/file; echo >> huge")).changed).toEqual(["huge", "nested/file"]);
  expect((await undo(screen)).warnings).toEqual(["huge was not kept, and stays as it is."]);
  expect([read(world.path("nested/file")), existsSync(world.path("ran")), repositories()]).toEqual([
    "1",
    false,
    before,
  ]);
  const notices = screen.ofType("notice").filter(({ text }) => !text.startsWith("first call"));
  expect(notices.map(({ text }) => text)).toEqual([expect.stringContaining("huge: it is too large")]);
});

test("more changes than the kernel queues are all seen, and a granted root is tracked too", async () => {
  const world = makeWorld({ files: { "many/.keep": "" } });
  const { agent, screen, asking } = await openSession(world);
  const { changed, changed_omitted } = await agent.sh("cd many; seq 9000 | xargs touch");
  expect(changed.length + changed_omitted).toBe(9000);
  await asking("y", "request_access", { reason: "r", write: [world.outside] });
  expect((await agent.sh("echo x > ../outside/f")).changed).toEqual([join(world.outside, "f")]);
  await undo(screen, "/undo 2");
  expect([names(world.outside), names(world.path("many"))]).toEqual([[], [".keep"]]);
});

test("paddock diff gives a patch, and undo asks for --yes when it cannot ask", async () => {
  const world = makeWorld({ files: { a: "1\n" } });
  const agent = await connectAgent(world);
  await agent.sh("echo 2 >> a; echo new > b");
  await agent.client.close();
  const { stdout } = await world.run(["diff"]);
  expect(stdout).toBe("--- a/a\n+++ b/a\n@@ -1,1 +1,2 @@\n 1\n+2\n--- /dev/null\n+++ b/b\n@@ -0,0 +1,1 @@\n+new\n");
  expect([(await world.run(["undo"])).code, (await world.run(["diff", "nobody"])).code, names(world.project)]).toEqual([
    125,
    125,
    ["a", "b"],
  ]);
});

describe("the audit log", () => {
  test("holds every decision with who made it, survives a torn line, and replays as the timeline", async () => {
    const world = makeWorld();
    const first = await openSession(world, ["work"]);
    await first.asking("n not now", "without_sandbox", { command: ["id"] });
    await first.agent.sh("echo $'\\e[2J'; yes | head -c 50M");
    first.screen.child.kill("SIGKILL");
    await first.agent.sh("true");
    const file = join(archiveOf(world), "audit.jsonl");
    appendFileSync(file, '{"version":1,"type":"comm');
    await (await openSession(world, ["work"])).agent.call("write_file", { path: "later", content: "x\n" });

    const events = (await world.run(["log", "work", "--json"])).stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(events).toContainEqual(
      expect.objectContaining({
        version: 1,
        type: "approval_resolved",
        decision: "denied",
        by: "screen",
        reason: "not now",
      }),
    );
    expect([
      events.filter(({ type }) => type === "session_started").length,
      statSync(file).mode & 0o777,
      statSync(file).size < 200_000,
    ]).toEqual([2, 0o600, true]);
    const { stdout } = await world.run(["log"]);
    expect(stdout).toMatch(/┃ command +id\n.*denied · not now\n.*create later \+1/s);
    expect(stdout).not.toContain("\x1b");
  });

  test("keeps the start and the end of each stream, and counts exactly what it leaves out", async () => {
    const world = makeWorld();
    const { agent } = await openSession(world);
    const print = "seq 1 100000; sleep 0.2; seq 100001 200000; sleep 0.2; seq 200001 300000";
    await agent.sh(`(${print}) & (${print}) >&2; wait`);
    const whole = (await world.host(print)).stdout;
    for (const name of ["stdout", "stderr"]) {
      const pieces = [...readAudit(archiveOf(world))].filter(({ stream }) => stream === name);
      const kept = pieces.map(({ text }) => text).join("");
      expect(kept.slice(0, 32_768)).toBe(whole.slice(0, 32_768));
      expect(kept).toMatch(/\n300000\n$/);
      expect(kept.length).toBeLessThan(50_000);
      expect(pieces.reduce((sum, { skipped_bytes }) => sum + skipped_bytes, kept.length)).toBe(whole.length);
    }
  });

  test("is rotated, and reads back in order", () => {
    const { outside } = makeWorld();
    const log = new AuditLog(outside, 500);
    for (let index = 0; index < 200; index++)
      log.write({ type: "notice", level: "info", text: String(index), time: "" });
    log.close();
    const kept = [...readAudit(outside)].map(({ text }) => Number(text));
    // Eight of these events fill a file, and eight files are kept.
    expect(names(outside)).toHaveLength(8);
    expect(kept).toEqual(Array.from({ length: 64 }, (_, index) => 136 + index));
  });
});
