import { connect, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { MIB } from "../../base/limits.ts";
import { ignoreErrors } from "../../base/channel.ts";
import { pinnedLookup } from "./addresses.ts";
import type { Route } from "./route.ts";

/** Joins two streams until either is gone. One side may end its sending first. */
export function splice(a: Duplex, b: Duplex): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    from.allowHalfOpen = true;
    ignoreErrors(from).pipe(to);
    from.on("close", () => (from.readableEnded ? to.end(() => to.destroy()) : to.destroy()));
    if (from.destroyed) to.destroy();
  }
}

/** Connects to the checked addresses. What arrives once the socket is resumed goes straight to `client`. */
export function dialRoute({ host, port, addresses }: Route, client: Duplex): Socket {
  const lookup = pinnedLookup(addresses);
  const callback = (length: number, filled: Uint8Array): boolean => {
    client.write(filled.subarray(0, length), () => client.writableLength === 0 && socket.resume());
    // Reading pauses while the client still holds the buffer.
    return client.writableLength === 0;
  };
  // Downloads are the bulk of the traffic. One large buffer, used again and again, keeps them cheap.
  const buffer = Buffer.allocUnsafeSlow(MIB);
  const socket = connect({ host, port, lookup, autoSelectFamily: true, noDelay: true, onread: { buffer, callback } });
  return socket.pause();
}
