import fc from "fast-check";
import { expect, test } from "vitest";
import { applyEdits, MAX_UNINDEXED_EDITS } from "../../src/confined/files/edit.ts";
import { LineIndex } from "../../src/confined/files/patch/line-index.ts";
import { lineOf } from "../../src/confined/files/patch/lines.ts";
import { connectAgent } from "../support/agent.ts";
import { makeWorld, read, SEEDED } from "../support/world.ts";

const bytes = (text) => Buffer.from(text).toString("latin1");
const numbered = (length, item) => Array.from({ length }, (_, index) => item(index));

/** One edit, the plain way: the file is a list of cells, and a CRLF is one cell unless the edit spells it out. */
function plainEdit(source, { old_text, new_text, replace_all }) {
  const [old, next] = [bytes(old_text), bytes(new_text)];
  const isExact = old.includes("\r") && source.includes(old);
  const flatten = (text) => (isExact ? text : text.replaceAll("\r\n", "\n"));
  const cells = isExact ? source.split("") : (source.match(/\r\n|[^]/g) ?? []);
  const [flat, wanted, replacement] = [source, old, next].map(flatten);
  const matches = [];
  for (let at = flat.indexOf(wanted); at !== -1; at = flat.indexOf(wanted, at + (replace_all ? wanted.length : 1)))
    matches.push(at);
  if (matches.length === 0) return { code: "no_match", says: "is not in f" };
  if (matches.length > 1 && !replace_all) {
    const line = flat.slice(0, matches[0]).split("\n").length;
    return { code: "ambiguous_match", says: `is in f ${matches.length} times, at lines ${line},` };
  }

  const shorter = Math.min(wanted.length, replacement.length);
  let [head, tail] = [0, 0];
  while (head < shorter && wanted[head] === replacement[head]) head++;
  while (head + tail < shorter && wanted.at(-1 - tail) === replacement.at(-1 - tail)) tail++;
  const inserted = replacement.slice(head, replacement.length - tail);
  const result = [...cells];
  for (const at of matches.toReversed()) {
    const ahead = flat.indexOf("\n", at + head);
    const ending = cells[ahead === -1 ? flat.lastIndexOf("\n") : ahead] ?? "\n";
    result.splice(at + head, wanted.length - head - tail, inserted.replaceAll("\n", ending));
  }
  return { text: result.join("") };
}

/** Edits that quote the file as the earlier ones have left it, and what they must give. The last one may fail. */
function plan(source, picks, last) {
  const edits = [];
  let text = source;
  let lastPlace = 0;
  for (const pick of [...picks, last]) {
    const place = pick.isNearLast ? Math.max(0, lastPlace - (pick.place % 9)) : pick.place % (text.length + 1);
    const quoted = text.slice(place, place + pick.length).replace(/[\x80-\xff][^]*/, "") || "a";
    const old_text = (pick.keepsReturns ? quoted : quoted.replaceAll("\r\n", "\n")) + (pick.suffix ?? "");
    const new_text = pick.keepsOld ? old_text + pick.added : pick.added;
    const edit = { old_text, new_text, replace_all: pick.replace_all };
    const result = plainEdit(text, edit);
    if (pick !== last && (result.code || result.text.length > 6000)) continue;
    edits.push(edit);
    lastPlace = place;
    if (result.code) return { edits, error: { ...result, number: edits.length } };
    text = result.text;
  }
  return { edits, text };
}

