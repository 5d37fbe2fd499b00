// Patches that git wrote, whole and mangled, against `git apply`. FUZZ_RUNS and FUZZ_SEED make a longer or another run.
import fc from "fast-check";
import { expect, test } from "vitest";
import { PaddockError } from "../../src/base/errors.ts";
import { applyHunks } from "../../src/confined/files/patch/hunks.ts";
import { parsePatch } from "../../src/confined/files/patch/index.ts";
import { makeWorld, put, read, SEEDED } from "../support/world.ts";

const SEED = Number(process.env.FUZZ_SEED ?? SEEDED.seed);
const RUNS = Number(process.env.FUZZ_RUNS ?? 500);
const BATCH = 100;
const CONTEXTS = [3, 0, 1, 2, 3];

const step = fc.record({
  word: fc.constantFrom("a()", "a()", "b()", "b()", "if c:", "if c:", "", "unique"),
  leaves: fc.constantFrom(0, 0, 0, 1),
  edit: fc.constantFrom(...Array(24).fill("keep"), "remove", "replace", "insert", "repeat"),
});
const scenario = fc.noBias(
  fc.record({
    blocks: fc.array(fc.array(step, { minLength: 3, maxLength: 9 }), { minLength: 1, maxLength: 4 }),
    layout: fc.array(fc.tuple(fc.nat(3), fc.boolean()), { minLength: 2, maxLength: 8 }),
    unit: fc.constantFrom("    ", "  ", "\t"),
    dice: fc.array(fc.nat(999), { minLength: 16, maxLength: 16 }),
  }),
);

/** Functions whose bodies come from a few blocks, so that whole runs of lines repeat. Only some copies are edited. */
function filesOf({ blocks, layout, unit }) {
  const [before, after] = [[], []];
  for (const [number, [block, isEdited]] of layout.entries()) {
    for (const lines of [before, after]) lines.push(`def f${number}():`);
    let depth = 1;
    for (const { word, leaves, edit } of blocks[block % blocks.length]) {
      depth = Math.max(1, depth - leaves);
      const indent = unit.repeat(depth);
      const line = word && indent + (word === "unique" ? `u${before.length}()` : word);
      const added = `${indent}new${before.length}()`;
      const edits = { keep: [line], remove: [], replace: [added], insert: [added, line], repeat: [line, line] };
      before.push(line);
      after.push(...edits[isEdited ? edit : "keep"]);
      if (word === "if c:") depth++;
    }
  }
  if (before.join() === after.join()) after.splice(2, 0, `${unit}added()`);
  return [before, after].map((lines) => `${lines.join("\n")}\n`);
}

function hunksOf(diff) {
  return diff
    .split(/^(?=@@ )/m)
    .slice(1)
    .map((text) => {
      const [header, ...body] = text.slice(0, -1).split("\n");
      return { header, body };
    });
}

const shuffle = (hunks, { dice }) =>
  hunks
    .map((hunk, index) => [dice[index % dice.length], hunk])
    .toSorted(([a], [b]) => a - b)
    .map(([, hunk]) => hunk);
const move = (hunk, by) => ({
  ...hunk,
  header: hunk.header.replace(/(?<= [-+])\d+/g, (number) => String(Math.max(1, Number(number) + by))),
});
const renumber = (hunks, { dice }) => hunks.map((hunk, index) => move(hunk, (dice.at(-1 - (index % 16)) % 21) - 10));
const shift = (hunks, { dice }) => hunks.map((hunk) => move(hunk, 1 + (dice[0] % 9)));
const dropHeadings = (hunks) => hunks.map((hunk) => ({ ...hunk, header: hunk.header.replace(/ @@.*/, " @@") }));
const dropNumbers = (hunks) => hunks.map((hunk) => ({ ...hunk, header: "@@" }));
const useAnchors = (hunks) => hunks.map((hunk) => ({ ...hunk, header: hunk.header.replace(/^@@.* @@/, "@@") }));
const dropBlanks = (hunks) => hunks.map((hunk) => ({ ...hunk, body: hunk.body.map((line) => line.trimEnd()) }));
/** A hunk with no old text has no sign of its indentation, so it keeps it. */
const strip = (hunks) =>
  hunks.map((hunk) => {
    const filled = hunk.body.filter((line) => line.slice(1) !== "");
    const common = Math.min(...filled.map((line) => line.slice(1).search(/\S/)));
    if (filled.every((line) => line.startsWith("+"))) return hunk;
    return { ...hunk, body: hunk.body.map((line) => line.slice(0, 1) + line.slice(1 + common)) };
  });

/** Each way to mangle a patch, and the least share of such patches that must still apply. */
const MANGLES = {
  intact: [[], 1],
  shuffled: [[shuffle], 1],
  stripped: [[strip], 0.9],
  "blank context with no space": [[dropBlanks], 0.9],
  renumbered: [[renumber], 0.6],
  shifted: [[shift], 0.6],
  "renumbered, with no headings": [[renumber, dropHeadings], 0.4],
  "shuffled, with no numbers": [[shuffle, dropNumbers], 0.4],
  "shuffled, renumbered and stripped": [[shuffle, renumber, strip], 0.5],
  "shuffled and stripped, with anchors": [[shuffle, strip, useAnchors], 0.5],
};

