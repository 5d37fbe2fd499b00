// What a checkpoint records. A path has one character for each of its bytes, since a name need not be UTF-8.
import * as z from "zod";
import { MIB } from "../base/limits.ts";
import { fileChangeSchema } from "./events.ts";

/** The content of a larger file is not kept. */
export const MAX_FILE_BYTES = 16 * MIB;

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

const pageSchema = z.object({
  changes: z.array(z.object({ change: treeChangeSchema, isNotable: z.boolean() })),
  notes: z.array(z.string()),
  more: z.boolean(),
});
export type SnapshotPage = z.output<typeof pageSchema>;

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

/** What is never read, in the form that `denyingEntry` takes. These paths are ordinary text. */
export interface Denies {
  filesystem: { deny: string[] };
  denyGlobs: { base: string; parts: string[] }[];
}

export type CheckpointRequest =
  | { operation: "track"; root: string; exclude: string[]; objects: string; denies: Denies }
  | { operation: "is_unchanged" }
  | { operation: "snapshot"; denies: Denies }
  | { operation: "next_page" }
  | { operation: "restore"; changes: TreeChange[]; objects: string; dryRun: boolean }
  | { operation: "describe"; changes: TreeChange[]; objects: string }
  /** The worker cannot see the journal, so it gets the text in pieces before it is asked for a diff. */
  | { operation: "add_journal"; text: string }
  | { operation: "diff"; cwd: string; objects: string; maxLines: number };

export const CHECKPOINT_REPLIES = {
  track: pageSchema,
  is_unchanged: z.boolean(),
  snapshot: pageSchema,
  next_page: pageSchema,
  restore: z.array(treeChangeSchema),
  describe: z.array(fileChangeSchema),
  add_journal: z.undefined(),
  diff: z.array(z.string()),
};
export type CheckpointReplies = {
  [Operation in CheckpointRequest["operation"]]: z.output<(typeof CHECKPOINT_REPLIES)[Operation]>;
};

export function sameEntry(a: TreeEntry | undefined, b: TreeEntry | undefined): boolean {
  return a?.kind === b?.kind && a?.mode === b?.mode && a?.hash === b?.hash;
}
