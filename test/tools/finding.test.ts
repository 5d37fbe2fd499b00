import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectAgent } from "../support/agent.ts";
import { makeWorld, put } from "../support/world.ts";

const FILES = {
  ".gitignore": "build/\n*.log\n",
  "src/a.ts": "one\nNeedle\nthree\n",
  "src/deep/b.js": "needle\r\n",
  "src/x.log": "needle",
  "build/c.ts": "needle",
  ".env.example": "-x",
};

test("list_files and search_text honour .gitignore, with a glob too", async () => {
  const world = makeWorld({ files: FILES });
  world.commitAll();
  const { text } = await connectAgent(world);
  expect(await text("list_files")).toBe(".env.example\n.gitignore\nsrc/a.ts\nsrc/deep/b.js");
  expect(await text("list_files", { glob: "src/**" })).toBe("src/a.ts\nsrc/deep/b.js");
  expect(await text("list_files", { path: "src", glob: "*.{js,log}" })).toBe("src/deep/b.js");
  expect(await text("search_text", { pattern: "needle$" })).toBe("src/deep/b.js:1:needle");
  expect(await text("search_text", { pattern: "needle", ignore_case: true, glob: "**/*.ts", context: 1 })).toBe(
    "src/a.ts-1-one\nsrc/a.ts:2:Needle\nsrc/a.ts-3-three",
  );
  expect(await text("search_text", { pattern: "-x", path: ".env.example" })).toBe(".env.example:1:-x");
  expect(await text("search_text", { pattern: "absent" })).toBe("[No matches]");

  put(world.path("top.ts"), "needle");
  put(world.path("a,b.md"), "");
  const all = "src/a.ts\nsrc/deep/b.js\ntop.ts";
  for (const [glob, found, path] of [
    ["*.js,*.ts", all],
    ["*.js *.ts", all],
    ["src/**/*.ts,**/top.ts,src/deep/**", all],
    ["*.{js,jsx}, *.ts", all],
    [`${world.path("*.ts")},src/**/*.js`, "src/deep/b.js\ntop.ts"],
    [world.path("*.ts"), "top.ts"],
    [world.path("**/*.ts"), "src/a.ts", "src"],
    [world.path("src/*.ts"), "src/a.ts", "src"],
    [`!${world.path("src/deep/**")}`, "src/a.ts", "src"],
    ["src/deep/", "src/deep/b.js"],
  ]) {
    expect(await text("list_files", { glob, path }), glob).toBe(found);
    expect(await text("search_text", { pattern: "eedle", files_only: true, glob, path }), glob).toBe(found);
  }
  expect(await text("list_files", { glob: "a,b.md" })).toBe("a,b.md");
  expect(await text("list_files", { glob: `${world.outside}/*.ts` })).toContain("Give the folder as path");
  expect(await text("list_files", { glob: "*.ts,!a.ts" })).toContain("cannot have one that starts with !");
});

test.each([
  ["no repository", ""],
  ["a repository", "git init -q"],
  ["a repository above that ignores everything", "git init -q .."],
  [
    "a repository in the home folder",
    "git init -q ~; printf '*\\n!*/\\n!.gitignore\\n' > ~/.gitignore; rm ../.gitignore",
  ],
])("ignore files above the project hide nothing, with %s", async (_, script) => {
  const world = makeWorld();
  const project = join(world.home, "code/app");
  const files = { ...FILES, "src/.gitignore": "/deep/made.js\n", "src/deep/made.js": "", "src/deep/y.log": "" };
  for (const [name, content] of Object.entries(files)) put(join(project, name), content);
  for (const name of [".gitignore", ".ignore", ".rgignore", "code/.gitignore"]) put(join(world.home, name), "*\n");
  expect((await world.host(script, { cwd: project })).code).toBe(0);
  const { text } = await connectAgent(world, ["--root", project]);
  expect(await text("search_text", { pattern: "needle" })).toBe("src/deep/b.js:1:needle");
  expect(await text("list_files", { path: "src/deep" })).toBe("src/deep/b.js");
});

test("a session below the top of its repository keeps the repository's rules", async () => {
  const world = makeWorld({ files: { ...FILES, "src/local": "", "[s]rc": "", "sr*": "", "src ": "" } });
  world.commitAll();
  put(world.path(".git/info/exclude"), "/src/local\n");
  const { text } = await connectAgent(world, ["--root", world.path("src")]);
  expect(await text("list_files")).toBe("a.ts\ndeep/b.js");
  // A running command has placeholders, and one for .git must not pass for a repository.
  await text("start_command", { shell: "sleep 60" });
  expect(await text("list_files")).toBe("a.ts\ndeep/b.js");
});

