import type { Socket } from "node:net";
import { ignoreErrors } from "../../base/channel.ts";

/** How long a peer may refuse the last bytes of a connection whose other end has gone. */
const FLUSH_MS = 30_000;

function relay(from: Socket, to: Socket): void {
  from.allowHalfOpen = true;
  ignoreErrors(from).pipe(to);
  from.on("close", () => {
    if (!from.readableEnded) return void to.destroy();
    to.setTimeout(FLUSH_MS, () => to.destroy());
    to.destroySoon();
  });
  if (from.destroyed) to.destroy();
}

/** Joins two sockets until either is gone. One side may end its sending first. */
export function splice(a: Socket, b: Socket): void {
  relay(a, b);
  relay(b, a);
}
