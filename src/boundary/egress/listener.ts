// A listening socket with a limited number of connections.
//
// TCP cannot tell a client that has gone from one that has only ended its sending and still waits for the answer. Such a
// connection ends when nothing has moved on it for a while, or sooner when its slot is needed. The same need can end a
// connection that is not being read, as when its host is stuck: that client's end would be hidden behind its own data.
import type { Server, Socket } from "node:net";
import { ignoreErrors } from "../../base/channel.ts";
import { portOf } from "../../os/loopback.ts";

export interface ListenerLimits {
  connections: number;
  /** How long a client that has ended its sending waits for the next byte. */
  halfClosedMs: number;
}

const LIMITS: ListenerLimits = { connections: 512, halfClosedMs: 30_000 };
const SWEEPS_PER_WAIT = 10;

interface Progress {
  bytes: number;
  /** When `bytes` was last seen to change. */
  at: number;
}

/** Its open connections end with it. */
export class Listener {
  readonly port: number;
  readonly #server: Server;
  readonly #limits: ListenerLimits;
  readonly #clients = new Map<Socket, Progress>();
  #sweeper: NodeJS.Timeout | undefined;

  constructor(server: Server, serve: (client: Socket) => void, limits: ListenerLimits = LIMITS) {
    this.port = portOf(server);
    this.#server = server;
    this.#limits = limits;
    // A failed accept, as when descriptors run out, concerns that one client.
    server.on("error", () => {});
    server.on("connection", (client) => {
      if (this.#admit(ignoreErrors(client))) serve(client);
      else client.destroy();
    });
  }

  #admit(client: Socket): boolean {
    if (this.#clients.size >= this.#limits.connections && !this.#evictOne()) return false;
    client.allowHalfOpen = true;
    client.on("close", () => this.#remove(client));
    this.#clients.set(client, { bytes: 0, at: performance.now() });
    this.#sweeper ??= setInterval(() => this.#sweep(), this.#limits.halfClosedMs / SWEEPS_PER_WAIT).unref();
    return true;
  }

  #remove(client: Socket): void {
    client.destroy();
    this.#clients.delete(client);
    if (this.#clients.size > 0) return;
    clearInterval(this.#sweeper);
    this.#sweeper = undefined;
  }

  /** The clients, with how long nothing has moved for each, the longest first. */
  #bySilence(): { client: Socket; silentMs: number }[] {
    const now = performance.now();
    const all = Array.from(this.#clients, ([client, progress]) => {
      const bytes = client.bytesRead + client.bytesWritten;
      if (bytes !== progress.bytes) Object.assign(progress, { bytes, at: now });
      return { client, silentMs: now - progress.at };
    });
    return all.toSorted((a, b) => b.silentMs - a.silentMs);
  }

  #sweep(): void {
    for (const { client, silentMs } of this.#bySilence()) {
      if (client.readableEnded && silentMs >= this.#limits.halfClosedMs) this.#remove(client);
    }
  }

  /** A client that is known to be there keeps its slot, however idle it is. */
  #evictOne(): boolean {
    const clients = this.#bySilence().map(({ client }) => client);
    const abandoned = clients.find((client) => client.readableEnded) ?? clients.find((client) => client.isPaused());
    if (abandoned) this.#remove(abandoned);
    return abandoned !== undefined;
  }

  close(): void {
    this.#server.close();
    for (const client of this.#clients.keys()) this.#remove(client);
  }
}
