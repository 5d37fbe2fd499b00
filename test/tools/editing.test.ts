import { readFileSync, statSync, symlinkSync } from "node:fs";
import { createPatch } from "diff";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { applyHunks } from "../../src/confined/files/patch/hunks.ts";
import { parsePatch } from "../../src/confined/files/patch/index.ts";
import { connectAgent } from "../support/agent.ts";
import { makeWorld, PADDOCK, put, read, SEEDED, treeOf } from "../support/world.ts";

const bytes = (text) => Buffer.from(text, "latin1");

describe("edit_file", () => {
  test.each([
    ["$ and backslashes as text", "a\n", "a", "echo $$ $& $' \\1", "echo $$ $& $' \\1\n"],
    [
      "CRLF and bytes that are not UTF-8",
      "a=1\r\nb=2\r\n#\xe9\r\n",
      "a=1\nb=2",
      "a=3\nc\nb=4",
      "a=3\r\nc\r\nb=4\r\n#\xe9\r\n",
    ],
    ["a BOM", "\xef\xbb\xbfa=1\r\nb=2\r\n#\xe9\r\n", "a=1\nb=2", "x", "\xef\xbb\xbfx\r\n#\xe9\r\n"],
    ["mixed endings, and no final newline", "a\r\nb\nc\r\nd", "a\nb\nc\nd", "a\nB\nc\nd", "a\r\nB\nc\r\nd"],
    ["a match that starts at a line's end", "a\r\nb\r\nc\r\n", "\nb", "", "a\r\nc\r\n"],
  ])("keeps %s", async (_, before, old_text, new_text, after) => {
    const world = makeWorld({ files: {} });
    const path = put(world.path("f"), bytes(before), 0o750);
    expect(
      await (await connectAgent(world)).call("edit_file", { path, edits: [{ old_text, new_text }] }),
    ).toMatchObject({ path });
    expect([readFileSync(path, "latin1"), statSync(path).mode & 0o777]).toEqual([after, 0o750]);
  });

  test("a miss, several matches and another encoding are named, and change nothing", async () => {
    const world = makeWorld({ files: { f: "one\nconst total = 1;\none\n", latin: bytes("caf\xe9 x") } });
    const agent = await connectAgent(world);
    const edit = async (path, ...edits) => (await agent.call("edit_file", { path, edits })).error;
    const before = treeOf(world.project);
    expect(
      await edit("f", { old_text: "total", new_text: "sum" }, { old_text: "const totl = 2;", new_text: "" }),
    ).toMatchObject({
      code: "no_match",
      message: expect.stringContaining("edit 2"),
      hint: expect.stringContaining("2: const"),
    });
    expect(await edit("f", { old_text: "one", new_text: "" })).toMatchObject({
      code: "ambiguous_match",
      message: expect.stringContaining("lines 1, 3"),
    });
    expect((await edit("latin", { old_text: "x", new_text: "é" })).code).toBe("not_text");
    expect((await edit("gone", { old_text: "x", new_text: "" })).code).toBe("not_found");
    expect(treeOf(world.project)).toEqual(before);
    await edit("f", { old_text: "one", new_text: "", replace_all: true });
    expect(read(world.path("f"))).toBe("\nconst total = 1;\n\n");
  });

  test("ten edits at once all land", async () => {
    const lines = Array.from({ length: 10 }, (_, index) => `line ${index}`);
    const world = makeWorld({ files: { f: lines.join("\n") } });
    const agent = await connectAgent(world);
    await Promise.all(
      lines.map((line) => agent.call("edit_file", { path: "f", edits: [{ old_text: line, new_text: `${line}!` }] })),
    );
    expect(read(world.path("f"))).toBe(lines.map((line) => `${line}!`).join("\n"));
  });
});

