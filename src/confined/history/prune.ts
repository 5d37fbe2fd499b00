// The oldest steps make room. Records are dropped before the contents that only they name, so a crash in between
// leaves only files that the next pruning removes.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { count } from "../../base/text.ts";
import { contentsIn } from "../../history/changes.ts";
import { readIntent } from "../../history/intent.ts";
import { stepsOf } from "../../history/steps.ts";
import type { Store } from "../../history/store.ts";
import type { JournalRecord } from "../../protocol/history.ts";
import { Refs, REFS_INDEX } from "./refs.ts";
import { Tree } from "./tree.ts";

const MAX_RECORDS = 5000;
// Pruning reads the whole history, so it makes room for a while.
const SHARE_LEFT = 3 / 4;
// One large deletion must not be pushed out by the next edit, so these steps may take twice the limit.
const RECENT_STEPS = 20;

const bytesOf = (records: readonly JournalRecord[]): number => records.reduce((sum, { bytes }) => sum + bytes, 0);

/** The newest records that are to stay. A step goes whole, and the newest never goes. */
function survivors(records: readonly JournalRecord[], maxBytes: number): readonly JournalRecord[] {
  let bytes = bytesOf(records);
  if (bytes <= maxBytes && records.length <= MAX_RECORDS) return records;
  const steps = stepsOf(records);
  const startOf = (back: number): number => (steps.at(-back) ?? steps[0])?.records[0]?.seq ?? Infinity;
  let first = 0;
  const endOf = new Map(steps.map(({ number, records: parts }) => [number, parts.at(-1)?.seq ?? 0]));
  let endOfDropped = 0;
  for (const record of records.slice(0, -1)) {
    const isOverCount = records.length - first > MAX_RECORDS * SHARE_LEFT;
    const limit = record.seq >= startOf(RECENT_STEPS) ? 2 * maxBytes : maxBytes * SHARE_LEFT;
    const isDue = record.seq < startOf(1) && (isOverCount || bytes > limit);
    if (!isDue && record.seq > endOfDropped) break;
    endOfDropped = Math.max(endOfDropped, endOf.get(record.number ?? 0) ?? 0);
    bytes -= record.bytes;
    first++;
  }
  return records.slice(first);
}

/** Saves every index as of now, so that none needs a dropped record. Returns the contents that they name. */
function updateIndexes(store: Store): Set<string> {
  const refs = new Refs(store);
  refs.save();
  const needed = new Set(refs.hashes());
  for (const name of readdirSync(store.indexFolder).filter((found) => found !== REFS_INDEX)) {
    const index = Tree.loadNamed(store, name);
    if (index?.value.indexName === name) {
      index.value.save(store);
      index.value.forEach(({ entry }) => needed.add(entry.hash));
    } else {
      // It is damaged, or a draft that a crash left behind.
      rmSync(join(store.indexFolder, name), { force: true });
    }
  }
  return needed;
}

/** Call under the store's lock. `isForced` removes unneeded contents even if no record goes. Returns what to tell. */
export function makeRoom(store: Store, maxBytes: number, isForced: boolean): string[] {
  const { records } = store.journal;
  const kept = survivors(records, maxBytes);
  if (kept.length === records.length && !isForced) return [];

  const needed = updateIndexes(store);
  const intent = readIntent(store);
  for (const { changes } of intent ? [...kept, intent] : kept) {
    needed.add(changes);
    for (const hash of contentsIn(store.loadChanges(changes) ?? [])) needed.add(hash);
  }
  const dropped = stepsOf(records).length - stepsOf(kept).length;
  store.journal.rewrite(kept);
  store.objects.removeAllBut(needed);
  return dropped > 0 ? [`The history is full, so it dropped its oldest ${count(dropped, "step")}.`] : [];
}
