import { readFileSync } from "node:fs";
import { gzipSync, crc32 } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { applyEdits } from "../../src/confined/files/edit.ts";
import { editEncoded } from "../../src/confined/files/encoded-edit.ts";
import { findEncoding } from "../../src/confined/files/encoding.ts";
import { connectAgent, openSession } from "../support/agent.ts";
import { makeWorld, SEEDED, treeOf } from "../support/world.ts";

const bytes = (text) => Buffer.from(text, "latin1");
const little = (text) => Buffer.from(text, "utf16le");
const big = (text) => little(text).swap16();
const lines = (word) => `a = "${word}"\r\nb = 2\r\n`;

// Each has a word and another one, as text and in the bytes of its encoding.
const CASES = [
  ["windows-1252", "“café”", "5 €", bytes(lines("\x93caf\xe9\x94")), bytes(lines("5 \x80"))],
  ["latin1", "é", "è", bytes(lines("\xe9")), bytes(lines("\xe8"))],
  ["Shift_JIS", "表示", "日本", bytes(lines("\x95\x5c\x8e\xa6")), bytes(lines("\x93\xfa\x96\x7b"))],
  ["utf-16le", "é", "🐎", little(lines("é")), little(lines("🐎"))],
  ["utf-16be", "é", "🐎", big(lines("é")), big(lines("🐎"))],
  ["UTF-16LE", "é", "上", little(`\ufeff${lines("é")}`), little(`\ufeff${lines("上")}`)],
  ["utf-16", "é", "上", big(`\ufeff${lines("é")}`), big(`\ufeff${lines("上")}`)],
] as const;

