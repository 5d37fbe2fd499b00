// Why a hunk was not applied, and how to mend it.
import { PaddockError } from "../../../base/errors.ts";
import { count } from "../../../base/text.ts";
import { lineNumbers } from "../source-text.ts";
import type { ByteHunk } from "./byte-hunk.ts";

const linesAt = (starts: readonly number[]): string =>
  starts.length === 1 ? `line ${(starts[0] ?? 0) + 1}` : lineNumbers(starts.map((start) => start + 1));

export function severalPlaces(hunk: ByteHunk, path: string, starts: readonly number[]): PaddockError {
  return new PaddockError(
    "ambiguous_match",
    `Hunk ${hunk.number} fits ${path} at ${linesAt(starts)}.`,
    hunk.stated
      ? "Add context lines that tell them apart. Line numbers decide only when every hunk of the file has the right one, and the exact text."
      : "Add context lines that tell them apart, or start the hunk with `@@ -N +N @@`, where N is its first line.",
  );
}

export function noContext(hunk: ByteHunk, path: string): PaddockError {
  const cause = hunk.stated ? "the patch's line numbers do not all agree with the file" : "nothing says where it goes";
  return new PaddockError(
    "ambiguous_match",
    `Hunk ${hunk.number} for ${path} has no context lines, and ${cause}.`,
    "Add the lines that come before and after it, each with a space in front. To append, give the file's last lines, or `*** End of File`.",
  );
}

export function weakContext(hunk: ByteHunk, path: string): PaddockError {
  return new PaddockError(
    "ambiguous_match",
    `The context of hunk ${hunk.number} for ${path} is only blank lines or punctuation, which does not say where it goes.`,
    "An empty line that is added needs its + too. Add context lines with words in them, each with a space in front.",
  );
}

export function anchorOutsideAnchor(number: number, path: string, places: readonly number[]): PaddockError {
  return new PaddockError(
    "no_match",
    `The last @@ line of hunk ${number} is not under the @@ lines before it in ${path}.`,
    `It is at ${linesAt(places)}. If that is the place, correct those lines or leave them out.`,
  );
}

export function linesLeft(path: string, left: string): PaddockError {
  const lines = left.replace(/\n$/, "").split("\n");
  return new PaddockError(
    "no_match",
    `The patch deletes ${path}, but its hunks leave ${count(lines.length, "line")} of it.`,
    "Nothing was changed. Read the file. To delete it, remove every line, or use `*** Delete File:`. To keep it, name it after `+++`.",
  );
}

export function outsideAnchor(hunk: ByteHunk, path: string, starts: readonly number[]): PaddockError {
  return new PaddockError(
    "no_match",
    `The old text of hunk ${hunk.number} is not under its @@ line in ${path}.`,
    `It is at ${linesAt(starts)}. If that is the place, correct the @@ line or leave it out.`,
  );
}

export function notAtEnd(hunk: ByteHunk, path: string, start: number): PaddockError {
  return new PaddockError(
    "no_match",
    `The old text of hunk ${hunk.number} is not at the end of ${path}.`,
    `It is at ${linesAt([start])}. If that is the place, leave out \`*** End of File\`.`,
  );
}

export function alreadyApplied(hunk: ByteHunk, path: string, newStart: number, oldStart: number): PaddockError {
  return new PaddockError(
    "ambiguous_match",
    `Hunk ${hunk.number} fits ${path} at ${linesAt([oldStart])}, but seems to be applied already at ${linesAt([newStart])}.`,
    "Read the file. If the change is still needed, give the exact lines before and after it, and its right line number.",
  );
}

export function overlap(first: ByteHunk, second: ByteHunk, path: string, start: number): PaddockError {
  return new PaddockError(
    "ambiguous_match",
    `Hunks ${first.number} and ${second.number} both change ${path} at ${linesAt([start])}.`,
    "Make them one hunk. Each hunk describes the file as it was before any of them.",
  );
}

export function unclearIndentation(hunk: ByteHunk, path: string, start: number, listing: string): PaddockError {
  return new PaddockError(
    "ambiguous_match",
    `Hunk ${hunk.number} fits ${path} at ${linesAt([start])} with other indentation, and that of its new lines is unclear.`,
    `Indent every line as the file does, after its space, - or +. The file has:\n${listing}`,
  );
}
