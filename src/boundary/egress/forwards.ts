// Ports that are joined across the boundary: a server of the sandbox on the host, or one of the host in the sandbox.
import type { Socket } from "node:net";
import { errnoOf, messageOf, PaddockError } from "../../base/errors.ts";
import { type Loopback, OWN_LOOPBACK } from "../../os/loopback.ts";
import { Listener } from "./listener.ts";
import { splice } from "./splice.ts";

function relayTo(connect: () => Promise<Socket>): (client: Socket) => void {
  return (client) => {
    connect().then(
      (socket) => splice(client.setNoDelay(), socket.setNoDelay()),
      () => client.destroy(),
    );
  };
}

/** The host's port is the same number where that is free. */
export async function publishPort(sandbox: () => Promise<Loopback>, port: number): Promise<Listener> {
  const server = await OWN_LOOPBACK.listen(port).catch(() => OWN_LOOPBACK.listen(0));
  const connect = async (): Promise<Socket> => (await sandbox()).connect(port);
  return new Listener(server, relayTo(connect));
}

export async function reachHostPort(sandbox: Loopback, port: number, isReserved: () => boolean): Promise<Listener> {
  const server = await sandbox.listen(port).catch((error: unknown) => {
    const inUse = errnoOf(error) === "EADDRINUSE";
    throw new PaddockError(
      "io_error",
      `Port ${port} cannot be opened inside the sandbox: ${messageOf(error)}.`,
      inUse ? "A job listens on it; stop_job ends that." : "A port below 1024 may need root.",
    );
  });
  const connect = async (): Promise<Socket> => {
    // The console may have taken the port since it was granted.
    if (isReserved()) throw new Error(`Port ${port} is Paddock's own console`);
    return OWN_LOOPBACK.connect(port);
  };
  return new Listener(server, relayTo(connect));
}
