// What a project's history stores. docs/architecture.md describes the files.
import * as z from "zod";
import { MIB } from "../base/limits.ts";

/** The content of a larger file is not kept. */
export const MAX_FILE_BYTES = 16 * MIB;

/** Why the content of a path is not kept. */
export const UNKEPT_REASONS = {
  large: "too large",
  unreadable: "unreadable",
  special: "a FIFO, socket or device",
  ignored: "ignored by git, and large",
  dependencies: "dependencies",
  generated: "a cache or build output",
  repository: "a repository's own data",
  moved: "moved from a place that is not kept",
  limit: "past the history's limits",
} as const;
export type UnkeptReason = keyof typeof UNKEPT_REASONS;

export interface TreeEntry {
  /** A `ref` is a branch, HEAD or the staged files of a repository. An `unkept` entry may be a whole folder. */
  kind: "file" | "link" | "folder" | "ref" | "unkept";
  mode: number;
  size: number;
  /** The SHA-256 of the content, which names the stored copy. For what is unkept, it only tells versions apart. */
  hash: string;
  /** git ignores it. */
  ignored?: true;
  /** It is a `.env`, or began as a copy of one. */
  holdsValues?: true;
  /** Of what is unkept. */
  why?: UnkeptReason;
  /** Of what is unkept. It stays the same when the entry is moved. */
  identity?: string;
  /** Of what is unkept. */
  isFolder?: true;
  /** Of a ref: the git folder that holds it. */
  gitFolder?: string;
}

export interface TreeChange {
  /** It has one character for each byte, since a name need not be UTF-8. */
  path: string;
  before?: TreeEntry;
  after?: TreeEntry;
  /** The file is older than the step, and came from a place that is not kept. */
  movedIn?: true;
}

export const hashSchema = z.string().regex(/^[0-9a-f]{64}$/);

/** A change that undo cannot take back. */
export const unrecordedSchema = z.object({
  path: z.string(),
  why: z.enum(Object.keys(UNKEPT_REASONS) as [UnkeptReason]),
  isGone: z.boolean().optional(),
});
export type Unrecorded = z.output<typeof unrecordedSchema>;

/** What changes are put down to: a command, a file tool or an undo. */
export const authorSchema = z.object({
  id: z.string(),
  label: z.string(),
  session: z.string().optional(),
  /** None for an undo, which is the person's. */
  client: z.string().optional(),
  /** When it began, as `Date.now` gives it. */
  since: z.number(),
  /** It runs outside the sandbox, or may write a repository's data. */
  mayWriteGit: z.boolean().optional(),
  /** The steps that it takes back. */
  undoes: z.array(z.number()).optional(),
  /** It takes back only some of their paths. */
  isByPath: z.boolean().optional(),
});
export type Author = z.output<typeof authorSchema>;

/** Why some of a step's changes may not be its author's. */
export const doubtSchema = z.enum(["meanwhile", "late"]);
export type Doubt = z.output<typeof doubtSchema>;

/** One line of the journal. A step that went on for a while is several records with one number. */
export const recordSchema = z.object({
  version: z.literal(2),
  /** About the time at which it was added, as `Date.now` gives it. It grows with each record. */
  seq: z.number(),
  time: z.string(),
  /** The session that the change belongs to. None for what changed between sessions. */
  session: z.string().optional(),
  /** None for the person's own edits, which are never undone. */
  author: authorSchema.optional(),
  /** None for what is no step: the person's edits, and changes to nothing but unkept paths. */
  number: z.number().optional(),
  doubt: doubtSchema.optional(),
  /** It is what an undo had done when it was interrupted. */
  isInterrupted: z.boolean().optional(),
  /** The stored list of its changes. */
  changes: hashSchema,
  /** About how much is freed when it is dropped. */
  bytes: z.number(),
  /** Some of the changed paths, as the agent is told them, and how many there are. */
  paths: z.array(z.string()),
  count: z.number(),
  unrecorded: z.array(unrecordedSchema),
  unrecordedCount: z.number(),
});
export type JournalRecord = z.output<typeof recordSchema>;

const globsSchema = z.array(z.object({ base: z.string(), parts: z.array(z.string()) }));

/** What is never read, in the form that `denyingEntry` takes. These paths are ordinary text. */
const deniesSchema = z.object({
  filesystem: z.object({ deny: z.array(z.string()) }),
  denyGlobs: globsSchema,
  /** These cover the files that they match, and no folder. */
  masks: globsSchema.optional(),
});

export const trackedRootSchema = z.object({ path: z.string(), denies: deniesSchema });
export type TrackedRoot = z.output<typeof trackedRootSchema>;

/** What the person asks to take back. */
export const selectionSchema = z.object({
  /** The last so many steps. It counts only when neither of the others is given. */
  steps: z.int().min(1),
  only: z.int().min(1).optional(),
  /** Absolute paths of files or folders. */
  paths: z.array(z.string()).optional(),
});
export type Selection = z.output<typeof selectionSchema>;

/** Whose records are meant. With no session, all of them. */
export interface Scope {
  session?: string;
  /** Any step that began before this time counts too. */
  before?: number;
  /** So does all that any session recorded after this time. */
  after?: number;
}
