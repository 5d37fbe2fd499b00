// What a checkpoint records. A path has one character for each of its bytes, since a name need not be UTF-8.
import * as z from "zod";

const entrySchema = z.object({
  /** An `unkept` file was too large, or unreadable: its changes are seen, but cannot be undone. */
  kind: z.enum(["file", "link", "folder", "unkept"]),
  mode: z.number(),
  size: z.number(),
  /** The SHA-256 of a file's bytes or a link's target, which names the stored copy. */
  hash: z.string().regex(/^[0-9a-f]*$/),
});
export type TreeEntry = z.output<typeof entrySchema>;

export const treeChangeSchema = z.object({
  path: z.string(),
  before: entrySchema.optional(),
  after: entrySchema.optional(),
});
export type TreeChange = z.output<typeof treeChangeSchema>;

export const snapshotSchema = z.object({ changes: z.array(treeChangeSchema), notes: z.array(z.string()) });
export type Snapshot = z.output<typeof snapshotSchema>;

export const journalRecordSchema = z.discriminatedUnion("type", [
  z.object({ version: z.literal(1), type: z.literal("start"), time: z.string() }),
  z.object({
    version: z.literal(1),
    /** `outside` is what changed while no call ran: the person's own work, which is never undone. */
    type: z.enum(["step", "outside"]),
    time: z.string(),
    label: z.string(),
    /** Something else ran meanwhile, and may have made some of the changes. */
    overlapping: z.boolean(),
    roots: z.array(z.string()),
    changes: z.array(treeChangeSchema),
  }),
]);
export type JournalRecord = z.output<typeof journalRecordSchema>;
export type Step = Extract<JournalRecord, { changes: unknown }>;

export type CheckpointRequest =
  | { operation: "track"; root: string; exclude: string[]; objects: string }
  | { operation: "snapshot" }
  | { operation: "restore"; changes: TreeChange[]; objects: string; dryRun: boolean };

export function sameEntry(a: TreeEntry | undefined, b: TreeEntry | undefined): boolean {
  return a?.kind === b?.kind && a?.mode === b?.mode && a?.hash === b?.hash;
}
