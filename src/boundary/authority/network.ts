// A session's side of the network: the proxy with its live prompts, and the forwarded ports.
import { publishPort, reachHostPort } from "../egress/forwards.ts";
import { Gateway } from "../egress/gateway.ts";
import type { Listener } from "../egress/listener.ts";
import type { Refusal } from "../egress/route.ts";
import type { Variables } from "../policy/environment.ts";
import type { Endpoint, HostRules } from "../policy/hosts.ts";
import type { NetworkRules } from "../policy/settings.ts";
import type { Grant } from "../../protocol/grants.ts";
import type { Egress } from "../launch/sandbox.ts";
import { isConsolePort } from "../launch/console-ports.ts";
import type { Locations } from "../../os/locations.ts";
import type { Loopback } from "../../os/loopback.ts";

export interface NetworkOptions {
  configured: NetworkRules;
  inherited: Variables;
  locations: Locations;
  /** The sandbox's loopback, once it is running. */
  loopback: () => Promise<Loopback>;
  ask: (endpoint: Endpoint) => Promise<void>;
  onRefused: (endpoint: Endpoint, refusal: Refusal) => void;
  onConnected: (endpoint: Endpoint) => void;
}

const keyOf = ({ kind, target }: Grant): string => `${kind} ${target}`;

export class SessionNetwork implements Egress {
  readonly #options: NetworkOptions;
  readonly #gateway: Gateway;
  readonly #forwards = new Map<string, Listener>();
  #grants: readonly Grant[] = [];
  #loopback: Loopback | undefined;

  constructor(options: NetworkOptions) {
    this.#options = options;
    this.#gateway = new Gateway({ ...options, rules: () => this.rules() });
  }

  #targets(kind: Grant["kind"]): string[] {
    return this.#grants.filter((grant) => grant.kind === kind).map(({ target }) => target);
  }

  rules(): HostRules {
    const { allow, deny } = this.#options.configured;
    return { allow: [...allow, ...this.#targets("host")], deny };
  }

  variables(): Record<string, string> {
    return this.#gateway.variables();
  }

  ports(): number[] {
    return [...this.#gateway.ports(), ...this.#targets("host_port").map(Number)];
  }

  /** Where the host reaches a granted port of the sandbox. */
  urlOf(grant: Grant): string {
    return `http://127.0.0.1:${this.#forwards.get(keyOf(grant))?.port ?? grant.target}`;
  }

  async open(loopback: Loopback): Promise<void> {
    // The listeners inside went with the backend that held them.
    this.#closeForwards((key) => key.startsWith("host_port "));
    this.#loopback = loopback;
    await this.#gateway.open(loopback);
    await this.setGrants(this.#grants);
  }

  #closeForwards(which: (key: string) => boolean): void {
    for (const [key, listener] of this.#forwards) {
      if (!which(key)) continue;
      listener.close();
      this.#forwards.delete(key);
    }
  }

  /** Opens what is newly granted, and cuts the connections of what no longer is. */
  async setGrants(grants: readonly Grant[]): Promise<void> {
    const { locations } = this.#options;
    this.#grants = grants;
    this.#gateway.enforce();
    this.#closeForwards((key) => !grants.some((grant) => keyOf(grant) === key));
    // A loopback that is the host's own needs no forwarding.
    if (!this.#loopback?.isPrivate) return;
    for (const grant of grants.filter((candidate) => !this.#forwards.has(keyOf(candidate)))) {
      const port = Number(grant.target);
      if (grant.kind === "port") this.#forwards.set(keyOf(grant), await publishPort(this.#options.loopback, port));
      if (grant.kind === "host_port")
        this.#forwards.set(
          keyOf(grant),
          await reachHostPort(this.#loopback, port, () => isConsolePort(locations, port)),
        );
    }
  }

  close(): void {
    this.#gateway.close();
    this.#closeForwards(() => true);
  }
}
