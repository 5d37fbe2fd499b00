import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectAgent } from "../support/agent.ts";
import { makeWorld, names, put, read } from "../support/world.ts";
import { IS_WINE } from "./support.ts";

const REPOSITORY = {
  ".git/HEAD": "ref: refs/heads/main\n",
  ".git/config": "[core]\n",
  ".git/objects/info/packs": "",
  ".git/refs/heads/.keep": "",
};
const write = (agent, path) => agent.call("write_file", { path, content: "new\n" });

test("a file is one file under every spelling, and keeps its own", async () => {
  const world = makeWorld({ files: { "src/App.txt": "old\n" } });
  const agent = await connectAgent(world);
  const whole = world.path("src/App.txt");
  for (const path of [
    "src\\App.txt",
    "SRC/APP.TXT",
    whole.toLowerCase(),
    whole.replaceAll("\\", "/"),
    `\\\\?\\${whole}`,
  ])
    expect(await agent.text("read_file", { path }), path).toBe("old\n");

  expect(await write(agent, "SRC\\app.TXT")).toMatchObject({ added: 1, removed: 1 });
  expect([names(world.path("src")), read(whole)]).toEqual([["App.txt"], "new\n"]);
  const edited = await agent.call("edit_file", { path: "src/App.txt", edits: [{ old_text: "new", new_text: "x" }] });
  expect(edited).toEqual({ path: expect.stringMatching(/\\src\\App\.txt$/), added: 1, removed: 1 });
});

test("no spelling leads to a secret, a protected path or the outside", async () => {
  const world = makeWorld({ files: REPOSITORY });
  put(join(world.home, ".ssh/id_rsa"), "private key");
  const agent = await connectAgent(world);
  expect((await agent.call("read_file", { path: "~\\.SSH\\ID_RSA" })).error.code).toBe("denied_by_policy");
  expect(await agent.text("search_text", { pattern: "private key|example", path: "~" })).toMatch(
    /^[^\n]*\.gitconfig.*$/,
  );
  for (const path of [".GIT/config", ".git\\HOOKS\\pre-commit", ".MCP.json", "..\\outside\\a", `${world.project}2\\a`])
    expect((await write(agent, path)).error.code, path).toBe("denied_by_policy");
  expect([read(world.path(".git/config")), names(world.outside)]).toEqual(["[core]\n", []]);
});

test("a name that Windows would read as something else is refused", async () => {
  const world = makeWorld();
  const agent = await connectAgent(world);
  const devices = ["nul", "src/COM1.txt", "\\\\.\\pipe\\paddock-test"];
  for (const path of [...devices, "README.md:stream", "README.md.", "a ", "C:a", "a?b", "a<b"])
    expect((await write(agent, path)).error.code, path).toBe("invalid_argument");
  expect(names(world.project)).toEqual(["README.md"]);
});

// Wine 8 cannot make a junction.
test.skipIf(IS_WINE)("a junction leads no write outside", async () => {
  const world = makeWorld();
  symlinkSync(world.outside, world.path("door"), "junction");
  expect((await write(await connectAgent(world), "DOOR\\a")).error.code).toBe("denied_by_policy");
  expect(names(world.outside)).toEqual([]);
});

test("a repository whose hooks are turned off with NUL can be worked in", async () => {
  const world = makeWorld({ files: { ...REPOSITORY, ".git/config": "[core]\n\thooksPath = NUL\n" } });
  expect(await write(await connectAgent(world), "a.txt")).toMatchObject({ added: 1 });
});

test("edits and patches keep CRLF", async () => {
  const world = makeWorld({ files: { "src/a.txt": "one\r\ntwo\r\n", "old.txt": "x\r\n" } });
  const agent = await connectAgent(world);
  await agent.call("edit_file", { path: "src\\a.txt", edits: [{ old_text: "one\ntwo", new_text: "1\n2" }] });
  const patch = "*** Update File: src\\a.txt\n*** Move to: lib/b.txt\n@@\n-1\n+one\n*** Delete File: OLD.txt";
  expect((await agent.call("apply_patch", { patch: `*** Begin Patch\n${patch}\n*** End Patch` })).files).toHaveLength(
    3,
  );
  expect(read(world.path("lib/b.txt"))).toBe("one\r\n2\r\n");
  expect(names(world.project)).not.toContain("old.txt");
});

test("files are listed and searched with either slash in a glob", async () => {
  const files = {
    "src/a.txt": "needle\r\n",
    "src/b.md": "",
    "top.txt": "",
    "out/c.txt": "needle",
    ".gitignore": "out/",
  };
  const world = makeWorld({ files });
  const agent = await connectAgent(world);
  expect(await agent.text("list_directory", { path: "SRC" })).toBe("a.txt\nb.md");
  for (const glob of ["src/*.txt", "src\\*.txt", ".\\src\\**\\*.txt", `${world.project.toLowerCase()}\\src\\*.txt`])
    expect(await agent.text("list_files", { glob }), glob).toBe("src\\a.txt");
  expect(await agent.text("search_text", { pattern: "needle" })).toBe("src\\a.txt:1:needle");
});

test("an image is converted", async () => {
  const world = makeWorld();
  const { default: sharp } = await import("sharp");
  const image = sharp({ create: { width: 4, height: 4, channels: 3, background: "red" } });
  put(world.path("a.tiff"), await image.tiff().toBuffer());
  const { content } = await (await connectAgent(world)).raw("get_image", { path: "a.tiff" });
  expect(content).toContainEqual(
    expect.objectContaining({ type: "image", mimeType: expect.stringMatching(/png|jpeg/) }),
  );
});
