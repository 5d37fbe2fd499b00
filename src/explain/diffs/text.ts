// The difference between two texts. This can take long, so a process that holds a session never does it.
import { structuredPatch } from "diff";
import { KIB, MIB } from "../../base/limits.ts";

const MAX_DIFFED_LENGTH = 4 * MIB;
const MAX_EDIT_LENGTH = 2000;
// Texts this short are quick whatever they hold, so their diff never depends on the machine's load.
const ALWAYS_DIFFED_LENGTH = 32 * KIB;

export interface TextDiff {
  added: number;
  removed: number;
  lineCount: number;
  /** The hunks of a unified diff. They can be read once, and only those that are read are made. */
  lines: Iterable<string>;
}

/** An empty range is named by the line before it. */
const range = (start: number, length: number): string => `${length === 0 ? start - 1 : start},${length}`;

const lacksLastNewline = (text: string): boolean => text !== "" && !text.endsWith("\n");

function countLines(text: string): number {
  let lines = Number(lacksLastNewline(text));
  for (let index = 0; index < text.length; index++) if (text.charCodeAt(index) === 0x0a) lines++;
  return lines;
}

function* marked(sign: string, text: string): Generator<string> {
  for (const [, line] of text.matchAll(/(?!$)([^\n]*)\n?/g)) yield `${sign}${line}`;
  if (lacksLastNewline(text)) yield "\\ No newline at end of file";
}

/** The length of the whole lines with which both texts start. */
function commonStart(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a.charCodeAt(length) === b.charCodeAt(length)) length++;
  return a.slice(0, length).lastIndexOf("\n") + 1;
}

/** The length of the whole lines with which both texts end. */
function commonEnd(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a.charCodeAt(a.length - 1 - length) === b.charCodeAt(b.length - 1 - length)) length++;
  const startsLine = (text: string): boolean => length === text.length || text[text.length - 1 - length] === "\n";
  if (startsLine(a) && startsLine(b)) return length;
  const newline = a.indexOf("\n", a.length - length);
  return newline === -1 ? 0 : a.length - newline - 1;
}

/** One hunk for all between the common start and end: the answer when the shortest diff is too costly to find. */
function coarseDiff(before: string, after: string): TextDiff {
  const start = commonStart(before, after);
  const end = commonEnd(before.slice(start), after.slice(start));
  const old = before.slice(start, before.length - end);
  const next = after.slice(start, after.length - end);
  const firstLine = countLines(before.slice(0, start)) + 1;
  const removed = countLines(old);
  const added = countLines(next);
  function* lines(): Generator<string> {
    yield `@@ -${range(firstLine, removed)} +${range(firstLine, added)} @@`;
    yield* marked("-", old);
    yield* marked("+", next);
  }
  const lineCount = 1 + removed + added + [old, next].filter(lacksLastNewline).length;
  return { added, removed, lineCount, lines: lines() };
}

/** After `deadline`, a time as `Date.now` gives it, the diff of a long text is still right but may not be short. */
export function diffTexts(before: string, after: string, deadline: number = Infinity): TextDiff {
  if (before === after) return { added: 0, removed: 0, lineCount: 0, lines: [] };
  const length = before.length + after.length;
  const timeout = length <= ALWAYS_DIFFED_LENGTH ? Infinity : deadline - Date.now();
  if (length > MAX_DIFFED_LENGTH || timeout <= 0) return coarseDiff(before, after);
  const patch = structuredPatch("", "", before, after, "", "", { context: 2, maxEditLength: MAX_EDIT_LENGTH, timeout });
  if (!patch) return coarseDiff(before, after);

  const lines = patch.hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]);
  const countOf = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return { added: countOf("+"), removed: countOf("-"), lineCount: lines.length, lines };
}

/** The first `limit` lines. The rest are never asked for. */
export function firstLines(lines: Iterable<string>, limit: number): string[] {
  const first: string[] = [];
  for (const line of lines) if (first.push(line) >= limit) break;
  return first;
}
