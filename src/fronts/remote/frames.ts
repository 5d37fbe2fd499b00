// JSON frames over a WebSocket, for joined machines and for the console's pages.
import type { WebSocket } from "ws";
import type { Parser } from "../../base/channel.ts";
import { parseJson } from "../../base/json.ts";
import { MAX_REQUEST_BYTES, MIB } from "../../base/limits.ts";

export const MAX_FRAME_BYTES = 2 * MAX_REQUEST_BYTES;
const HEARTBEAT_MS = 15_000;
const MAX_UNSENT_BYTES = 128 * MIB;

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
