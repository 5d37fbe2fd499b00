import { PaddockError } from "../../../base/errors.ts";
import { clip } from "../../../base/text.ts";

export interface HunkLine {
  sign: " " | "-" | "+";
  text: string;
}

/** What `@@ -old,n +new,n @@ heading` says. Its lines count from 1. */
export interface Header {
  old: number;
  new: number;
  heading: string;
}

export interface Hunk {
  /** Lines that come before it, such as the head of its function. */
  anchors: string[];
  header?: Header;
  /** The text after `@@` in a unified diff, when there are no numbers. */
  heading?: string;
  lines: HunkLine[];
  atEnd?: boolean;
  /** Which sides lack a final newline. */
  bare?: { old?: boolean; new?: boolean };
}

/** With no `from` a file is added; with no `to` it is deleted. */
export interface FilePatch {
  from: string | undefined;
  to: string | undefined;
  hunks: Hunk[];
  mode?: number;
}

export function badPatch(index: number, line: string | undefined, problem: string): PaddockError {
  return new PaddockError(
    "invalid_argument",
    `Line ${index + 1} of the patch ${problem}: ${JSON.stringify(clip(line ?? "", 120))}.`,
    "A patch is a unified diff, or runs from `*** Begin Patch` to `*** End Patch`. Nothing was changed.",
  );
}

/** The text of an `@@` line that has no numbers. */
export function textAfterAt(line: string): string {
  return line.replace(/^@@ ?/, "").trimEnd().replace(/ ?@@$/, "");
}

export function parseHeader(line: string): Header | undefined {
  const [, old, next, heading = ""] = /^@@ -(\d+)\S* \+(\d+)\S*(?: @@ ?(.*))?/s.exec(line) ?? [];
  return old === undefined ? undefined : { old: Number(old), new: Number(next), heading };
}

/** Adds a line of a hunk's body. Models leave out the space of an empty context line. */
export function addLine(hunk: Hunk, line: string): boolean {
  const sign = line === "" ? " " : line[0];
  if (sign === "\\") {
    const last = hunk.lines.at(-1)?.sign;
    hunk.bare = { old: hunk.bare?.old || last !== "+", new: hunk.bare?.new || last !== "-" };
  } else if (sign === " " || sign === "-" || sign === "+") hunk.lines.push({ sign, text: line.slice(1) });
  else return false;
  return true;
}

/** Empty lines at the end of a hunk only set it apart from what follows. */
export function isSpacing(lines: readonly string[], index: number, isHeader: (index: number) => boolean): boolean {
  let next = index;
  while (lines[next] === "" && next - index < 10) next++;
  return next > index && (next === lines.length || isHeader(next));
}
