// Speaks HTTP, CONNECT and SOCKS5 on one port, one request a connection. Where it may go is the dialer's business.
import { createServer, type IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { Dial } from "./dial.ts";
import { forwardRequest, forwardUpgrade, openTunnel } from "./http.ts";
import { refuseOverHttp } from "./refusal.ts";
import { serveSocks, SOCKS_VERSION } from "./socks.ts";

/** How long a client has to say where it wants to go. */
const HANDSHAKE_MS = 10_000;

/** Returns the function that serves one client. */
export function createProxy(dial: Dial): (client: Socket) => void {
  const deadlines = new Map<Socket, NodeJS.Timeout>();

  /** Returns false when the client has made its request already. */
  function endHandshake(client: Socket): boolean {
    clearTimeout(deadlines.get(client));
    return deadlines.delete(client);
  }

  function onRequest(request: IncomingMessage): void {
    const client = request.socket;
    if (!endHandshake(client)) return void client.destroy();
    forwardRequest(request, dial).catch((error: unknown) => refuseOverHttp(client, error));
  }

  function onTunnel(request: IncomingMessage, client: Socket, early: Buffer): void {
    if (!endHandshake(client)) return void client.destroy();
    const serve = request.method === "CONNECT" ? openTunnel : forwardUpgrade;
    serve(request, client, early, dial).catch((error: unknown) => refuseOverHttp(client, error));
  }

  const http = createServer({ requestTimeout: 0, requireHostHeader: false }, onRequest);
  http.on("checkContinue", onRequest).on("connect", onTunnel).on("upgrade", onTunnel);
  // Some clients end their sending as soon as the request is out.
  Object.assign(http, { httpAllowHalfOpen: true });

  return (client) => {
    const deadline = setTimeout(() => client.destroy(), HANDSHAKE_MS);
    deadlines.set(client, deadline);
    client.setNoDelay().on("close", () => endHandshake(client));
    client.once("data", (first: Buffer) => {
      client.pause().unshift(first);
      if (first[0] === SOCKS_VERSION) return void serveSocks(client, dial, () => endHandshake(client));
      http.emit("connection", client);
      client.resume();
    });
  };
}
