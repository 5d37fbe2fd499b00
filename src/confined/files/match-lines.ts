// Reads ripgrep's lines of matches and context.
import { fromBytes } from "../../base/bytes.ts";
import { MIB } from "../../base/limits.ts";
import { splitLines } from "../../base/lines.ts";
import { trimPartialEnd, trimPartialStart } from "../../base/utf8.ts";

const MAX_LINE_BYTES = 64 * MIB;
const MAX_SHOWN_BYTES = 500;
const BYTES_BEFORE_MATCH = 150;

export const MATCH_LINE_ARGS = [
  "--line-number",
  "--column",
  "--with-filename",
  "--no-heading",
  "--no-context-separator",
];

export interface MatchLine {
  reported: string;
  number: number;
  isMatch: boolean;
  text: string;
}

/** The part of a long line that holds its first match. `line` has one character for each byte. */
function excerpt(line: string, column: number): string {
  if (line.length <= MAX_SHOWN_BYTES) return fromBytes(line);
  // Each line of a match over several lines has the column of the first one.
  const isFarIn = column > MAX_SHOWN_BYTES - BYTES_BEFORE_MATCH && column <= line.length;
  const start = isFarIn ? column - BYTES_BEFORE_MATCH : 0;
  const end = start + MAX_SHOWN_BYTES;
  const part = trimPartialEnd(trimPartialStart(Buffer.from(line.slice(start, end), "latin1"))).toString();
  const before = start > 0 ? `[${start} bytes cut] ` : "";
  const after = end < line.length ? ` [${line.length - end} bytes cut]` : "";
  return before + part + after;
}

/** Returns the function to feed. */
export function readMatchLines(take: (line: MatchLine) => void): (chunk: Buffer) => void {
  // A file's name may hold a line break, and ends only at a NUL.
  let nameSoFar = "";
  function parse(output: string, show: (text: string, column: number) => string): void {
    const record = /^\.[/\\]/.test(output) ? output : nameSoFar + output;
    const fields = /^([^\0]*)\0(\d+)(?::(\d+):|-)/.exec(record);
    nameSoFar = fields ? "" : `${record}\n`;
    if (!fields) return;
    const [head, name = "", number, column] = fields;
    const text = show(record.slice(head.length).replace(/\r$/, ""), Number(column ?? 0));
    take({ reported: fromBytes(name), number: Number(number), isMatch: column !== undefined, text });
  }
  const feed = splitLines(MAX_LINE_BYTES, {
    line: (output) => parse(output, excerpt),
    overflow: (start) => parse(start, (_, column) => `[A line too long to show${column ? `, at byte ${column}` : ""}]`),
  });
  // Columns count bytes, so each byte has to stay one character, also in a file that is not UTF-8.
  return (chunk) => feed(Buffer.from(chunk.toString("latin1")));
}
