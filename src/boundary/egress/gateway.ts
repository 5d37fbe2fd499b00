// A sandbox's way out: the proxy, and the connections that are open through it.
import { once } from "node:events";
import type { Socket } from "node:net";
import { networkInterfaces } from "node:os";
import type { Duplex } from "node:stream";
import type { Variables } from "../policy/environment.ts";
import { type Endpoint, type HostRules, isAddress } from "../policy/hosts.ts";
import { ignoreErrors } from "../../base/channel.ts";
import { isConsolePort } from "../launch/console-ports.ts";
import type { Locations } from "../../os/locations.ts";
import type { Loopback } from "../../os/loopback.ts";
import { isLoopbackHost, isPublicAddress, resolveName } from "./addresses.ts";
import { Listener } from "./listener.ts";
import { createProxy, type Dialed } from "./proxy.ts";
import { findRoute, isStillAllowed, Refusal, type Route, type Router } from "./route.ts";
import { dialRoute } from "./splice.ts";
import { dialUpstream, tunnelThrough, upstreamFor } from "./upstream.ts";
import { proxyVariables } from "./variables.ts";

const CONNECT_MS = 30_000;
const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "::1"];

export interface GatewayOptions extends Pick<Router, "rules" | "ask"> {
  inherited: Variables;
  locations: Locations;
  onRefused: (endpoint: Endpoint, refusal: Refusal) => void;
  onConnected?: (endpoint: Endpoint) => void;
}

function mayBeThisMachine(address: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  return !isPublicAddress(address) || own.some((entry) => entry.address === address);
}

export class Gateway {
  readonly #options: GatewayOptions;
  readonly #router: Router;
  readonly #open = new Map<Duplex, Route>();
  #loopback: Loopback | undefined;
  #listener: Listener | undefined;

  constructor(options: GatewayOptions) {
    this.#options = options;
    this.#router = {
      ...options,
      resolve: resolveName,
      isReserved: ({ host, port }) => isConsolePort(options.locations, port) && mayBeThisMachine(host),
    };
  }

  ports(): number[] {
    return this.#listener ? [this.#listener.port] : [];
  }

  async open(loopback: Loopback): Promise<void> {
    this.close();
    this.#loopback = loopback;
    this.#listener = new Listener(
      await loopback.listen(0),
      createProxy((...request) => this.#dial(...request)),
    );
  }

  variables(): Record<string, string> {
    if (!this.#listener) return {};
    // Who allows a loopback address means the host's, which only the proxy can reach.
    const meansHost = this.#options.rules().allow.some((rule) => /^(127\.0\.0\.1|\[?::1\]?)(:|$)/.test(rule));
    const direct = LOOPBACK_NAMES.filter((name) => !(meansHost && isAddress(name)));
    return proxyVariables(this.#listener.port, direct, this.#options.inherited);
  }

  async #dial(endpoint: Endpoint, client: Duplex, tunnel: boolean): Promise<Dialed> {
    const own = await this.#ownServer(endpoint);
    const dialed = own ? { socket: own } : await this.#dialOut(endpoint, client, tunnel);
    const { socket } = dialed;
    client.on("close", () => socket.destroy());
    if (client.destroyed) socket.destroy();
    ignoreErrors(socket);
    return dialed;
  }

  /** A program that ignores NO_PROXY still finds the sandbox's own servers. */
  async #ownServer({ host, port }: Endpoint): Promise<Socket | undefined> {
    if (!this.#loopback?.isPrivate || !isLoopbackHost(host) || port === this.#listener?.port) return undefined;
    return this.#loopback.connect(port).catch(() => undefined);
  }

  async #dialOut(endpoint: Endpoint, client: Duplex, tunnel: boolean): Promise<Dialed> {
    const upstream = upstreamFor(this.#options.inherited, endpoint, tunnel);
    const route = await findRoute(this.#router, endpoint, upstream !== undefined).catch((error: unknown) => {
      if (error instanceof Refusal && error.status === 403) this.#options.onRefused(endpoint, error);
      throw error;
    });
    if (!client.destroyed)
      this.#open.set(
        client.on("close", () => this.#open.delete(client)),
        route,
      );
    // A revoke may have come during the look-up.
    this.enforce();
    if (client.destroyed) throw new Refusal(502, "the client has gone");
    const socket = upstream ? await dialUpstream(upstream) : dialRoute(route, client);
    const timer = setTimeout(() => socket.destroy(new Error(`${endpoint.host} did not answer`)), CONNECT_MS);
    try {
      await once(socket, "connect");
      this.#options.onConnected?.(endpoint);
      return upstream && tunnel ? { socket: await tunnelThrough(socket, upstream, endpoint) } : { socket, upstream };
    } finally {
      clearTimeout(timer);
    }
  }

  /** Cuts the connections that the rules no longer allow. */
  enforce(): void {
    const rules: HostRules = this.#options.rules();
    for (const [client, route] of this.#open) if (!isStillAllowed(rules, route)) client.destroy();
  }

  close(): void {
    this.#listener?.close();
    this.#listener = undefined;
  }
}
