// What a worker and its hub say to each other, over one WebSocket. Neither trusts the other's frames.
import type { WebSocket } from "ws";
import * as z from "zod";
import { parseJson } from "../../../base/json.ts";
import { MAX_REQUEST_BYTES, MIB } from "../../../base/limits.ts";
import { clientSchema, instructionSchema, operatorUpdateSchema } from "../../../protocol/messages.ts";
import { toolResultSchema } from "../../../protocol/results.ts";
import { isSessionId } from "../../../protocol/session-id.ts";
import type { Parser } from "../../../base/channel.ts";

export const MAX_FRAME_BYTES = 2 * MAX_REQUEST_BYTES;
export const CONNECT_PATH = "/remote/connect";
/** Where a session's pod says how its start goes. */
export const REPORT_PATH = "/remote/report";
/** Names the worker's process. An older worker does not send it, and never comes back as another process. */
export const RUN_HEADER = "x-paddock-run";
/** The WebSocket close code after which neither side expects the other back. */
export const FOR_GOOD = 4000;
const HEARTBEAT_MS = 15_000;
const MAX_UNSENT_BYTES = 128 * MIB;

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

export function sendFrame(socket: WebSocket | undefined, frame: object): void {
  if (!socket || socket.readyState !== socket.OPEN) return;
  if (socket.bufferedAmount > MAX_UNSENT_BYTES) socket.terminate();
  else socket.send(JSON.stringify(frame));
}

/** Reads an open socket's frames. It is cut when one is malformed, or when the peer has gone silent. */
export function readFrames<Frame>(socket: WebSocket, parser: Parser<Frame>, receive: (frame: Frame) => void): void {
  let heard = true;
  const heartbeat = setInterval(() => {
    if (heard) socket.ping();
    else socket.terminate();
    heard = false;
  }, HEARTBEAT_MS);
  socket
    .on("pong", () => (heard = true))
    .on("close", () => clearInterval(heartbeat))
    .on("error", () => socket.terminate());
  socket.on("message", (data: Buffer) => {
    const parsed = parser.safeParse(parseJson(data.toString()));
    heard = true;
    if (parsed.success) receive(parsed.data);
    else socket.terminate();
  });
}
