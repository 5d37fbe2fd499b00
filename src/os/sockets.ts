// Sockets that are to be sent to another process. This one never reads them, so no byte can be lost on the way.
import { Socket } from "node:net";
import { ignoreErrors } from "../base/channel.ts";
import { openSocketPair } from "./descriptors.ts";
import { duplicate } from "./libc.ts";

export interface Detached {
  socket: Socket;
  /** What had been read already. */
  early: Buffer;
}

const unread = (fd: number): Socket => ignoreErrors(new Socket({ fd, readable: false }));

/** Takes a connection away from its socket, which is destroyed. */
export function detach(socket: Socket): Detached {
  // Node has no public way to a socket's descriptor, nor to stop its reading at once.
  const { fd } = (socket as Socket & { _handle: { fd: number } })._handle;
  const detached = { socket: unread(duplicate(fd)), early: (socket.read() as Buffer | null) ?? Buffer.alloc(0) };
  socket.destroy();
  return detached;
}

/** A new connection, whose far end is given to `handOver`. */
export function connectTo(handOver: (far: Detached) => void): Socket {
  const [near, far] = openSocketPair();
  handOver({ socket: unread(far), early: Buffer.alloc(0) });
  return new Socket({ fd: near, allowHalfOpen: true });
}
