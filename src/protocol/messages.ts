// What crosses a session's two sockets, one line of JSON each. The tool socket has no word for an approval.
import * as z from "zod";
import { clip } from "../base/text.ts";
import { eventSchema, modeSchema } from "./events.ts";
import { GRANT_KINDS } from "./grants.ts";
import { QUERY_SCHEMAS } from "./queries.ts";
import { failureSchema, toolResultSchema } from "./results.ts";

const MAX_CLIENT_NAME_LENGTH = 60;

/** A client's name as Paddock passes it on. It is still the client's own text, and may hold any character. */
export function clientName(claimed: string | undefined): string {
  return clip(claimed?.trim() || "unnamed client", MAX_CLIENT_NAME_LENGTH);
}

export const clientSchema = z.object({ id: z.string().max(64), name: z.string().transform(clientName) });

export const toolRequestSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("call"),
    id: z.number(),
    tool: z.string(),
    input: z.record(z.string(), z.unknown()),
    client: clientSchema.optional(),
  }),
  z.object({ type: z.literal("cancel"), id: z.number() }),
  z.object({ type: z.literal("hello"), secret: z.string() }),
]);
export type ToolRequest = z.output<typeof toolRequestSchema>;

export const toolReplySchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("result"), id: z.number(), result: toolResultSchema }),
  z.object({ type: z.literal("progress"), id: z.number(), message: z.string() }),
]);
export type ToolReply = z.output<typeof toolReplySchema>;

const ORDER_SCHEMAS = [
  z.object({
    type: z.literal("answer"),
    approval_id: z.string(),
    allow: z.boolean(),
    reason: z.string().optional(),
    remember: z.boolean().optional(),
  }),
  z.object({ type: z.literal("set_mode"), mode: modeSchema }),
  z.object({
    type: z.literal("grant"),
    kind: z.enum(["write", "host", "port", "host_port", "credential"]),
    name: z.string(),
  }),
  z.object({ type: z.literal("revoke"), kinds: z.array(z.enum(GRANT_KINDS)), name: z.string() }),
  z.object({ type: z.literal("undo"), steps: z.int().min(1) }),
  // An older session would take these for the plain forms, so they have types of their own.
  z.object({ type: z.literal("undo_part"), only: z.int().min(1).optional(), paths: z.array(z.string()).optional() }),
  z.object({
    type: z.literal("diff_part"),
    stat: z.boolean().optional(),
    only: z.int().min(1).optional(),
    paths: z.array(z.string()).optional(),
  }),
  /** That one grant, where `revoke` of a path to read also takes a variable or a credential of that name. */
  z.object({ type: z.literal("revoke_grant"), kind: z.enum(GRANT_KINDS), target: z.string() }),
  z.object({ type: z.literal("stop_job"), job_id: z.string() }),
  z.object({ type: z.enum(["list_permissions", "status", "list_jobs", "list_steps", "diff", "watch_only", "end"]) }),
] as const;
/** An instruction whose reply is lines of text, if it has one. */
export type Order = z.output<(typeof ORDER_SCHEMAS)[number]>;

export const callSchema = z.discriminatedUnion("type", [...ORDER_SCHEMAS, ...QUERY_SCHEMAS]);
export type Call = z.output<typeof callSchema>;

export const instructionSchema = z.discriminatedUnion("type", [
  ...ORDER_SCHEMAS,
  // It gets one `outcome` with its id. An older session would cut the screen off, so `caught_up` must offer it first.
  z.object({ type: z.literal("call"), id: z.number(), call: callSchema }),
]);
/** Something that the person tells the session. */
export type Instruction = z.output<typeof instructionSchema>;

export const operatorRequestSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("hello"), secret: z.string(), by: z.enum(["attach", "console"]) }),
  z.object({ type: z.literal("instruction"), instruction: instructionSchema }),
]);
export type OperatorRequest = z.output<typeof operatorRequestSchema>;

export const operatorUpdateSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("event"), event: eventSchema }),
  /** The timeline so far has been sent. */
  z.object({ type: z.literal("caught_up"), takes_calls: z.boolean().optional(), watch_only: z.boolean().optional() }),
  /** `value` is the answer to a query, or the lines of an order's reply. */
  z.object({
    type: z.literal("outcome"),
    id: z.number(),
    value: z.unknown().optional(),
    error: failureSchema.optional(),
  }),
  z.object({ type: z.literal("reply"), ok: z.boolean(), lines: z.array(z.string()), diff: z.boolean().optional() }),
]);
export type OperatorUpdate = z.output<typeof operatorUpdateSchema>;

/** A screen's connection to a session, in this process or over the operator socket. */
export interface OperatorLink {
  send(instruction: Instruction): void;
  close(): void;
}
export type ConnectOperator = (receive: (update: OperatorUpdate) => void) => OperatorLink;

/** The `reason` of a call's abort signal when its front went away, as opposed to cancelling it. */
export const CALLER_GONE = "caller_gone";

/** A call that `paddock serve` makes, and no MCP client can: it is not a tool's name. */
export const READ_FOR_DOWNLOAD = "read_for_download";
export const chunkRequestSchema = z.object({ path: z.string(), offset: z.int().min(0), expires: z.string() });

/** Another such call: its client has been revoked, so its jobs and requests end. */
export const DISMISS_CLIENT = "dismiss_client";

/** Who makes a call. `name` is the client's own claim, and `id` tells apart two clients of one name. */
export interface Client {
  id: string;
  name: string;
}

export interface CallContext {
  /** Absent in calls that Paddock makes itself, and in those of an older front or hub. */
  client?: Client;
  /** The caller has the person's terminal, so a request waits for them to attach a screen elsewhere. */
  isInside?: boolean;
  signal: AbortSignal;
  progress: (message: string) => void;
}
export type CallTool = (
  tool: string,
  input: Record<string, unknown>,
  context: CallContext,
) => Promise<z.output<typeof toolResultSchema>>;
