import { structuredPatch } from "diff";
import type { FileChange } from "../../protocol/events.ts";
import { MIB } from "../../base/limits.ts";
import { clip, count } from "../../base/text.ts";

const MAX_DIFFED_BYTES = 4 * MIB;
const MAX_EDIT_LENGTH = 2000;
const MAX_DIFF_LINES = 400;
const MAX_LINE_LENGTH = 400;

function linesOf(text: string): string[] {
  return text === "" ? [] : text.replace(/\n$/, "").split("\n");
}

/** An empty range is named by the line before it. */
const range = (start: number, length: number): string => `${length === 0 ? start - 1 : start},${length}`;

/** One hunk for all between the common start and end: the answer when the shortest diff is too costly to find. */
function coarseDiff(before: string, after: string): string[] {
  const [old, next] = [linesOf(before), linesOf(after)];
  let start = 0;
  while (start < old.length && old[start] === next[start]) start++;
  let end = 0;
  while (end < Math.min(old.length, next.length) - start && old.at(-1 - end) === next.at(-1 - end)) end++;
  const removed = old.slice(start, old.length - end).map((line) => `-${line}`);
  const added = next.slice(start, next.length - end).map((line) => `+${line}`);
  return [`@@ -${range(start + 1, removed.length)} +${range(start + 1, added.length)} @@`].concat(removed, added);
}

export function diffLines(before: string, after: string): string[] {
  const cheap = before.length + after.length <= MAX_DIFFED_BYTES;
  const patch = cheap
    ? structuredPatch("", "", before, after, "", "", { context: 2, maxEditLength: MAX_EDIT_LENGTH })
    : undefined;
  if (!patch) return coarseDiff(before, after);
  return patch.hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]);
}

export function describeChange(path: string, before: Buffer | undefined, after: Buffer | undefined): FileChange {
  const action = !before ? "created" : after ? "changed" : "deleted";
  const text = (bytes: Buffer | undefined): string => (!bytes || bytes.includes(0) ? "" : bytes.toString());
  const lines = diffLines(text(before), text(after));
  const countOf = (sign: string): number => lines.reduce((sum, line) => sum + Number(line.startsWith(sign)), 0);
  const diff = lines.slice(0, MAX_DIFF_LINES).map((line) => clip(line, MAX_LINE_LENGTH));
  if (lines.length > diff.length) diff.push(`\\ ${count(lines.length - diff.length, "more line")}`);
  if (before?.includes(0) || after?.includes(0)) diff.unshift("\\ binary content");
  return { path, action, added: countOf("+"), removed: countOf("-"), diff };
}
