import { PaddockError } from "../../../base/errors.ts";
import { clip } from "../../../base/text.ts";

export interface Hunk {
  /** Lines that come before it, such as the head of its function. */
  anchors: string[];
  /** The index of its first old line, as its header claims. */
  near?: number;
  lines: { sign: " " | "-" | "+"; text: string }[];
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
