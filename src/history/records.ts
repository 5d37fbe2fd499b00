// Turns a list of changes into a line of the journal.
import { sep } from "node:path";
import { KIB } from "../base/limits.ts";
import { firstThatFit } from "../base/json.ts";
import type { Author, Doubt, TreeChange, Unrecorded } from "../protocol/history.ts";
import { hasContent, movesIn, nameIn, notable } from "./changes.ts";
import type { Store } from "./store.ts";

export const MAX_NAMED_PATHS = 50;
export const MAX_NAMED_UNRECORDED = 12;
const MAX_NAMED_BYTES = 6 * KIB;

export interface NewRecord {
  changes: readonly TreeChange[];
  session?: string;
  author?: Author;
  doubt?: Doubt;
  isInterrupted?: boolean;
  /** What has changed inside unkept folders. */
  unrecorded?: readonly Unrecorded[];
  time?: string;
}

/** Takes from each folder in turn, so that one edited file is not buried by a build's thousands. */
export function sampleOf(names: readonly string[], limit: number): string[] {
  if (names.length <= limit) return [...names];
  const byFolder = new Map<string, string[]>();
  for (const name of names) {
    const folder = name.slice(0, Math.max(0, name.indexOf(sep)));
    const taken = byFolder.get(folder) ?? [];
    if (taken.length < limit) byFolder.set(folder, [...taken, name]);
  }
  const sample: string[] = [];
  for (let turn = 0; sample.length < limit; turn++) {
    for (const taken of byFolder.values()) sample.push(...taken.slice(turn, turn + 1));
  }
  return sample.slice(0, limit).toSorted();
}

/** The changes that an undo would have to leave. */
function unrecordedIn(project: string, changes: readonly TreeChange[]): Unrecorded[] {
  const moves = new Map(movesIn(changes).map((move) => [move.identity, move]));
  return changes.flatMap(({ path, before, after }) => {
    const entry = before ?? after;
    const move = moves.get(entry?.identity ?? "");
    if (entry?.kind !== "unkept" || (move && !(move.isAltered && move.from === path))) return [];
    const isGone = (!move && before && before.identity !== after?.identity) || undefined;
    return [{ path: nameIn(project, path), why: entry.why ?? "large", isGone }];
  });
}

/** An author's step goes on until another step comes between, so that steps have one order. */
function numberFor({ journal }: Store, author: Author): number {
  const last = journal.records.findLast(({ number }) => number !== undefined);
  return (last?.number ?? 0) + (last?.author?.id === author.id ? 0 : 1);
}

/** Call under the store's lock, once every content that the changes name is stored. */
export function appendRecord(store: Store, record: NewRecord): void {
  const { changes, session, author, doubt, isInterrupted, time = new Date().toISOString() } = record;
  const names = notable(changes).map(({ path }) => nameIn(store.project, path));
  // What matters most to a person comes first.
  const unrecorded = [...unrecordedIn(store.project, changes), ...(record.unrecorded ?? [])].toSorted(
    (a, b) => Number(a.why === "generated") - Number(b.why === "generated"),
  );
  const list = store.saveChanges(changes);
  let bytes = list.bytes;
  for (const { before } of changes) if (hasContent(before)) bytes += before.size;

  store.journal.append({
    time,
    session,
    author,
    number: author && names.length > 0 ? numberFor(store, author) : undefined,
    doubt,
    isInterrupted,
    changes: list.hash,
    bytes,
    paths: firstThatFit(sampleOf(names, MAX_NAMED_PATHS), MAX_NAMED_BYTES),
    count: names.length,
    unrecorded: firstThatFit(unrecorded.slice(0, MAX_NAMED_UNRECORDED), MAX_NAMED_BYTES),
    unrecordedCount: unrecorded.length,
  });
}
