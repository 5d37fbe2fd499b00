// A sandbox's way out: the proxy, and the connections that are open through it.
//
// A connection passes through listener.ts (a slot), proxy.ts (which protocol), http.ts or socks.ts (where to), `#dial`
// below, route.ts (whether it may) and dial.ts (the socket).
import type { Socket } from "node:net";
import { networkInterfaces } from "node:os";
import type { Locations } from "../../os/locations.ts";
import type { Loopback } from "../../os/loopback.ts";
import { isConsolePort } from "../launch/console-ports.ts";
import type { Variables } from "../policy/environment.ts";
import { type Endpoint, isAddress } from "../policy/hosts.ts";
import { isLoopbackHost, isPublicAddress, resolveName } from "./addresses.ts";
import { type Connection, dialRoute, endWith, type Use } from "./dial.ts";
import { Listener } from "./listener.ts";
import { createProxy } from "./proxy.ts";
import { isBlocked, Refusal } from "./refusal.ts";
import { findRoute, isStillAllowed, type Route, type Router } from "./route.ts";
import { upstreamFor } from "./upstream.ts";
import { javaProxyVariables, proxyVariables, sshProxyCommand } from "./variables.ts";

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "::1"];
const LOOPBACK_RULE = /^(127\.0\.0\.1|\[?::1\]?)(:|$)/;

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
  /** Where each client is connected to. */
  readonly #routes = new Map<Socket, Route>();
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
    const serve = createProxy((endpoint, client, use) => this.#dial(endpoint, client, use));
    this.#listener = new Listener(await loopback.listen(0), serve);
  }

  variables(base: Variables): Record<string, string> {
    if (!this.#listener) return {};
    // A rule that allows a loopback address means the host's, which only the proxy can reach.
    const { allow } = this.#options.rules();
    const allowsHostLoopback = allow.some((rule) => LOOPBACK_RULE.test(rule));
    const direct = LOOPBACK_NAMES.filter((name) => !(allowsHostLoopback && isAddress(name)));
    const { port } = this.#listener;
    return { ...proxyVariables(port, direct, base), ...javaProxyVariables(port, allow.length > 0, base) };
  }

  sshProxyCommand(): string | undefined {
    return this.#listener && sshProxyCommand(this.#listener.port);
  }

  async #dial(endpoint: Endpoint, client: Socket, use: Use): Promise<Connection> {
    const inside = await this.#connectInside(endpoint);
    if (inside) return { socket: endWith(client, inside) };

    const upstream = upstreamFor(this.#options.inherited, endpoint, use === "tunnel");
    const route = await findRoute(this.#router, endpoint, upstream !== undefined).catch((error: unknown) => {
      if (isBlocked(error)) this.#options.onRefused(endpoint, error);
      throw error;
    });
    // A revoke may have come during the look-up.
    if (!isStillAllowed(this.#options.rules(), route)) client.destroy();
    if (client.destroyed) throw new Refusal(502, "the client has gone");
    this.#routes.set(client, route);
    client.once("close", () => this.#routes.delete(client));

    const connection = await dialRoute(route, upstream, client, use);
    this.#options.onConnected?.(endpoint);
    return connection;
  }

  /** A program that ignores NO_PROXY still finds the sandbox's own servers. */
  async #connectInside({ host, port }: Endpoint): Promise<Socket | undefined> {
    if (!this.#loopback?.isPrivate || !isLoopbackHost(host) || port === this.#listener?.port) return undefined;
    return this.#loopback.connect(port).catch(() => undefined);
  }

  /** Cuts the connections that the rules no longer allow. */
  enforce(): void {
    const rules = this.#options.rules();
    for (const [client, route] of this.#routes) if (!isStillAllowed(rules, route)) client.destroy();
  }

  close(): void {
    this.#listener?.close();
    this.#listener = undefined;
  }
}
