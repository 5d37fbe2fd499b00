import { PaddockError } from "../../../base/errors.ts";
import { toBytes } from "../../../base/bytes.ts";
import { BOM, lineNumbers, noMatch } from "../source-text.ts";
import { LineIndex } from "./line-index.ts";
import type { Hunk } from "./model.ts";

interface SourceLine {
  text: string;
  ending: string;
}

function findAnchor(lines: readonly string[], anchor: string, from: number): number | undefined {
  for (let at = from; at < lines.length; at++) if (lines[at]?.includes(anchor)) return at;
  return undefined;
}

function locate(
  index: LineIndex,
  hunk: Hunk,
  old: readonly string[],
  cursor: number,
  name: string,
  path: string,
): number {
  const { lines } = index;
  let from = cursor;
  let afterAnchor: number | undefined;
  for (const anchor of hunk.anchors.map(toBytes)) {
    const at = findAnchor(lines, anchor.trim(), afterAnchor ?? from);
    if (at === undefined) throw noMatch(`The @@ line of ${name.toLowerCase()}`, path, lines, [anchor]);
    [from, afterAnchor] = [at, at + 1];
  }
  if (old.length === 0) return Math.max(cursor, Math.min(afterAnchor ?? hunk.near ?? Infinity, lines.length));

  const fits = index.fits(old, from, hunk.near ?? (hunk.atEnd ? lines.length : from));
  const first = fits.next();
  if (first.done) throw noMatch(`The old text of ${name.toLowerCase()}`, path, lines, old);
  if (hunk.near !== undefined || hunk.atEnd || afterAnchor !== undefined || cursor > 0) return first.value;
  const found = [first.value, ...fits];
  if (found.length === 1) return first.value;
  throw new PaddockError(
    "ambiguous_match",
    `${name} fits ${path} at ${lineNumbers(found.map((at) => at + 1))}.`,
    "More context lines, or `@@` with a line that comes before it, tell them apart.",
  );
}

/** `source` and the result have one character for each byte. Lines that stay keep their own bytes and endings. */
export function applyHunks(source: string, hunks: readonly Hunk[], path: string): string {
  const bom = source.startsWith(BOM) ? BOM : "";
  const lines = (source.slice(bom.length).match(/[^\n]*\n|[^\n]+/g) ?? []).map((line): SourceLine => {
    const ending = line.endsWith("\r\n") ? "\r\n" : line.endsWith("\n") ? "\n" : "";
    return { text: line.slice(0, line.length - ending.length), ending };
  });
  const bytesOf = (text: string): string => toBytes(bom ? text.replace(/^\ufeff/, "") : text);
  const oldLines = hunks.map((hunk) => hunk.lines.filter(({ sign }) => sign !== "+").map(({ text }) => bytesOf(text)));
  const texts = lines.map(({ text }) => text);
  const lineIndex = new LineIndex(texts, oldLines.flat());
  const usualEnding = lines[0]?.ending || "\n";
  const result: SourceLine[] = [];
  let endsBare = lines.at(-1)?.ending === "";
  let cursor = 0;
  function keepUpTo(end: number): void {
    for (const line of lines.slice(cursor, end)) result.push(line);
    cursor = end;
  }
  for (const [index, hunk] of hunks.entries()) {
    keepUpTo(locate(lineIndex, hunk, oldLines[index] ?? [], cursor, `Hunk ${index + 1}`, path));
    for (const { sign, text } of hunk.lines) {
      if (sign === "+") result.push({ text: bytesOf(text), ending: lines[Math.max(0, cursor - 1)]?.ending ?? "" });
      else if (sign === " ") keepUpTo(cursor + 1);
      else cursor++;
    }
    if (hunk.bare && cursor === lines.length) endsBare = hunk.bare.new === true;
  }
  keepUpTo(lines.length);
  return (
    bom +
    result
      .map(({ text, ending }, index) => text + (endsBare && index === result.length - 1 ? "" : ending || usualEnding))
      .join("")
  );
}