test("what is skipped can be asked for, and an empty result names it", async () => {
  const world = makeWorld({ files: { ...FILES, "build/only.ts": "built", "src/data": "\0\npacked\n" } });
  put(join(world.outside, "far.txt"), "linked");
  put(join(world.home, ".ssh/id"), "PLANTED");
  const links = {
    file: "a.ts",
    folder: world.outside,
    broken: "gone",
    keys: join(world.home, ".ssh"),
    "l.log": "a.ts",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, world.path("src", name));
  await world.host(
    "mkdir src/deep/.git src/links; ln -s a build/link; ln -s a src/deep/.git/link; ln -s ../deep src/links/only",
  );
  const { text } = await connectAgent(world);
  const search = (pattern, input = {}) => text("search_text", { pattern, ...input });

  expect((await text("list_files", { path: "src" })).split("\n")).toEqual(
    ["a.ts", "broken", "data", "deep/b.js", "file", "folder", "keys", "links/only"].map((name) => `src/${name}`),
  );
  expect(await text("list_files", { glob: "x.log" })).toMatch(
    /^\[No files\. .*src\/x.log \(ignored\).*include_ignored/,
  );
  expect(await text("list_files", { glob: "*.log", include_ignored: true })).toBe("src/l.log\nsrc/x.log");
  expect(await text("list_files", { glob: "{link,only}" })).toBe("src/links/only");
  expect(await text("list_files", { path: "src/x.log" })).toBe("src/x.log");
  expect(await text("list_files", { path: "build" })).toBe("build/c.ts\nbuild/link\nbuild/only.ts");
  expect(await search("built")).toMatch(/^\[No matches\. .*build\/only.ts \(ignored\).*include_ignored/);
  for (const input of [{ include_ignored: true }, { path: "build" }, { path: "build/only.ts" }])
    expect(await search("built", input)).toBe("build/only.ts:1:built");
  expect(await search("packed")).toContain("src/data (binary)");
  expect(await search("packed", { path: "src/data" })).toBe("src/data:2:packed");
  expect(await search("linked")).toContain("src/folder/far.txt (through a symlink)");
  expect(await search("linked", { path: "src/folder" })).toBe(`${world.outside}/far.txt:1:linked`);
  expect((await world.host("grep -R PLANTED src")).stdout).toContain("keys/id");
  expect(await search("PLANTED", { include_ignored: true })).toBe("[No matches]");
});

test("search_text gives files only, a limited number, several lines, and a match far into a line", async () => {
  const world = makeWorld({
    files: {
      a: "hit 1\nx\ny\nz\nhit 2\n",
      b: "open(\r\n  hit\r\n)\r\n",
      "c\nd": "hit\n",
      long: `${"é".repeat(1600)} far ${"y".repeat(100_000)}\n`,
      old: Buffer.from(`${"\xe9".repeat(3200)} far\n`, "latin1"),
      wide: Buffer.from("\ufeffwidé\r\n", "utf16le"),
    },
  });
  const agent = await connectAgent(world);
  const search = (pattern, input = {}) => agent.text("search_text", { pattern, ...input });

  expect(await search("hit", { files_only: true })).toBe('"c\\nd"\na\nb');
  expect(await search("^hit$")).toBe('"c\\nd":1:hit');
  expect(await search("hit", { files_only: true, limit: 2 })).toMatch(/^a\nb\n\[Cut at the limit of 2.*\]$/);
  expect(await search("hit", { limit: 1, context: 1 })).toMatch(/^a:1:hit 1\na-2-x\n\[Cut at the limit of 1.*\]$/);
  expect(await search("hit \\d", { limit: 2 })).toBe("a:1:hit 1\na:5:hit 2");
  for (const pattern of ["open\\(\\n +hit\n\\)", "open.*\\)", "open[^\\n]*\\n[^)]*\\)"])
    expect(await search(pattern, { multiline: true, limit: 1 })).toBe("b:1:open(\nb:2:  hit\nb:3:)");
  expect((await agent.call("search_text", { pattern: "a\\nb" })).error.hint).toContain("multiline");
  expect((await agent.call("search_text", { pattern: "\\x00" })).error.code).toBe("invalid_argument");
  expect(await search("far")).toMatch(
    /^long:1:\[\d+ bytes cut\] é+ far y+ \[\d+ bytes cut\]\nold:1:\[\d+ bytes cut\] \ufffd+ far$/,
  );
  expect(await search("widé$")).toBe("wide:1:widé");
});

test("a bad pattern is named, a million hits are bounded, and secrets stay hidden", async () => {
  const world = makeWorld({ files: { many: "hit\n".repeat(1_000_000), long: "hit".repeat(1_000_000) } });
  put(join(world.home, ".ssh/id"), "PLANTED");
  put(join(world.home, "notes"), "PLANTED");
  const agent = await connectAgent(world);
  expect((await agent.call("search_text", { pattern: "(" })).error).toMatchObject({
    code: "invalid_argument",
    message: expect.stringContaining("unclosed"),
  });
  const flood = await agent.text("search_text", { pattern: "hit" });
  expect([flood.length <= 48 * 1024, flood.split("\n").at(-1)]).toEqual([true, expect.stringContaining("[Cut")]);
  expect(await agent.text("search_text", { pattern: "PLANTED", path: "~" })).toBe(`${world.home}/notes:1:PLANTED`);
  expect((await agent.call("list_files", { path: "~/.ssh" })).error.code).toBe("denied_by_policy");
});

test("environment_info gives the toolchains that commands find", async () => {
  const info = await (await connectAgent(makeWorld())).call("environment_info");
  expect(info).toMatchObject({
    system: { platform: process.platform },
    shell: expect.stringMatching(/bash$/),
    toolchains: { node: process.versions.node, git: expect.stringMatching(/^2\./) },
  });
});
