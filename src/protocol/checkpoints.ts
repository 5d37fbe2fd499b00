// What a session asks of the checkpoint worker, which reads the project and writes its history.
import * as z from "zod";
import { fileChangeSchema } from "./events.ts";
import {
  doubtSchema,
  unrecordedSchema,
  type Author,
  type Doubt,
  type Scope,
  type Selection,
  type TrackedRoot,
} from "./history.ts";
import { changesSchema } from "./queries.ts";

/** Who in the asking session may have made what a cut finds. */
export interface Suspects {
  session?: string;
  /** The name of the session's own note of what it is running. */
  run?: string;
  /** The command that is being collected, or else the newest that runs. */
  job?: Author;
  /** The job is being collected, so it comes before another session's. */
  isCollecting?: boolean;
  doubt?: Doubt;
  /** A file tool, with exactly the paths that it wrote. */
  tool?: { author: Author; paths: string[] };
}

export interface DiffOptions {
  stat?: boolean;
  /** That step alone. */
  only?: number;
  /** Absolute paths of files or folders. */
  paths?: string[];
}

export interface DiffRequest {
  scope: Scope;
  options: DiffOptions;
  roots: TrackedRoot[];
  maxLines: number;
}

export interface UndoRequest {
  selection: Selection;
  scope: Scope;
  /** Every root that the history has tracked, with what is denied there now. */
  roots: TrackedRoot[];
  /** The roots and git folders that the worker can write. */
  writable: string[];
  /** The git folders that it will not be let to write. */
  barred: string[];
  /** No protected path is a mount point for it. */
  moves: boolean;
}

/** The first message, which has no answer. */
export interface OpenRequest {
  operation: "open";
  store: string;
  project: string;
}

export type CheckpointRequest =
  | { operation: "is_unchanged" }
  | { operation: "cut"; roots: TrackedRoot[]; suspects: Suspects; maxBytes: number }
  | { operation: "describe"; changes: string }
  | ({ operation: "diff" } & DiffRequest)
  | ({ operation: "list_changes" } & DiffRequest)
  | ({ operation: "plan_undo" } & UndoRequest)
  | { operation: "undo"; session: string | undefined };

const undoSummarySchema = z.object({
  /** An earlier undo was interrupted, and this is the rest of it. */
  isFinishing: z.boolean(),
  steps: z.array(
    z.object({
      number: z.number(),
      label: z.string(),
      client: z.string().optional(),
      session: z.string().optional(),
    }),
  ),
  stepCount: z.number(),
  doubts: z.array(doubtSchema),
  /** The first of the things that will happen. */
  actions: z.array(z.object({ verb: z.string(), what: z.string() })),
  actionCount: z.number(),
  warnings: z.array(z.string()),
});
export type UndoSummary = z.output<typeof undoSummarySchema>;

export const CHECKPOINT_REPLIES = {
  is_unchanged: z.boolean(),
  cut: z.object({
    /** What has changed in unkept folders. The journal has a folder only the first time. */
    unrecorded: z.object({ job: z.array(unrecordedSchema), tool: z.array(unrecordedSchema) }),
    notes: z.array(z.string()),
  }),
  describe: z.array(fileChangeSchema),
  diff: z.object({ lines: z.array(z.string()), isCut: z.boolean(), ending: z.array(z.string()) }),
  list_changes: changesSchema,
  plan_undo: z.union([
    /** The undo needs more than the worker can write. */
    z.object({ roots: z.array(z.string()), gitFolders: z.array(z.string()), moves: z.boolean() }),
    undoSummarySchema,
  ]),
  undo: z.object({ paths: z.number(), warnings: z.array(z.string()) }),
};
export type CheckpointReplies = {
  [Operation in CheckpointRequest["operation"]]: z.output<(typeof CHECKPOINT_REPLIES)[Operation]>;
};