test("any number of edits gives what the plain way gives, or its error", () => {
  const textOf = (pieces, minLength, maxLength) =>
    fc.array(fc.constantFrom(...pieces), { minLength, maxLength, size: "max" }).map((all) => all.join(""));
  const letters = ["a", "b", "c", "ab", "aaaa"];
  const longLine = textOf(letters, 400, 700);
  const block = fc.oneof(textOf([...letters, "\n", "\r\n", "\r"], 50, 200), longLine, fc.constantFrom("\n", "\r\n"));
  const fields = {
    place: fc.noBias(fc.nat(100_000)),
    length: fc.constantFrom(1, 2, 3, 5, 9, 14, 20, 20, 40, 40, 150, 400),
    added: textOf([...letters, "\n", "\r\n", "\r"], 0, 6),
    isNearLast: fc.boolean(),
    keepsOld: fc.boolean(),
    keepsReturns: fc.boolean(),
    replace_all: fc.boolean(),
  };
  const picks = fc.array(fc.record(fields), { minLength: 1, maxLength: 120, size: "max" });
  const last = fc.record({ ...fields, suffix: fc.constantFrom("", "", "", "?") });
  const seen = new Set();
  const property = fc.property(fc.array(block, { minLength: 1, maxLength: 6 }), picks, last, (blocks, ...choices) => {
    const source = blocks.join("");
    const { edits, text, error } = plan(source, ...choices);
    seen.add(`${edits.length > MAX_UNINDEXED_EDITS ? "many" : "few"} ${error?.code ?? "done"}`);
    const run = () => applyEdits(Buffer.from(source), edits, "f").toString();
    if (!error) {
      expect(run()).toBe(text);
      return;
    }
    const name = edits.length > 1 ? `The old_text of edit ${error.number}` : "old_text";
    expect(run).toThrow(
      expect.objectContaining({ code: error.code, message: expect.stringContaining(`${name} ${error.says}`) }),
    );
  });
  // Shrinking a case of this size takes minutes.
  fc.assert(property, { ...SEEDED, endOnFailure: true, numRuns: Number(process.env.FUZZ_RUNS ?? 40) });
  expect(seen.size).toBe(6);
});

test("among many edits, a new line ends as its long line does by then", () => {
  const line = numbered(600, (index) => `<${index}>`).join("");
  const edits = [
    { old_text: "\r\n", new_text: "\n" },
    ...numbered(40, (index) => ({ old_text: `<${40 - index}>`, new_text: `${index}\n` })),
  ];
  const source = `${line}\r\n`;
  const expected = edits.reduce((text, edit) => plainEdit(text, edit).text, source);
  expect(expected).not.toContain("\r");
  expect(applyEdits(Buffer.from(source), edits, "f").toString()).toBe(expected);
});

test("among many edits, the first that puts UTF-8 into another encoding is refused", () => {
  const before = Buffer.from(`\xe9${numbered(50, (index) => `<${index}>`).join("")}`, "latin1");
  const edits = numbered(50, (index) => ({ old_text: `<${index}>`, new_text: index < 40 ? "" : "é" }));
  expect(applyEdits(before, edits.slice(0, 40), "f").toString("latin1")).toMatch(/^\xe9<40>/);
  expect(() => applyEdits(before, edits, "f")).toThrow("is not UTF-8");
});

test("a hunk's lines are found where a plain search finds them", () => {
  const line = fc.constantFrom("a", "b", "a ", " a", "");
  const lists = [fc.array(line, { maxLength: 30, size: "max" }), fc.array(line, { minLength: 1, maxLength: 3 })];
  const property = fc.property(...lists, (lines, wanted) => {
    const starts = [...lines.keys()].filter((start) => start + wanted.length <= lines.length);
    const found = (seen) =>
      starts.filter((start) => wanted.every((text, index) => seen(text) === seen(lines[start + index])));
    expect(new LineIndex(lines.map(lineOf), wanted.map(lineOf)).fits(wanted.map(lineOf))).toEqual({
      exact: found((text) => text),
      loose: found((text) => text.trim()),
    });
  });
  fc.assert(property, { ...SEEDED, numRuns: 500 });
});

test("20,000 edits, and then 20,000 hunks, land whole or not at all", async () => {
  const line = (word) => (index) => `export const value${index} = "${word}";\n`;
  const file = (word) => numbered(20_000, line(word)).join("");
  const world = makeWorld({ files: { "a.js": file("old") } });
  const agent = await connectAgent(world);
  const edits = numbered(20_000, (index) => ({ old_text: line("old")(index), new_text: line("new")(index) }));
  const { error } = await agent.call("edit_file", { path: "a.js", edits: [...edits.slice(0, 100), edits[0]] });
  expect(error.message).toContain("edit 101 is not in");
  expect(read(world.path("a.js")) === file("old")).toBe(true);
  await agent.call("edit_file", { path: "a.js", edits });
  expect(read(world.path("a.js")) === file("new")).toBe(true);

  const hunks = numbered(20_000, (index) => `@@\n-${line("new")(index)}+${line("patched")(index)}`);
  await agent.call("apply_patch", { patch: `--- a/a.js\n+++ b/a.js\n${hunks.join("")}` });
  expect(read(world.path("a.js")) === file("patched")).toBe(true);
});
