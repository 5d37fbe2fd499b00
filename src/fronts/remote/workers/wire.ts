// What a worker and its hub say to each other, over one WebSocket. Neither trusts the other's frames.
import * as z from "zod";
import { clientSchema, instructionSchema, operatorUpdateSchema } from "../../../protocol/messages.ts";
import { toolResultSchema } from "../../../protocol/results.ts";
import { isSessionId } from "../../../protocol/session-id.ts";

export const CONNECT_PATH = "/remote/connect";
/** Where a session's pod says how its start goes. */
export const REPORT_PATH = "/remote/report";
/** Names the worker's process. An older worker does not send it, and never comes back as another process. */
export const RUN_HEADER = "x-paddock-run";
/** The WebSocket close code after which neither side expects the other back. */
export const FOR_GOOD = 4000;

const id = z.string().max(64);

export const offerSchema = z.object({
  id: z.string().refine(isSessionId),
  machine: z.string().max(255),
  cwd: z.string().max(4096),
  browser: z.boolean(),
});
export type Offer = z.output<typeof offerSchema>;

export const toWorkerSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("call"),
    id,
    tool: z.string(),
    input: z.record(z.string(), z.unknown()),
    client: clientSchema.optional(),
  }),
  z.object({ type: z.enum(["cancel", "received", "close_screen"]), id }),
  z.object({ type: z.literal("open_screen"), id, brief: z.boolean().optional() }),
  z.object({ type: z.literal("instruction"), id, instruction: instructionSchema }),
]);
export type ToWorker = z.output<typeof toWorkerSchema>;

export const toHubSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("result"), id, result: toolResultSchema }),
  z.object({ type: z.literal("progress"), id, message: z.string() }),
  z.object({ type: z.literal("update"), id, update: operatorUpdateSchema }),
]);
export type ToHub = z.output<typeof toHubSchema>;
