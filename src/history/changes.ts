// What follows from recorded changes alone. The session and the checkpoint worker must agree on it.
import { fromBytes } from "../base/bytes.ts";
import { PaddockError } from "../base/errors.ts";
import { type JournalRecord, sameEntry, type Step, type TreeChange } from "../protocol/checkpoints.ts";

/** The net effect of several changes, one after another. */
export function fold(changes: readonly TreeChange[]): TreeChange[] {
  const net = new Map<string, TreeChange>();
  for (const change of changes) net.set(change.path, { ...change, before: (net.get(change.path) ?? change).before });
  return [...net.values()]
    .filter(({ before, after }) => !sameEntry(before, after))
    .toSorted((a, b) => (a.path < b.path ? -1 : 1));
}

/** Leaves out the folders that only came or went with the files in them. */
export function notable(changes: readonly TreeChange[]): TreeChange[] {
  const parents = new Set(changes.map(({ path }) => path.replace(/[\\/][^\\/]*$/, "")));
  return changes.filter(
    ({ path, before, after }) => !(parents.has(path) && (before ?? after)?.kind === "folder" && !(before && after)),
  );
}

/** An id can be used again: these are the records of its last run that had any. */
export function lastRun(journal: readonly JournalRecord[]): Step[] {
  const start = journal.findLastIndex(({ type }) => type === "start");
  return journal.slice(start + 1).filter((record) => record.type !== "start");
}

export function conflict(paths: readonly string[]): PaddockError {
  const more = paths.length > 5 ? ` and ${paths.length - 5} more` : "";
  return new PaddockError(
    "io_error",
    `Nothing was undone: ${paths.slice(0, 5).map(fromBytes).join(", ")}${more} changed meanwhile.`,
    "Undo never overwrites later work.",
  );
}
