// WebSockets, which are the only upgrade that the server makes.
import { IncomingMessage, type Server } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import { ignoreErrors } from "../../base/channel.ts";
import { messageOf } from "../../base/errors.ts";
import { MAX_FRAME_BYTES } from "./frames.ts";

/**
 * Node hands every request with an `Upgrade` header to the `upgrade` listener, unless this property is false. Java
 * offers `h2c` with each request, and expects a server that declines to answer as usual.
 */
export class IncomingRequest extends IncomingMessage {
  get upgrade(): boolean {
    return this.method === "CONNECT" || this.headers.upgrade?.toLowerCase() === "websocket";
  }

  set upgrade(_offered: boolean) {}
}

/** `admit` gives the function that takes a WebSocket, or the status that refuses it. */
export function acceptUpgrades(
  server: Server,
  warn: (text: string) => void,
  admit: (request: IncomingMessage) => ((socket: WebSocket) => void) | string,
): WebSocketServer {
  const sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_FRAME_BYTES });
  // Node drops what arrives right behind a request that offered an upgrade, so no other may follow it.
  server.prependListener("request", (request, response) => {
    if (request.headers.upgrade !== undefined) response.setHeader("Connection", "close");
  });
  server.on("upgrade", (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    let take: ReturnType<typeof admit>;
    try {
      take = admit(request);
    } catch (error) {
      warn(messageOf(error));
      take = "500 Internal Server Error";
    }
    if (typeof take === "string")
      ignoreErrors(socket).end(`HTTP/1.1 ${take}\r\nConnection: close\r\n\r\n`, () => socket.destroy());
    else sockets.handleUpgrade(request, socket, head, (opened) => take(opened.on("error", () => opened.terminate())));
  });
  return sockets;
}
