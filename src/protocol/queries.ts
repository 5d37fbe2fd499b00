// What a screen can ask a session, and the answers. A query changes nothing.
// A field that is added to an answer must be optional, since an older session does not give it.
import * as z from "zod";
import { eventSchema } from "./events.ts";
import { GRANT_KINDS } from "./grants.ts";

const text = z.string();
const number = z.number();
const offset = z.int().min(0);

/** A place in the audit log. A file is named by its inode, which a rotation keeps. */
const logCursorSchema = z.object({ file: text.max(32), end: offset });
export type LogCursor = z.output<typeof logCursorSchema>;

export const QUERY_SCHEMAS = [
  z.object({ type: z.literal("get_access") }),
  /** The newest steps, or those below a number. */
  z.object({ type: z.literal("get_steps"), before: offset.optional() }),
  /** What the session, or one step, changed. Lines come only for a path that is named. */
  z.object({ type: z.literal("get_changes"), step: z.int().min(1).optional(), path: text.optional() }),
  /** Part of a stream. With no offset, its end. */
  z.object({
    type: z.literal("get_output"),
    job_id: text,
    stream: z.enum(["stdout", "stderr"]),
    offset: offset.optional(),
  }),
  z.object({ type: z.literal("get_log"), before: logCursorSchema.optional() }),
] as const;
export type Query = z.output<(typeof QUERY_SCHEMAS)[number]>;
export type QueryOf<Type extends Query["type"]> = Extract<Query, { type: Type }>;

export const changesSchema = z.object({
  files: z.array(
    z.object({
      /** Absolute. A change of git's refs has none. */
      path: text.optional(),
      name: text,
      action: z.enum(["created", "changed", "deleted"]).optional(),
      added: number,
      removed: number,
      notes: z.array(text),
      lines: z.array(text),
      /** How many lines its diff has, whether or not they are given. */
      line_count: number,
      /** Programs outside the sandbox run or trust it. */
      is_flagged: z.boolean().optional(),
    }),
  ),
  /** More paths changed than are given. */
  is_cut: z.boolean(),
  notes: z.array(text),
});

export const ANSWER_SCHEMAS = {
  get_access: z.object({
    limits: text,
    writable: z.array(text),
    /** The hosts that the configuration allows, unless the whole network is open. */
    hosts: z.array(text).optional(),
    grants: z.array(
      z.object({
        kind: z.enum(GRANT_KINDS),
        target: text,
        warnings: z.array(text).optional(),
        remembered: z.boolean().optional(),
      }),
    ),
    credentials: z.array(z.object({ name: text, hosts: z.array(text), granted: z.boolean() })),
  }),
  get_steps: z.object({
    /** Newest first. */
    steps: z.array(
      z.object({ number, time: text, client: text.optional(), label: text, files: text, marks: z.array(text) }),
    ),
    older: number,
    notes: z.array(text),
  }),
  get_changes: changesSchema.extend({
    /** For a named path, the undo that took back the step's change of it. With no step, its newest change. */
    undone_by: number.optional(),
  }),
  /** `start` lies past the offset that was asked for where the bytes between were not kept. */
  get_output: z.object({ text, start: offset, end: offset, length: offset }),
  /** Oldest first. `before` leads to earlier events, if there are any. */
  get_log: z.object({ events: z.array(eventSchema), before: logCursorSchema.optional() }),
};
export type Answer<Type extends Query["type"]> = z.output<(typeof ANSWER_SCHEMAS)[Type]>;

export function isQuery(message: { type: string }): message is Query {
  return Object.hasOwn(ANSWER_SCHEMAS, message.type);
}
