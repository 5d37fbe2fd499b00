// Opens the connection for a route that has been checked: straight to its addresses, or through the host's own proxy.
import { once } from "node:events";
import { connect, type Socket, type TcpNetConnectOpts } from "node:net";
import { ignoreErrors } from "../../base/channel.ts";
import { MIB } from "../../base/limits.ts";
import { connectTo, detach, type Detached } from "../../os/sockets.ts";
import type { Endpoint } from "../policy/hosts.ts";
import { pinnedLookup } from "./addresses.ts";
import type { Route } from "./route.ts";
import { splice } from "./splice.ts";
import { connectToUpstream, tunnelThrough } from "./upstream.ts";

const CONNECT_MS = 30_000;

/** A tunnel carries bytes that the proxy does not read. The other use is one HTTP request. */
export type Use = "tunnel" | "request";

export interface Connection {
  socket: Socket;
  /** The socket leads to this proxy, not to the endpoint. */
  upstream?: URL;
}

/** In place of a connection: another process takes the client, and connects for it. */
export interface Handover {
  handOver: (client: Detached) => void;
}

/**
 * Checks an endpoint and connects to it, or throws. The connection ends when `client` does. `headers` are those of a
 * request in plain HTTP.
 */
export type Dial = (
  endpoint: Endpoint,
  client: Socket,
  use: Use,
  headers?: readonly string[],
) => Promise<Connection | Handover>;

export function endWith(client: Socket, socket: Socket): Socket {
  const end = (): void => void socket.destroy(new Error("the client has gone"));
  client.once("close", end);
  socket.once("close", () => client.off("close", end));
  if (client.destroyed) end();
  return ignoreErrors(socket);
}

/** Tells the client that its tunnel is open, and joins the two. */
export function joinTunnel(client: Socket, dialled: Connection | Handover, greeting: string | Buffer): void {
  if ("handOver" in dialled)
    return void client.write(greeting, () => client.destroyed || dialled.handOver(detach(client)));
  client.write(greeting);
  splice(client, dialled.socket);
}

/** For a request that has been read from its client, and must be written anew. */
export function asConnection(client: Socket, dialled: Connection | Handover): Connection {
  return "handOver" in dialled ? { socket: endWith(client, connectTo(dialled.handOver)) } : dialled;
}

function optionsFor({ host, port, addresses }: Route): TcpNetConnectOpts {
  return { host, port, lookup: pinnedLookup(addresses), autoSelectFamily: true, noDelay: true };
}

/** The socket starts paused. Once it is resumed, what arrives goes straight to `client`. */
function connectToRoute(route: Route, client: Socket): Socket {
  // Downloads are the bulk of the traffic. One large buffer, used again and again, keeps them cheap.
  const buffer = Buffer.allocUnsafeSlow(MIB);
  const isFlushed = (): boolean => client.writableLength === 0;
  const callback = (length: number): boolean => {
    client.write(buffer.subarray(0, length), () => isFlushed() && socket.resume());
    // Reading pauses while the client still holds the buffer.
    return isFlushed();
  };
  const socket = connect({ ...optionsFor(route), onread: { buffer, callback } });
  return socket.pause();
}

async function establish(socket: Socket, route: Route, upstream: URL | undefined, use: Use): Promise<Connection> {
  const timer = setTimeout(() => socket.destroy(new Error(`${route.host} did not answer`)), CONNECT_MS);
  try {
    await once(socket, "connect");
    if (!upstream || use === "request") return { socket, upstream };
    await tunnelThrough(socket, upstream, route);
    return { socket };
  } finally {
    clearTimeout(timer);
  }
}

export async function dialRoute(
  route: Route,
  upstream: URL | undefined,
  client: Socket,
  use: Use,
): Promise<Connection> {
  const socket = endWith(client, upstream ? await connectToUpstream(upstream) : connectToRoute(route, client));
  return establish(socket, route, upstream, use);
}

/** A tunnel for a caller that reads it. It ends when `client` does. */
export async function openRoute(route: Route, upstream: URL | undefined, client: Socket): Promise<Socket> {
  const socket = endWith(client, upstream ? await connectToUpstream(upstream) : connect(optionsFor(route)));
  return (await establish(socket, route, upstream, "tunnel")).socket;
}
