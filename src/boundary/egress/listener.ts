import type { Server, Socket } from "node:net";
import { ignoreErrors } from "../../base/channel.ts";
import { portOf } from "../../os/loopback.ts";

const MAX_CONNECTIONS = 512;

/** A listening socket and its open connections, which end with it. */
export class Listener {
  readonly port: number;
  readonly #server: Server;
  readonly #clients = new Set<Socket>();

  constructor(server: Server, serve: (client: Socket) => void) {
    this.port = portOf(server);
    this.#server = server;
    server.maxConnections = MAX_CONNECTIONS;
    // A failed accept, as when descriptors run out, concerns that one client.
    server.on("error", () => {});
    server.on("connection", (client) => {
      client.allowHalfOpen = true;
      this.#clients.add(ignoreErrors(client).on("close", () => this.#clients.delete(client)));
      serve(client);
    });
  }

  close(): void {
    this.#server.close();
    for (const client of this.#clients) client.destroy();
  }
}
