import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { unless } from "../base/errors.ts";

/** The loopback interface that a sandbox's programs see. */
export interface Loopback {
  /** Whether it is another than the host's. */
  readonly isPrivate: boolean;
  /** Port 0 picks a free one. */
  listen(port: number): Promise<Server>;
  connect(port: number): Promise<Socket>;
}

export function portOf(server: Server): number {
  const address = server.address();
  return typeof address === "object" && address ? address.port : 0;
}

async function dial(host: string, port: number): Promise<Socket> {
  // Paused, so that nothing is read before the socket has reached its user.
  const socket = connect({ host, port, allowHalfOpen: true }).pause();
  await once(socket, "connect");
  return socket;
}

/** The loopback of this very process. */
export const OWN_LOOPBACK: Loopback = {
  isPrivate: false,
  async listen(port) {
    const server = createServer({ allowHalfOpen: true }).listen(port, "127.0.0.1");
    await once(server, "listening");
    return server;
  },
  // A server told to listen on "localhost" may have taken either address.
  connect: (port) =>
    dial("127.0.0.1", port).catch((error: unknown) => dial("::1", port).catch(() => Promise.reject(error))),
};

/** The TCP ports that programs on the host listen on, where the system tells. */
export function listeningPorts(): number[] {
  const table = ["tcp", "tcp6"].map((name) => unless(["ENOENT"], () => readFileSync(`/proc/net/${name}`, "utf8")));
  const listeners = table.join("").matchAll(/^ *\d+: \w+:(\w{4}) \S+ 0A /gm);
  return Array.from(listeners, ([, port = ""]) => parseInt(port, 16));
}
