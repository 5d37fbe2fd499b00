// An undo says what it is about to do before it touches anything, so that it can always be finished.
import { rmSync } from "node:fs";
import * as z from "zod";
import { unless } from "../base/errors.ts";
import { readRecord, writeRecord } from "../base/stored.ts";
import { authorSchema, hashSchema, selectionSchema } from "../protocol/history.ts";
import type { Store } from "./store.ts";

const intentSchema = z.object({
  version: z.literal(2),
  author: authorSchema,
  selection: selectionSchema,
  /** The stored list of the changes that it makes. */
  changes: hashSchema,
  /** The newest record when it began. */
  seq: z.number(),
  /** What it had done when it was interrupted is in the journal. */
  isRecorded: z.boolean(),
});
export type Intent = z.output<typeof intentSchema>;

/** A damaged one is no loss: the same steps can be undone again, and what is already right is accepted. */
export function readIntent({ intentPath }: Store): Intent | undefined {
  return unless(["io_error", "ENOENT"], () => readRecord(intentPath, intentSchema));
}

export function writeIntent({ intentPath }: Store, intent: Intent): void {
  writeRecord(intentPath, intent);
}

export function clearIntent({ intentPath }: Store): void {
  rmSync(intentPath, { force: true });
}

/** An undo that was interrupted, unless work has gone on since. */
export function unfinishedUndo(store: Store): Intent | undefined {
  const intent = readIntent(store);
  const hasMovedOn = store.journal
    .after(intent?.seq ?? Infinity)
    .some(({ number, author }) => number !== undefined && author?.id !== intent?.author.id);
  return hasMovedOn ? undefined : intent;
}
