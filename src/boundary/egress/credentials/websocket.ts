// Joins the two ends of a WebSocket. What the host sends is cleaned a message at a time, since a token may span frames.
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { Writable } from "node:stream";
import * as ws from "ws";
import { ignoreErrors } from "../../../base/channel.ts";
import { MIB } from "../../../base/limits.ts";
import { clean, type Replacement } from "../../policy/credentials/cleaner.ts";
import { cleanHeaders } from "./reply.ts";

// The package exports its frame reader and writer, but its types leave them out.
declare module "ws" {
  export const Receiver: new (options: { isServer: boolean; maxPayload: number }) => Writable;
  export const Sender: { frame(data: Buffer, options: { fin: boolean; opcode: number; mask: boolean }): Buffer[] };
}

const OPCODE = { text: 1, binary: 2, close: 8, ping: 9, pong: 10 };
/** What a close frame with no code is reported as. */
const NO_CODE = 1005;
const MAX_MESSAGE_BYTES = 100 * MIB;

function closePayload(code: number, reason: Buffer): Buffer {
  return code === NO_CODE ? Buffer.alloc(0) : Buffer.concat([Buffer.of(code >> 8, code & 0xff), reason]);
}

export function joinWebSocket(
  client: Socket,
  host: Socket,
  reply: IncomingMessage,
  replacements: readonly Replacement[],
): void {
  const lines = cleanHeaders(reply, replacements).map(([name, value]) => `${name}: ${value}\r\n`);
  client.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join("")}\r\n`, "latin1");

  function send(opcode: number, data: Buffer): void {
    const frame = Buffer.concat(ws.Sender.frame(clean(data, replacements), { fin: true, opcode, mask: false }));
    if (!client.write(frame)) host.pause();
  }
  // No extension is offered, so a compressed frame is an error here.
  const receiver = new ws.Receiver({ isServer: false, maxPayload: MAX_MESSAGE_BYTES })
    .on("message", (data: Buffer, isBinary: boolean) => send(isBinary ? OPCODE.binary : OPCODE.text, data))
    .on("ping", (data: Buffer) => send(OPCODE.ping, data))
    .on("pong", (data: Buffer) => send(OPCODE.pong, data))
    .on("conclude", (code: number, reason: Buffer) => send(OPCODE.close, closePayload(code, reason)))
    .on("error", () => client.destroy());
  ignoreErrors(host).on("data", (chunk: Buffer) => receiver.write(chunk));
  host.on("close", () => client.destroySoon());
  client.on("drain", () => host.resume()).pipe(host);
}
