// Paths with wildcards, for `deny` and `mask`. `*` stands for any part of one name, and `**` for any number of folders. There are
// no others, so `app/[id]` is a plain name.
import { sep } from "node:path";
import { isWithin, pathKey } from "../../os/paths.ts";

export interface Glob {
  /** The real path of the folder above the first wildcard. */
  base: string;
  /** The names below it, of which the first holds a wildcard. A plain entry of `mask` has none. */
  parts: string[];
}

/** Takes time in step with the name, whatever the agent calls a file. */
function matchesName(part: string, name: string): boolean {
  const [first = "", ...rest] = pathKey(part).split("*");
  const last = rest.pop();
  if (last === undefined) return name === first;
  if (!name.startsWith(first)) return false;
  let position = first.length;
  for (const piece of rest) {
    const found = name.indexOf(piece, position);
    if (found === -1) return false;
    position = found + piece.length;
  }
  return name.slice(position).endsWith(last);
}

/** `**` may stand for no folder at all, so the part after it is in reach too. */
function withSkips({ parts }: Glob, indexes: readonly number[]): number[] {
  const all = new Set(indexes);
  for (const index of all) if (parts[index] === "**") all.add(index + 1);
  return [...all];
}

/** The indexes of the parts that could come after `path`. One past the end means that the path matches. */
function positionsAfter(glob: Glob, path: string, stopsAtMatch: boolean = true): number[] {
  if (!isWithin(path, glob.base)) return [];
  let indexes = withSkips(glob, [0]);
  for (const name of pathKey(path).slice(pathKey(glob.base).length).split(sep).filter(Boolean)) {
    if (stopsAtMatch && indexes.includes(glob.parts.length)) break;
    const next = indexes.flatMap((index) => {
      const part = glob.parts[index] ?? "";
      if (part === "**") return [index];
      return matchesName(part, name) ? [index + 1] : [];
    });
    indexes = withSkips(glob, next);
  }
  return indexes;
}

/** Whether a real path is a match, or lies below one. */
export function matchesGlob(glob: Glob, path: string): boolean {
  return positionsAfter(glob, path).includes(glob.parts.length);
}

/** Whether a real path is itself a match. */
export function matchesWhole(glob: Glob, path: string): boolean {
  return positionsAfter(glob, path, false).includes(glob.parts.length);
}

/** Whether a path that is itself a match could lie below a folder. */
export function mayHoldWholeMatches(glob: Glob, folder: string): boolean {
  return positionsAfter(glob, folder, false).some((index) => index < glob.parts.length);
}

/** Whether a match could lie below a folder. */
export function mayHoldMatches(glob: Glob, folder: string): boolean {
  return positionsAfter(glob, folder).length > 0;
}

export function formatGlob({ base, parts }: Glob): string {
  return [base === sep ? "" : base, ...parts].join(sep);
}
