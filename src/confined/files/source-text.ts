// A file's bytes as a string with one character for each byte, so that an edit can keep those that are not UTF-8.
import { isUtf8 } from "node:buffer";
import { distance } from "fastest-levenshtein";
import { fromBytes } from "../../base/bytes.ts";
import { PaddockError } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { NAME_THE_ENCODING } from "./not-text.ts";

export const BOM = "\xef\xbb\xbf";
const MAX_COMPARED_LINES = 50_000;

/** New text would be UTF-8, and must not end up among another encoding's. */
export function checkEncoding(before: Buffer, added: string, path: string): void {
  if (!/[\x80-\xff]/.test(added) || isUtf8(before)) return;
  throw new PaddockError("not_text", `${path} is not UTF-8, so only ASCII can be put into it.`, NAME_THE_ENCODING);
}

export function lineNumbers(numbers: readonly number[]): string {
  return `lines ${numbers.slice(0, 20).join(", ")}${numbers.length > 20 ? ` and ${numbers.length - 20} more` : ""}`;
}

/** The error for text that is not there, with the lines that come nearest. */
export function noMatch(what: string, path: string, lines: readonly string[], wanted: readonly string[]): PaddockError {
  const key = (line: string | undefined): string => line?.trim().slice(0, 120) ?? "";
  const sample = wanted.slice(0, 8).map(key);
  const costAt = (start: number): number =>
    sample.reduce((sum, line, index) => sum + distance(line, key(lines[start + index])), 0);
  let [best, lowest] = [0, Infinity];
  for (let start = 0; start < Math.min(lines.length, MAX_COMPARED_LINES); start++) {
    const cost = costAt(start);
    if (cost < lowest) [best, lowest] = [start, cost];
  }
  const shown = lines.slice(best, best + Math.min(Math.max(wanted.length, 1), 15));
  const listing = shown.map((line, index) => `${best + index + 1}: ${clip(fromBytes(line), 200)}`).join("\n");
  return new PaddockError(
    "no_match",
    `${what} is not in ${path}.`,
    listing ? `The nearest lines are:\n${listing}` : "The file is empty.",
  );
}
