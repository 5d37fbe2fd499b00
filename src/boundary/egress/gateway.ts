// A sandbox's way out: the proxy, and the connections that are open through it.
//
// A connection passes through listener.ts (a slot), proxy.ts (which protocol), http.ts or socks.ts (where to), `#dial`
// below, route.ts (whether it may) and dial.ts (the socket). credentials/gate.ts may send it to the credential proxy
// in place of that socket.
import type { Socket } from "node:net";
import { networkInterfaces } from "node:os";
import type { Locations } from "../../os/locations.ts";
import type { Loopback } from "../../os/loopback.ts";
import { isConsolePort } from "../launch/console-ports.ts";
import type { Variables } from "../policy/environment.ts";
import { type Endpoint, isAddress } from "../policy/hosts.ts";
import { isLoopbackHost, isPublicAddress, LOOPBACK_NAMES, resolveName } from "./addresses.ts";
import { type CredentialGate, loopbackEndpoints, needsProxy } from "./credentials/gate.ts";
import { type Connection, dialRoute, endWith, type Handover, joinTunnel, type Use } from "./dial.ts";
import { Listener } from "./listener.ts";
import { createProxy } from "./proxy.ts";
import { isBlocked, Refusal, refuseOverHttp } from "./refusal.ts";
import { findRoute, isStillAllowed, type Route, type Router } from "./route.ts";
import { upstreamFor } from "./upstream.ts";
import { javaProxyVariables, proxyVariables, sshProxyCommand } from "./variables.ts";

const LOOPBACK_RULE = /^(127\.0\.0\.1|\[?::1\]?)(:|$)/;

export interface GatewayOptions extends Pick<Router, "rules"> {
  /** As the router's. `client` is the connection that waits. */
  ask: (endpoint: Endpoint, client: Socket) => Promise<void>;
  inherited: Variables;
  locations: Locations;
  onRefused: (endpoint: Endpoint, refusal: Refusal) => void;
  onConnected?: (endpoint: Endpoint) => void;
  gate?: CredentialGate;
}

function mayBeThisMachine(address: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  return !isPublicAddress(address) || own.some((entry) => entry.address === address);
}

export class Gateway {
  readonly #options: GatewayOptions;
  readonly #router: Omit<Router, "ask">;
  /** Where each client is connected to. */
  readonly #routes = new Map<Socket, Route>();
  /** The ports inside that lead to a credential's server on the host's loopback. */
  readonly #mirrors = new Map<number, Listener>();
  #loopback: Loopback | undefined;
  #listener: Listener | undefined;

  constructor(options: GatewayOptions) {
    this.#options = options;
    this.#router = {
      rules: options.rules,
      resolve: resolveName,
      isReserved: ({ host, port }) => isConsolePort(options.locations, port) && mayBeThisMachine(host),
    };
  }

  ports(): number[] {
    return this.#listener ? [this.#listener.port] : [];
  }

  hasAllowedHost(): boolean {
    return this.#options.rules().allow.length > 0;
  }

  isMirrored(port: number): boolean {
    return this.#mirrors.has(port);
  }

  async open(loopback: Loopback): Promise<void> {
    this.close();
    this.#loopback = loopback;
    // These come first, so that the proxy cannot take one of their numbers.
    for (const endpoint of loopback.isPrivate ? loopbackEndpoints(this.#options.gate?.credentials) : []) {
      if (endpoint.port > 0 && !this.isMirrored(endpoint.port)) await this.#mirror(loopback, endpoint);
    }
    const serve = createProxy((endpoint, client, use, headers) => this.#dial(endpoint, client, use, headers));
    this.#listener = new Listener(await loopback.listen(0), serve);
  }

  /** Go and the JVM never use a proxy for the loopback, so they find the server under its own port. */
  async #mirror(loopback: Loopback, endpoint: Endpoint): Promise<void> {
    // A port below 1024 may be refused. Other programs then reach the server through the proxy.
    const server = await loopback.listen(endpoint.port).catch(() => undefined);
    const serve = (client: Socket): void => {
      this.#dial(endpoint, client, "tunnel").then(
        (dialled) => joinTunnel(client.setNoDelay(), dialled, ""),
        (error: unknown) => refuseOverHttp(client, error),
      );
    };
    if (server) this.#mirrors.set(endpoint.port, new Listener(server, serve));
  }

  variables(base: Variables): Record<string, string> {
    if (!this.#listener) return {};
    const credentials = this.#options.gate?.credentials;
    // A rule that allows a loopback address means the host's, which only the proxy can reach.
    const { allow } = this.#options.rules();
    const allowsHostLoopback = allow.some((rule) => LOOPBACK_RULE.test(rule));
    const needsProxyForLoopback = loopbackEndpoints(credentials).some(({ port }) => !this.isMirrored(port));
    const direct = LOOPBACK_NAMES.filter((name) => !needsProxyForLoopback && !(allowsHostLoopback && isAddress(name)));
    const { port } = this.#listener;
    return {
      ...proxyVariables(port, direct, base),
      ...javaProxyVariables(port, allow.length > 0, base, credentials?.javaOptions()),
      ...credentials?.variables(base),
    };
  }

  sshProxyCommand(): string | undefined {
    return this.#listener && sshProxyCommand(this.#listener.port);
  }

  async #dial(
    endpoint: Endpoint,
    client: Socket,
    use: Use,
    headers?: readonly string[],
  ): Promise<Connection | Handover> {
    const inside = await this.#connectInside(endpoint);
    if (inside) return { socket: endWith(client, inside) };

    const upstream = upstreamFor(this.#options.inherited, endpoint, use === "tunnel");
    const { gate, rules, ask, onRefused } = this.#options;
    const report = (error: unknown): never => {
      if (isBlocked(error)) onRefused(endpoint, error);
      throw error;
    };
    const isIntercepted = gate && (await needsProxy(gate, rules, endpoint, client, headers).catch(report));
    const router = { ...this.#router, ask: () => ask(endpoint, client) };
    const route = await findRoute(router, endpoint, upstream !== undefined).catch(report);
    // A revoke may have come during the look-up.
    if (!isStillAllowed(rules(), route)) client.destroy();
    if (client.destroyed) throw new Refusal(502, "the client has gone");
    this.#routes.set(client, route);
    client.once("close", () => this.#routes.delete(client));

    const connection = isIntercepted
      ? await gate.credentials.intercept(route, upstream)
      : await dialRoute(route, upstream, client, use);
    this.#options.onConnected?.(endpoint);
    return connection;
  }

  /** A program that ignores NO_PROXY still finds the sandbox's own servers. */
  async #connectInside({ host, port }: Endpoint): Promise<Socket | undefined> {
    const isOwn = port === this.#listener?.port || this.isMirrored(port);
    if (!this.#loopback?.isPrivate || !isLoopbackHost(host) || isOwn) return undefined;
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
    for (const mirror of this.#mirrors.values()) mirror.close();
    this.#mirrors.clear();
  }
}
