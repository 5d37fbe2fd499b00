import { PaddockError } from "../../../base/errors.ts";
import { toBytes } from "../../../base/bytes.ts";
import { BOM, lineNumbers, noMatch } from "../source-text.ts";
import type { Hunk } from "./model.ts";

interface SourceLine {
  text: string;
  ending: string;
}

// Models get white space wrong, so a looser comparison is tried when a stricter one finds nothing.
const COMPARISONS = [
  (text: string) => text,
  (text: string) => text.replace(/(?<![ \t])[ \t]+$/, ""),
  (text: string) => text.replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, ""),
];

function occurrences(lines: readonly string[], wanted: readonly string[], from: number): number[] {
  for (const simplify of COMPARISONS) {
    const [haystack, needle] = [lines.map(simplify), wanted.map(simplify)];
    const found: number[] = [];
    for (let at = from; at + needle.length <= haystack.length; at++)
      if (needle.every((line, index) => line === haystack[at + index])) found.push(at);
    if (found.length > 0) return found;
  }
  return [];
}

function locate(
  lines: readonly string[],
  hunk: Hunk,
  old: readonly string[],
  cursor: number,
  name: string,
  path: string,
): number {
  let from = cursor;
  let afterAnchor: number | undefined;
  for (const anchor of hunk.anchors.map(toBytes)) {
    const at = lines.findIndex((line, index) => index >= (afterAnchor ?? from) && line.includes(anchor.trim()));
    if (at === -1) throw noMatch(`The @@ line of ${name.toLowerCase()}`, path, lines, [anchor]);
    [from, afterAnchor] = [at, at + 1];
  }
  if (old.length === 0) return Math.max(cursor, Math.min(afterAnchor ?? hunk.near ?? Infinity, lines.length));
  const found = occurrences(lines, old, from);
  const { near } = hunk;
  const [first] =
    near === undefined
      ? hunk.atEnd
        ? found.slice(-1)
        : found
      : found.toSorted((a, b) => Math.abs(a - near) - Math.abs(b - near));
  if (first === undefined) throw noMatch(`The old text of ${name.toLowerCase()}`, path, lines, old);
  if (found.length === 1 || near !== undefined || hunk.atEnd || afterAnchor !== undefined || cursor > 0) return first;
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
  const texts = lines.map(({ text }) => text);
  const usualEnding = lines[0]?.ending || "\n";
  const result: SourceLine[][] = [];
  let endsBare = lines.at(-1)?.ending === "";
  let cursor = 0;
  for (const [index, hunk] of hunks.entries()) {
    const body = hunk.lines.map(({ sign, text }) => ({
      sign,
      text: toBytes(bom ? text.replace(/^\ufeff/, "") : text),
    }));
    const old = body.filter(({ sign }) => sign !== "+").map(({ text }) => text);
    const start = locate(texts, hunk, old, cursor, `Hunk ${index + 1}`, path);
    result.push(lines.slice(cursor, start));
    cursor = start;
    for (const { sign, text } of body) {
      if (sign === "+") result.push([{ text, ending: lines[Math.max(0, cursor - 1)]?.ending ?? "" }]);
      else if (sign === " ") result.push(lines.slice(cursor, ++cursor));
      else cursor++;
    }
    if (hunk.bare && cursor === lines.length) endsBare = hunk.bare.new === true;
  }
  const all = [...result, lines.slice(cursor)].flat();
  return (
    bom +
    all
      .map(({ text, ending }, index) => text + (endsBare && index === all.length - 1 ? "" : ending || usualEnding))
      .join("")
  );
}
