// What follows from a list of changes alone.
import { sep } from "node:path";
import { fromBytes } from "../base/bytes.ts";
import { displayPath } from "../os/paths.ts";
import type { TreeChange, TreeEntry } from "../protocol/history.ts";

export const parentOf = (path: string): string => path.slice(0, path.lastIndexOf(sep)) || sep;

export const byPath = (a: { path: string }, b: { path: string }): number => (a.path < b.path ? -1 : 1);

/** A stored path, as the agent and the person are told it. */
export const nameIn = (project: string, path: string): string =>
  displayPath(fromBytes(path), { cwd: project, home: "/" });

export function sameEntry(a: TreeEntry | undefined, b: TreeEntry | undefined): boolean {
  return a?.kind === b?.kind && a?.mode === b?.mode && a?.hash === b?.hash;
}

export function hasContent(entry: TreeEntry | undefined): entry is TreeEntry {
  return entry?.kind === "file" || entry?.kind === "link" || entry?.kind === "ref";
}

/** The net effect of several changes, one after another. */
export function fold(changes: readonly TreeChange[]): TreeChange[] {
  const net = new Map<string, TreeChange>();
  for (const change of changes) {
    const earlier = net.get(change.path);
    const movedIn = change.after && (change.movedIn ?? earlier?.movedIn);
    net.set(change.path, earlier ? { ...change, before: earlier.before, movedIn } : change);
  }
  const isChange = ({ before, after }: TreeChange): boolean =>
    !sameEntry(before, after) || before?.identity !== after?.identity;
  return [...net.values()].filter(isChange).toSorted(byPath);
}

/** An unkept file or folder under a new name. It has no stored copy, but it can be moved back. */
export interface Move {
  identity: string;
  from: string;
  to: string;
  /** It is a cache at both ends, and so no step by itself. */
  isCache: boolean;
  /** The file was changed as well, which moving it back does not mend. */
  isAltered: boolean;
  /** An earlier move brought it into the project, and nothing takes its place. */
  isAdopted: boolean;
}

export function movesIn(changes: readonly TreeChange[]): Move[] {
  const origins = new Map<string, { path: string; entry: TreeEntry; isAdopted: boolean }>();
  for (const { path, before, after } of changes) {
    if (!before?.identity || before.identity === after?.identity) continue;
    origins.set(before.identity, { path, entry: before, isAdopted: before.why === "moved" && !after });
  }
  const moves: Move[] = [];
  for (const { path, before, after } of origins.size > 0 ? changes : []) {
    const identity = after?.identity;
    const origin = identity && identity !== before?.identity ? origins.get(identity) : undefined;
    if (!identity || !origin) continue;
    const isCache = origin.entry.why === "generated" && after.why === "generated";
    const isAltered = origin.entry.hash !== after.hash;
    moves.push({ identity, from: origin.path, to: path, isCache, isAltered, isAdopted: origin.isAdopted });
    origins.delete(identity);
  }
  return moves;
}

/** A file that is too large to keep is still part of the project. Caches and ignored data are not. */
function isOfProject(entry: TreeEntry | undefined): boolean {
  return entry !== undefined && (entry.why === undefined || entry.why === "large" || entry.why === "unreadable");
}

/** The changes that make a step. Folders that only came or went with what is in them are left out. */
export function notable(changes: readonly TreeChange[]): TreeChange[] {
  const moved = new Set(movesIn(changes).flatMap(({ from, to, isCache }) => (isCache ? [] : [from, to])));
  const counted = changes.filter(
    ({ path, before, after }) => moved.has(path) || isOfProject(before) || isOfProject(after),
  );
  const parents = new Set(counted.map(({ path }) => parentOf(path)));
  const holdOthers = new Set(changes.map(({ path }) => parentOf(path)));
  return counted.filter(({ path, before, after }) => {
    const entry = before ?? after;
    if (entry?.kind !== "folder" || (before && after)) return true;
    // An ignored folder that holds nothing but unkept files is no more the project's than they are.
    return !parents.has(path) && !(entry.ignored && holdOthers.has(path));
  });
}

/** The hashes of the stored contents that some changes need. */
export function contentsIn(changes: readonly TreeChange[]): string[] {
  return changes.flatMap(({ before, after }) => [before, after].filter(hasContent).map(({ hash }) => hash));
}
