import { lstatSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { connectAgent, openSession, screenOf } from "../support/agent.ts";
import { makeWorld, names, PADDOCK, put, read } from "../support/world.ts";

const BUDGET = 48 * 1024;

describe("read_file", () => {
  test("gives the text as it is, and pages by line", async () => {
    const text = "\ufeffone\r\ntwö\nthree\nfour";
    const agent = await connectAgent(makeWorld({ files: { a: text, empty: "" } }));
    expect(await agent.text("read_file", { path: "a" })).toBe(text);
    expect(await agent.text("read_file", { path: "empty" })).toBe("");
    expect(await agent.text("read_file", { path: "a", offset: 3 })).toBe("three\nfour");
    expect(await agent.text("read_file", { path: "a", offset: 2, limit: 2 })).toMatch(/^twö\nthree\n\[.*offset=4\]$/);
    expect(await agent.text("read_file", { path: "a", line_numbers: true })).toBe(
      "1\tone\r\n2\ttwö\n3\tthree\n4\tfour",
    );
    expect(await agent.text("read_file", { path: "empty", line_numbers: true })).toBe("");
    expect((await agent.call("read_file", { path: "a", offset: 9 })).error).toMatchObject({
      code: "invalid_argument",
      hint: "It has 4 lines.",
    });
  });

  test("cuts a long file within the budget, and its notes lead through all of it", async () => {
    const text = Array.from({ length: 9000 }, (_, line) => `line ${line} 🐎 ${"x".repeat(line % 17)}\n`).join("");
    const agent = await connectAgent(makeWorld({ files: { long: text, wide: "🐎".repeat(50_000) } }));
    let whole = "";
    for (let offset = 1; offset;) {
      const page = await agent.text("read_file", { path: "long", offset });
      expect(Buffer.byteLength(page)).toBeLessThanOrEqual(BUDGET);
      offset = Number(/offset=(\d+)\]$/.exec(page)?.[1]);
      whole += page.replace(/\[Cut.*$/, "");
    }
    expect(whole).toBe(text);
    const numbered = await agent.text("read_file", { path: "long", offset: 100, line_numbers: true });
    const [, last, next] = /^100\tline 99 .*\n(\d+)\t[^\n]*\n\[Cut[^\n]*offset=(\d+)\]$/s.exec(numbered);
    expect([Number(next) - Number(last), Buffer.byteLength(numbered) <= BUDGET]).toEqual([1, true]);
    const wide = await agent.text("read_file", { path: "wide" });
    expect(wide).toMatch(/^(🐎)+\n\[Cut inside a long line/u);
    expect(Buffer.byteLength(wide)).toBeLessThanOrEqual(BUDGET);
  });

  test("names what it cannot read, and goes on", async () => {
    const world = makeWorld({
      files: {
        binary: Buffer.from([1, 0, 2]),
        latin: Buffer.from("a\ncaf\xe9\n", "latin1"),
        wide: Buffer.from("\ufeffhi", "utf16le"),
        huge: "",
      },
    });
    truncateSync(world.path("huge"), 5 * 2 ** 30);
    symlinkSync("loop", world.path("loop"));
    await world.host("mkfifo fifo");
    const agent = await connectAgent(world);
    const failure = async (path, more = {}) => (await agent.call("read_file", { path, ...more })).error;

    expect(
      (await Promise.all(["fifo", "fifo", "fifo", "fifo", "/dev/zero", "."].map((path) => failure(path)))).map(
        ({ code }) => code,
      ),
    ).toEqual(Array(6).fill("not_a_file"));
    expect(await failure("binary")).toMatchObject({ code: "not_text" });
    expect(await failure("huge", { offset: 1e9 })).toMatchObject({ code: "not_text" });
    expect(await failure("latin")).toMatchObject({ code: "not_text", message: expect.stringContaining("line 2") });
    expect(await failure("wide")).toMatchObject({ code: "not_text", message: expect.stringContaining("UTF-16") });
    expect(await failure("loop")).toMatchObject({
      code: "io_error",
      message: expect.stringContaining("loop of symbolic links"),
    });
    expect(await failure("binary/below")).toMatchObject({ code: "not_found" });
    expect(await failure("a\0b")).toMatchObject({ code: "invalid_argument" });
    expect(await failure("x".repeat(300))).toMatchObject({ code: "invalid_argument" });
    expect(await agent.text("read_file", { path: "latin", limit: 1 })).toMatch(/^a\n/);
  });

  test("offers the exact name of a screenshot that has U+202F", async () => {
    const name = "Screenshot at 9.41.00\u202fAM.png";
    const world = makeWorld({ files: { [name]: "", "Screenshot at 9.41.01 AM.png": "" } });
    const { error } = await (await connectAgent(world)).call("get_image", { path: name.replace("\u202f", " ") });
    expect(error).toMatchObject({
      code: "not_found",
      hint: `The nearest name is ${world.path(name)} (it holds U+202F)`,
    });
  });
});

test("list_directory sorts, marks folders and stays within the budget", async () => {
  const world = makeWorld({ files: { b: "", "a/x": "", "two\nlines": "" } });
  symlinkSync("a", world.path("link"));
  for (let index = 0; index < 600; index++) put(world.path("a", `${index}`.padEnd(100, "x")), "");
  const agent = await connectAgent(world);
  expect(await agent.text("list_directory", { path: "." })).toBe('"two\\nlines"\na/\nb\nlink/');
  expect(await agent.text("list_directory", {})).toBe('"two\\nlines"\na/\nb\nlink/');
  const many = await agent.text("list_directory", { path: "a" });
  expect(many).toMatch(/\n\[Cut: \d+ more of 601 names\]$/);
  expect(Buffer.byteLength(many)).toBeLessThanOrEqual(BUDGET);
  expect((await agent.call("list_directory", { path: "b" })).error.code).toBe("invalid_argument");
  expect((await agent.call("list_directory", { path: "none" })).error.code).toBe("not_found");
});

describe("write_file", () => {
  test("makes parents, and keeps modes and symlinks", async () => {
    const world = makeWorld();
    put(world.path("run.sh"), "one\ntwo\n", 0o750);
    symlinkSync("run.sh", world.path("link"));
    symlinkSync("made/later", world.path("dangling"));
    const agent = await connectAgent(world);

    expect(await agent.call("write_file", { path: "link", content: "one\n2\n3\n" })).toEqual({
      path: world.path("run.sh"),
      added: 2,
      removed: 1,
    });
    expect(statSync(world.path("run.sh")).mode & 0o777).toBe(0o750);
    await agent.call("write_file", { path: "dangling", content: "x" });
    expect([lstatSync(world.path("link")).isSymbolicLink(), read(world.path("made/later"))]).toEqual([true, "x"]);
    expect(await agent.call("write_file", { path: "a/b/empty", content: "" })).toMatchObject({ added: 0, removed: 0 });
    expect(read(world.path("a/b/empty"))).toBe("");
  });

  test("shares the private /tmp with commands", async () => {
    const agent = await connectAgent(makeWorld());
    await agent.call("write_file", { path: "/tmp/script.sh", content: "echo shared" });
    expect((await agent.sh("sh /tmp/script.sh")).stdout).toBe("shared\n");
  });

  test("refuses what is no regular file", async () => {
    const world = makeWorld({ files: { "folder/x": "" } });
    await world.host("mkfifo fifo; ln -s loop loop");
    const agent = await connectAgent(world);
    const codes = await Promise.all(
      ["folder", "fifo", "new/", "loop", "folder/x/y"].map(
        async (path) => (await agent.call("write_file", { path, content: "x" })).error.code,
      ),
    );
    expect(codes).toEqual(["not_a_file", "not_a_file", "not_a_file", "io_error", "not_found"]);
  });

  test("that fails leaves the old file whole, and nothing else", async () => {
    const world = makeWorld({ files: { kept: "old" } });
    // A limit on file size stands in for a full disk: the write fails part of the way.
    const screen = screenOf(
      world.spawn("bash", ["-c", `ulimit -f 100; exec "$0" "$1" start limited --json`, process.execPath, PADDOCK]),
    );
    await screen.next("session_started");
    const agent = await connectAgent(world, ["--session", "limited"]);
    for (const path of ["kept", "new/folder/file"]) {
      expect((await agent.call("write_file", { path, content: "x".repeat(200_000) })).error.code).toBe("io_error");
    }
    expect([names(world.project), read(world.path("kept"))]).toEqual([["kept"], "old"]);
  });

  test("counts the lines of a rewrite too large to diff finely", async () => {
    const lines = (word) => Array.from({ length: 20_000 }, (_, line) => `${word} ${line}\n`).join("");
    const { agent, screen } = await openSession(makeWorld({ files: { big: `same\n${lines("old")}` } }));
    expect(await agent.call("write_file", { path: "big", content: `same\n${lines("new")}` })).toMatchObject({
      added: 20_000,
      removed: 20_000,
    });
    expect((await screen.next("file_written")).diff.length).toBeLessThan(500);
  });
});
