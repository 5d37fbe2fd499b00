// The timeline. The screen, `--json` and attached screens are all views of this one stream.
import * as z from "zod";
import { failureSchema, JOB_STATUSES } from "./results.ts";

const text = z.string();
const number = z.number();

const client = z.object({ id: text, name: text }).optional();

export const modeSchema = z.enum(["ask", "yolo"]);
export type Mode = z.output<typeof modeSchema>;

/** What the person is asked. `details` holds all that will take effect. */
const questionFields = {
  kind: z.enum(["command", "grant", "gaps", "undo"]),
  title: text,
  details: z.array(z.object({ label: text, value: text })),
  warnings: z.array(text),
  /** Whose call asks. A question that a connection or Paddock itself raises has none. */
  client,
};
export type Question = z.output<z.ZodObject<typeof questionFields>>;

export const fileChangeSchema = z.object({
  path: text,
  action: z.enum(["created", "changed", "deleted"]),
  added: number,
  removed: number,
  /** Hunks of a unified diff, cut when long. */
  diff: z.array(text),
});
export type FileChange = z.output<typeof fileChangeSchema>;

const commandFields = { job_id: text, command: z.array(text), label: text, cwd: text, sandboxed: z.boolean() };

function event<Type extends string, Fields extends z.ZodRawShape>(
  type: Type,
  fields: Fields,
): z.ZodObject<{ type: z.ZodLiteral<Type>; time: z.ZodString } & Fields> {
  return z.object({ type: z.literal(type), time: text, ...fields });
}

export const eventSchema = z.discriminatedUnion("type", [
  event("session_started", { id: text, cwd: text, pid: number, profile: text, run: z.boolean().optional() }),
  event("sandbox_ready", { backend: text, gaps: z.array(text), notes: z.array(text) }),
  event("sandbox_failed", { error: failureSchema }),
  event("session_closed", {}),
  /** `client` is set on the notice of a client's first call, and `lost_request` on that of a request that a restart lost. */
  event("notice", {
    level: z.enum(["info", "warning"]),
    text,
    client,
    lost_request: text.optional(),
  }),
  event("mode_changed", { mode: modeSchema, by: text }),
  event("grant_changed", {
    action: z.enum(["granted", "revoked"]),
    kind: text,
    target: text,
    by: text,
    remembered: z.boolean().optional(),
  }),
  /** The first connection of a job to a host. */
  event("connection", { host: text, port: number, blocked: text.optional() }),
  /** A request that carried a credential's stand-in. `repeats` counts equal ones that followed within a second. */
  event("credential_used", {
    name: text,
    host: text,
    port: number,
    method: text,
    path: text,
    blocked: text.optional(),
    repeats: number.optional(),
  }),
  event("protected_path_changed", { path: text, text }),
  event("approval_requested", { approval_id: text, ...questionFields }),
  /** A request that was not put to the person, because prompts are off. */
  event("approval_skipped", { approval_id: text, ...questionFields }),
  event("approval_resolved", {
    approval_id: text,
    decision: z.enum(["allowed", "denied", "withdrawn", "expired"]),
    by: text,
    reason: text.optional(),
    remember: z.boolean().optional(),
  }),
  event("command_started", { ...commandFields, env: z.record(text, text).optional(), stdin: text.optional(), client }),
  event("command_failed", { ...commandFields, error: failureSchema }),
  event("command_output", { job_id: text, stream: z.enum(["stdout", "stderr"]), text, skipped_bytes: number }),
  event("command_finished", {
    job_id: text,
    label: text,
    status: z.enum(JOB_STATUSES),
    exit_code: number,
    duration_ms: number,
    background: z.boolean(),
    note: text.optional(),
  }),
  event("background_finished", { job_id: text, label: text, status: z.enum(JOB_STATUSES), note: text.optional() }),
  event("file_read", { path: text, first_line: number, lines: number, complete: z.boolean() }),
  event("image_read", { path: text, format: text, width: number, height: number }),
  event("directory_listed", { path: text, entries: number }),
  event("file_written", fileChangeSchema.shape),
  /** What a command, or an undo, changed. `more` counts the files that are not described. */
  event("files_changed", {
    job_id: text.optional(),
    label: text,
    files: z.array(fileChangeSchema),
    more: number,
    overlapping: z.boolean(),
    step: number.optional(),
  }),
  event("undone", { steps: number, paths: number, by: text }),
  /** With no pattern, files were listed. */
  event("searched", { path: text, pattern: text.optional(), glob: text.optional(), count: number }),
  event("input_sent", { job_id: text, label: text, text, close: z.boolean() }),
  event("browser_used", { action: text, detail: text }),
  event("download_created", { path: text, bytes: number, expires: text }),
  event("call_failed", { tool: text, error: failureSchema }),
]);

export type TimelineEvent = z.output<typeof eventSchema>;
export type EventOf<Type extends TimelineEvent["type"]> = Extract<TimelineEvent, { type: Type }>;

type Untimed<Event> = Event extends unknown ? Omit<Event, "time"> : never;
export type NewEvent = Untimed<TimelineEvent>;