const trimmedLines = (text) => text.split("\n").map((line) => line.trim());
const oldLines = ({ body }) => body.filter((line) => !line.startsWith("+")).map((line) => line.slice(1).trim());

/**
 * Wrong numbers can all happen to point at other copies, and an insertion with no context fits anywhere. That is a sound
 * patch for another result, which no program can tell from the one that was meant. It must then do what it says.
 */
function doesWhatItSays(before, hunks, result) {
  const lines = trimmedLines(before);
  const startOf = (hunk) => {
    if (hunk.header.startsWith("@@ def")) return lines.indexOf(hunk.header.slice(3)) + 1;
    return Number(/^@@ -(\d+)/.exec(hunk.header)?.[1]) - Math.min(1, oldLines(hunk).length);
  };
  const slots = lines.map((line) => ({ above: [], kept: [line] }));
  for (const hunk of hunks) {
    let at = startOf(hunk);
    const old = oldLines(hunk);
    const fitsAt = (start) => old.every((line, index) => line === lines[start + index]);
    if (hunk.header.startsWith("@@ def") && old.length > 0) {
      if (hunks.every((other) => oldLines(other).length > 0)) return false;
      while (at < lines.length && !fitsAt(at)) at++;
    }
    if (!(at < lines.length) || !fitsAt(at)) return false;
    for (const line of hunk.body) {
      if (line.startsWith("+")) slots[at].above.push(line.slice(1).trim());
      else if (line.startsWith("-")) slots[at++].kept = [];
      else at++;
    }
  }
  const said = slots.flatMap(({ above, kept }) => [...above, ...kept]);
  return said.join("\n") === trimmedLines(result).join("\n");
}

function outcomeOf(before, patch) {
  try {
    return applyHunks(before, [parsePatch(patch)[0].hunks], "f").text;
  } catch (error) {
    if (error instanceof PaddockError) return undefined;
    throw error;
  }
}

/** For each scenario, git's diff and what `git apply` makes of it. One run of git serves them all. */
async function throughGit(world, scenarios, context) {
  const pairs = scenarios.map(filesOf);
  for (const [index, pair] of pairs.entries())
    for (const [side, folder] of ["a", "b"].entries()) put(world.path(folder, `${1000 + index}`), pair[side]);
  const script = `git diff --no-index --no-prefix -U${context} a b > ../diff; cd a && git apply --unidiff-zero ../../diff`;
  const { code, stderr } = await world.host(script);
  expect(code, stderr).toBe(0);
  const diffs = read(world.path("../diff")).split(/^(?=diff --git)/m);
  return pairs.map(([before], index) => ({
    before,
    hunks: hunksOf(diffs[index]),
    expected: read(world.path("a", `${1000 + index}`)),
  }));
}

test("a mangled patch gives the file that git apply makes of the whole one, or is refused", async () => {
  const world = makeWorld({ files: {} });
  const tally = Object.fromEntries(
    Object.keys(MANGLES).map((name) => [name, { applied: 0, refused: 0, noContext: 0, otherCopy: 0 }]),
  );
  const wrong = [];
  for (let batch = 0; batch < RUNS / BATCH; batch++) {
    const scenarios = fc.sample(scenario, { seed: SEED + batch, numRuns: BATCH });
    const cases = await throughGit(world, scenarios, CONTEXTS[batch % CONTEXTS.length]);
    for (const [index, { before, hunks, expected }] of cases.entries()) {
      for (const [name, [steps]] of Object.entries(MANGLES)) {
        const mangled = steps.reduce((all, mangle) => mangle(all, scenarios[index]), hunks);
        const body = mangled.flatMap((hunk) => [hunk.header, ...hunk.body]).join("\n");
        // In this form a lone insertion with no place is the way to append.
        const appends = /^@@(\n\+.*)+$/.test(body);
        const forms = appends ? [] : [`*** Begin Patch\n*** Update File: f\n${body}\n*** End Patch\n`];
        if (!steps.includes(useAnchors)) forms.push(`--- a/f\n+++ b/f\n${body}\n`);
        for (const patch of forms) {
          const result = outcomeOf(before, patch);
          if (result === expected) tally[name].applied++;
          else if (result === undefined) tally[name].refused++;
          else if (doesWhatItSays(before, mangled, result))
            tally[name][mangled.some((hunk) => oldLines(hunk).length === 0) ? "noContext" : "otherCopy"]++;
          else wrong.push({ name, before, patch, expected, result });
        }
      }
    }
  }
  if (process.env.FUZZ_RUNS) console.table(tally);
  expect(wrong.slice(0, 2), `${wrong.length} wrong results`).toEqual([]);
  for (const [name, { applied, refused, noContext, otherCopy }] of Object.entries(tally))
    expect(applied / (applied + refused + noContext + otherCopy), name).toBeGreaterThanOrEqual(MANGLES[name][1]);
}, 600_000);