describe("apply_patch", () => {
  const envelope = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");

  test("the Begin Patch form adds, updates, deletes and renames", async () => {
    const world = makeWorld({
      files: { "a.py": "def f():\r\n    pass\r\n\r\ndef g():\r\n    pass\r\n", old: "x\n", target: "kept" },
    });
    symlinkSync("target", world.path("link"));
    const patch = envelope(
      "*** Add File: new/b",
      "+one",
      "+",
      "*** Update File: a.py",
      "*** Move to: c.py",
      "@@ def g():",
      "-    pass",
      "+    return '$&'",
      "",
      "*** Delete File: old",
      "*** Delete File: link",
    );
    const { files } = await (await connectAgent(world)).call("apply_patch", { patch });
    expect(files).toHaveLength(5);
    expect(treeOf(world.project).map(([name, , content]) => [name, content])).toEqual([
      ["c.py", "def f():\r\n    pass\r\n\r\ndef g():\r\n    return '$&'\r\n"],
      ["new", "/"],
      ["new/b", "one\n\n"],
      ["target", "kept"],
    ]);
  });

  test("what git prints is applied as git would", async () => {
    const world = makeWorld({
      files: { "é b": "1\n2\n", moved: "a\nb\nc\nd\ne\n", gone: "x\n", tool: "t", sql: "-- a\n" },
    });
    world.commitAll();
    await world.host(
      "echo 3 >> 'é b'; git mv moved there; echo f >> there; rm gone; chmod +x tool; touch empty; printf new > bare; echo '++ b' > sql; git add -A",
    );
    const outsideGit = () => treeOf(world.project).filter(([name]) => !name.startsWith(".git"));
    const [patch, expected] = [world.git("diff", "--cached", "-M"), outsideGit()];
    world.git("reset", "-q", "--hard");
    expect((await (await connectAgent(world)).call("apply_patch", { patch })).error).toBeUndefined();
    expect(outsideGit()).toEqual(expected);
  });

  test("wrong counts, wrong line numbers and a code fence do no harm", async () => {
    const world = makeWorld({ files: { f: "a\n\nb\nc\n" } });
    await (
      await connectAgent(world)
    ).call("apply_patch", { patch: "```diff\n--- f\n+++ f\n@@ -40,1 +40,9 @@\n a\n\n-b\n+B\n c\n```\n" });
    expect(read(world.path("f"))).toBe("a\n\nB\nc\n");
  });

  test("the result tells of loose matches, and of no others", async () => {
    const numbered = (length, item) => Array.from({ length }, (_, index) => item(index)).join("");
    const world = makeWorld({
      files: {
        "a.py": "def f():\n    for x in y:\n        a()\n",
        "b.md": "it’s\nb\n",
        c: numbered(5000, (n) => `${n}\n`),
      },
    });
    const agent = await connectAgent(world);
    const apply = (patch) => agent.call("apply_patch", { patch });
    const loose = await apply(
      "--- a.py\n+++ a.py\n@@ -7,2 +7,3 @@\n for x in y:\n     a()\n+    b()\n--- b.md\n+++ b.md\n@@\n it's\n-b\n+B\n",
    );
    expect(loose.note).toBe(
      "a.py: hunk 1 applied at line 2, not 7, re-indented to fit. b.md: hunk 1 applied at line 1, ignoring Unicode punctuation.",
    );
    expect(read(world.path("a.py"))).toBe("def f():\n    for x in y:\n        a()\n        b()\n");
    expect(read(world.path("b.md"))).toBe("it’s\nB\n");

    const exact = await apply(numbered(5000, (n) => `--- c\n+++ c\n@@ -${n + 1} +${n + 1} @@\n-${n}\n+${n}!\n`));
    expect(Object.keys(exact)).toEqual(["files"]);
    expect(read(world.path("c"))).toBe(numbered(5000, (n) => `${n}!\n`));
    const many = await apply(`--- c\n+++ c\n${numbered(30, (n) => `@@ -99 +99 @@\n-${n}!\n+${n}\n`)}`);
    expect(many.note).toMatch(/^c: hunk 1 applied at line 1, not 99\. .* \d+ more hunks matched loosely\.$/);
  });

  test("a patch that half applies changes nothing", async () => {
    const world = makeWorld({ files: { a: "1\n", b: "x\nx\n" } });
    const agent = await connectAgent(world);
    const before = treeOf(world.project);
    const start = ["*** Add File: new/file", "+n", "*** Delete File: a"];
    for (const [patch, code] of [
      [envelope(...start, "*** Update File: b", "-y", "+z"), "no_match"],
      [envelope(...start, "*** Update File: b", "-x", "+z"), "ambiguous_match"],
      [envelope(...start, "*** Add File: ../outside/x", "+z"), "denied_by_policy"],
      [envelope(...start, "*** Add File: .claude/x", "+z"), "denied_by_policy"],
      [envelope(...start, "*** Add File: b", "+z"), "invalid_argument"],
      [envelope(...start, "*** Add File: b/under", "+z"), "not_found"],
      [["*** Begin Patch", ...start].join("\n"), "invalid_argument"],
      ["--- a/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n", "no_match"],
      ["diff --git a/a b/a\ndeleted file mode 100644\n@@ -1 +1 @@\n-1\n+2\n", "no_match"],
      ["just words", "invalid_argument"],
    ]) {
      expect((await agent.call("apply_patch", { patch })).error?.code, patch).toBe(code);
      expect(treeOf(world.project)).toEqual(before);
    }
  });

  test("any diff between two texts turns the one into the other", () => {
    const text = fc
      .tuple(fc.array(fc.constantFrom("a", "b", "", "-- c", "++ d", "@@", " e", "\\ f")), fc.constantFrom("", "\n"))
      .map(([lines, end]) => lines.join("\n") + end);
    const property = fc.property(text, text, fc.nat(3), (before, after, context) => {
      fc.pre(before !== after);
      const [{ hunks }] = parsePatch(createPatch("f", before, after, "", "", { context }));
      expect(applyHunks(before, [hunks], "f").text).toBe(after);
    });
    fc.assert(property, { ...SEEDED, numRuns: 3000 });
  });
});

test("a full disk is a named error that leaves the file whole, and a failed checkpoint fails no command", async () => {
  const world = makeWorld();
  const calls = [
    ["write_file", { path: "f", content: "old" }],
    ["write_file", { path: "f", content: "x".repeat(2_000_000) }],
    ["execute", { shell: "cat f; head -c 600000 /dev/urandom > big" }],
  ];
  put(
    world.path("../client.mjs"),
    `
    import { spawn } from "node:child_process";
    import { createInterface } from "node:readline";
    const child = spawn("node", ["${PADDOCK}", "mcp", "--root", "."], { stdio: ["pipe", "pipe", "inherit"] });
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    for (const [name, input] of ${JSON.stringify(calls)}) {
      child.stdin.write(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } }) + "\\n");
      console.log(JSON.parse((await lines.next()).value).result.content[0].text);
    }
    child.stdin.end();`,
  );
  const small = (folder, size) => `--size ${size} --tmpfs ${folder}`;
  const { stdout, stderr } = await world.host(
    `bwrap --unshare-user --dev-bind / / ${small(world.project, 1_000_000)} ${small(world.home, 300_000)} --chdir ${world.project} node ../client.mjs`,
  );
  const [, full, command] = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(full.error).toMatchObject({ code: "io_error", message: expect.stringContaining("No space") });
  expect(command).toMatchObject({ exit_code: 0, stdout: "old" });
  expect(stderr).toMatch(/checkpoint .* failed/);
});
