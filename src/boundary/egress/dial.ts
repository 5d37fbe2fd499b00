// Opens the connection for a route that has been checked: straight to its addresses, or through the host's own proxy.
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { ignoreErrors } from "../../base/channel.ts";
import { MIB } from "../../base/limits.ts";
import type { Endpoint } from "../policy/hosts.ts";
import { pinnedLookup } from "./addresses.ts";
import type { Route } from "./route.ts";
import { connectToUpstream, tunnelThrough } from "./upstream.ts";

const CONNECT_MS = 30_000;

/** A tunnel carries bytes that the proxy does not read. The other use is one HTTP request. */
export type Use = "tunnel" | "request";

export interface Connection {
  socket: Socket;
  /** The socket leads to this proxy, not to the endpoint. */
  upstream?: URL;
}

/** Checks an endpoint and connects to it, or throws. The connection ends when `client` does. */
export type Dial = (endpoint: Endpoint, client: Socket, use: Use) => Promise<Connection>;

export function endWith(client: Socket, socket: Socket): Socket {
  const end = (): void => void socket.destroy(new Error("the client has gone"));
  client.once("close", end);
  if (client.destroyed) end();
  return ignoreErrors(socket);
}

/** The socket starts paused. Once it is resumed, what arrives goes straight to `client`. */
function connectToRoute({ host, port, addresses }: Route, client: Socket): Socket {
  const options = { host, port, lookup: pinnedLookup(addresses), autoSelectFamily: true, noDelay: true };
  // Downloads are the bulk of the traffic. One large buffer, used again and again, keeps them cheap.
  const buffer = Buffer.allocUnsafeSlow(MIB);
  const isFlushed = (): boolean => client.writableLength === 0;
  const callback = (length: number): boolean => {
    client.write(buffer.subarray(0, length), () => isFlushed() && socket.resume());
    // Reading pauses while the client still holds the buffer.
    return isFlushed();
  };
  const socket = connect({ ...options, onread: { buffer, callback } });
  return socket.pause();
}

export async function dialRoute(
  route: Route,
  upstream: URL | undefined,
  client: Socket,
  use: Use,
): Promise<Connection> {
  const socket = endWith(client, upstream ? await connectToUpstream(upstream) : connectToRoute(route, client));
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