test("a file in a named encoding is read, edited and written, and never becomes UTF-8 unasked", async () => {
  const world = makeWorld({ files: Object.fromEntries(CASES.map(([, , , before], index) => [index, before])) });
  const { agent, screen } = await openSession(world);
  for (const [index, [encoding, word, other, before, after]] of CASES.entries()) {
    const path = String(index);
    const onDisk = () => readFileSync(world.path(path));
    const edits = [{ old_text: `${word}"\nb`, new_text: `${other}"\nb` }];
    for (const [tool, input] of [["read_file"], ["write_file", { content: "x" }]] as const) {
      const { error } = await agent.call(tool, { path, ...input });
      const named = /16/.test(encoding) ? `encoding: "utf-16${before[0] % 0xfe === 0 ? "be" : "le"}"` : "encoding:";
      expect(error, `${tool} ${encoding}`).toMatchObject({ code: "not_text", hint: expect.stringContaining(named) });
    }
    expect((await agent.call("edit_file", { path, edits })).error.hint).toContain("encoding:");
    expect(onDisk()).toEqual(before);

    expect(await agent.text("read_file", { path, encoding })).toBe(lines(word));
    expect(await agent.text("read_file", { path, encoding, offset: 2, line_numbers: true })).toBe("2\tb = 2\r\n");
    expect(await agent.call("edit_file", { path, encoding, edits })).toEqual({
      path: world.path(path),
      added: 1,
      removed: 1,
    });
    expect(onDisk(), encoding).toEqual(after);
    const { diff } = await screen.next("file_written");
    expect(diff.join("\n").replaceAll("\ufeff", "")).toContain(`-a = "${word}"\r\n+a = "${other}"`);
    await agent.call("write_file", { path, encoding, content: lines(word) });
    expect(onDisk(), encoding).toEqual(before);
    await screen.next("file_written");
  }

  await agent.call("write_file", { path: "0", encoding: "utf-8", content: "é" });
  await agent.call("write_file", { path: "new", encoding: "utf-16", content: "é" });
  expect(["0", "new"].map((name) => readFileSync(world.path(name), "hex"))).toEqual(["c3a9", "fffee900"]);

  // A command names no encoding, so the diff goes by the bytes.
  await agent.sh(String.raw`sed -i 's/\xe9/\xe8/' 1 5`, { env: { LC_ALL: "C" } });
  const { stdout } = await world.run(["diff", screen.id]);
  expect(stdout).toMatch(/# 1: changed, not UTF-8.*\n.*\n#   -a = "\\xe9"\r\n#   \+a = "\\xe8"/);
  expect(stdout).toMatch(/# 5: changed, UTF-16LE\n.*\n.*"é"\r\n.*"è"/);
});

test("an unknown or contradicted encoding, and text that it cannot hold, change nothing", async () => {
  const files = {
    old: bytes("caf\xe9 \x81\n"),
    modern: "café\n",
    bare: little("x\n"),
    marked: little("\ufeffx\n"),
    data: bytes("\0\x01\x02"),
  };
  const world = makeWorld({ files });
  const agent = await connectAgent(world);
  const before = treeOf(world.project);
  const edit = (new_text) => ({ edits: [{ old_text: "caf", new_text }] });
  for (const [tool, path, encoding, input, cause] of [
    ["read_file", "old", "klingon", {}, 'no text encoding "klingon"'],
    ["write_file", "new/file", "klingon", { content: "x" }, 'no text encoding "klingon"'],
    ["edit_file", "old", "constructor", edit("x"), "no text encoding"],
    ["write_file", "old", "hex", { content: "00" }, "no text encoding"],
    ["write_file", "old", "latin1", { content: "a\n5 €" }, "cannot hold € (U+20AC), at line 2"],
    ["write_file", "old", "shift_jis", { content: "¥" }, "cannot hold ¥"],
    ["write_file", "old", "windows-1252", { content: "\ufffd" }, "U+FFFD"],
    ["edit_file", "old", "windows-1252", edit("🐎"), "cannot hold 🐎"],
    ["edit_file", "old", "windows-1252", { edits: [{ old_text: "é \ufffd", new_text: "" }] }, "cannot write back"],
    ["edit_file", "modern", "latin1", edit("thé"), "two encodings"],
    ["edit_file", "modern", "shift_jis", edit("表"), "two encodings"],
    ["read_file", "bare", "utf-16", {}, "no byte order mark"],
    ["read_file", "bare", "latin1", {}, "looks like UTF-16LE"],
    ["read_file", "marked", "utf-16be", {}, "byte order mark of utf-16le"],
    ["edit_file", "marked", "latin1", edit("x"), "byte order mark of utf-16le"],
    ["read_file", "data", "latin1", {}, "binary"],
  ])
    expect((await agent.call(tool, { path, encoding, ...input })).error?.message, cause).toContain(cause);
  expect(treeOf(world.project)).toEqual(before);

  const { content } = await agent.raw("read_file", { path: "old", encoding: "windows-1252" });
  expect(content.map(({ text }) => text)).toEqual(["café \ufffd\n", expect.stringContaining("Line 1 shows U+FFFD")]);
  expect((await agent.call("write_file", { path: "data", content: "x" })).note).toContain("binary");
});

test.each([
  // Bytes with no character; two codes for one character; a lone surrogate.
  ["windows-1252", ["81", "8d", "e9", "0d0a", "61"], bytes],
  ["shift_jis", ["8790", "81e0", "ed40", "fa5c", "955c", "0a", "ff"], bytes],
  ["utf-16le", ["00d86100", "00dc", "e900", "0a00", "3dd80edc"], little],
])("an edit in %s keeps every byte outside it", async (name, pieces, ascii) => {
  const encoding = await findEncoding(name);
  const around = fc.array(fc.constantFrom(...pieces)).map((parts) => Buffer.from(parts.join(""), "hex"));
  const edits = [{ old_text: "OLD", new_text: "newer" }];
  const property = fc.property(around, around, (start, end) => {
    const file = (word) => Buffer.concat([start, ascii("a line\n".repeat(700)), start, ascii(word), end]);
    expect(editEncoded(encoding, file("OLD"), edits, "f", (utf8) => applyEdits(utf8, edits, "f"))).toEqual(
      file("newer"),
    );
  });
  fc.assert(property, { ...SEEDED, numRuns: 25 });
});

/** The start of a zip archive, with one stored entry. */
function zipOf(name, text) {
  const header = Buffer.alloc(30);
  header.write("PK\x03\x04\x14");
  header.writeUInt32LE(crc32(text), 14);
  for (const offset of [18, 22]) header.writeUInt32LE(text.length, offset);
  header.writeUInt16LE(name.length, 26);
  return Buffer.concat([header, bytes(name + text)]);
}

test("read_file and get_image name a binary format by its content, with a way to read it", async () => {
  const wordTypes = `<Types><Override ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>`;
  const formats = [
    [bytes("%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"), "PDF", "pdftotext"],
    [bytes("%PDF-1.7\nstream\n\0\x01"), "PDF", "pdftotext"],
    [bytes("\0\0\0\x18ftypheic\0\0\0\0mif1heic"), "HEIC", "heif-convert"],
    [zipOf("a.txt", "text"), "zip", "unzip -l"],
    [zipOf("[Content_Types].xml", wordTypes), "docx", "word/document.xml"],
    [bytes("SQLite format 3\0\x10\0\x01\x01"), "SQLite", "sqlite3 -readonly"],
    [gzipSync("text"), "gzip", "gzip -dc"],
    [bytes("\0asm\x01\0\0\0"), "wasm", "file"],
  ];
  const files = Object.fromEntries(formats.map(([content], index) => [`file ${index}`, content]));
  const world = makeWorld({ files: { ...files, plain: "%PDF-1.4\n", bmw: bytes("BMW caf\xe9") } });
  const agent = await connectAgent(world);
  for (const [index, [, name, way]] of formats.entries()) {
    for (const tool of ["read_file", "get_image"]) {
      const { error } = await agent.call(tool, { path: `file ${index}` });
      expect(error.message).toContain(name);
      expect(error.hint).toContain(way);
      expect(error.hint).toContain(`'${world.path(`file ${index}`)}'`);
    }
  }
  expect((await agent.raw("read_file", { path: "plain" })).content[1].text).toContain("pdftotext");
  expect((await agent.call("read_file", { path: "bmw" })).error.message).toContain("not UTF-8");
});
