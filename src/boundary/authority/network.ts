// A session's side of the network: the proxy with its live prompts, and the forwarded ports.
import type { Socket } from "node:net";
import { Queue } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import type { Locations } from "../../os/locations.ts";
import type { Loopback } from "../../os/loopback.ts";
import { type Grant, type GrantKind, sameGrant } from "../../protocol/grants.ts";
import type { CredentialGate } from "../egress/credentials/gate.ts";
import { publishPort, reachHostPort } from "../egress/forwards.ts";
import { Gateway } from "../egress/gateway.ts";
import { Listener } from "../egress/listener.ts";
import type { Refusal } from "../egress/refusal.ts";
import { isConsolePort } from "../launch/console-ports.ts";
import type { Egress } from "../launch/sandbox.ts";
import { withLoopbackSpellings } from "../policy/credentials/credential.ts";
import type { Variables } from "../policy/environment.ts";
import type { Endpoint, HostRules } from "../policy/hosts.ts";
import type { NetworkRules } from "../policy/settings.ts";
import type { Credentials } from "./credentials/credentials.ts";

// Each connection may hold a large message in this process's memory.
const SERVICE_LIMITS = { connections: 32, halfClosedMs: 1000 };

export interface NetworkOptions {
  configured: NetworkRules;
  /** The grants that are in force now. */
  grants: () => readonly Grant[];
  inherited: Variables;
  locations: Locations;
  /** The sandbox's loopback, once it is running. */
  loopback: () => Promise<Loopback>;
  warn: (text: string) => void;
  ask: (endpoint: Endpoint, client: Socket) => Promise<void>;
  onRefused: (endpoint: Endpoint, refusal: Refusal) => void;
  onConnected: (endpoint: Endpoint) => void;
  gate: CredentialGate & { credentials: Credentials };
}

interface Forward {
  grant: Grant;
  listener: Listener;
}

export class SessionNetwork implements Egress {
  readonly #options: NetworkOptions;
  readonly #gateway: Gateway;
  readonly #forwards = new Set<Forward>();
  readonly #services: Listener[] = [];
  readonly #opening = new Queue();
  #loopback: Loopback | undefined;

  constructor(options: NetworkOptions) {
    this.#options = options;
    this.#gateway = new Gateway({ ...options, rules: () => this.rules() });
  }

  #granted(kind: GrantKind): Grant[] {
    return this.#options.grants().filter((grant) => grant.kind === kind);
  }

  #isGranted(grant: Grant): boolean {
    return this.#options.grants().some((held) => sameGrant(held, grant));
  }

  #forwardOf(grant: Grant): Forward | undefined {
    return [...this.#forwards].find((forward) => sameGrant(forward.grant, grant));
  }

  rules(): HostRules {
    const { allow, deny } = this.#options.configured;
    const targets = (kind: GrantKind): string[] => this.#granted(kind).map(({ target }) => target);
    // The gateway listens on a credential's port already, so a grant of that port goes through its rules.
    const mirrored = targets("host_port").filter((port) => this.#gateway.isMirrored(Number(port)));
    const others = [...this.#options.gate.credentials.hosts("granted"), ...mirrored.map((port) => `localhost:${port}`)];
    return { allow: [...allow, ...targets("host"), ...withLoopbackSpellings(others)], deny };
  }

  variables(base: Variables): Record<string, string> {
    return this.#gateway.variables(base);
  }

  sshProxyCommand(): string | undefined {
    return this.#gateway.sshProxyCommand();
  }

  hasAllowedHost(): boolean {
    return this.#gateway.hasAllowedHost();
  }

  ports(): number[] {
    const granted = this.#granted("host_port").map(({ target }) => Number(target));
    return [...this.#gateway.ports(), ...this.#services.map(({ port }) => port), ...granted];
  }

  /** Opens a port of the session's own to the sandbox, and returns it. */
  async serve(loopback: Loopback, serve: (client: Socket) => void): Promise<number> {
    const listener = new Listener(await loopback.listen(0), serve, SERVICE_LIMITS);
    this.#services.push(listener);
    return listener.port;
  }

  /** Where the host reaches a granted port of the sandbox. */
  urlOf(grant: Grant): string {
    return `http://127.0.0.1:${this.#forwardOf(grant)?.listener.port ?? grant.target}`;
  }

  /** Called for each new sandbox. A forward that cannot open is told, and does not keep the sandbox from starting. */
  async open(loopback: Loopback): Promise<void> {
    // The listeners inside went with the sandbox that held them.
    this.#closeForwards(({ kind }) => kind === "host_port");
    this.#loopback = loopback;
    await Promise.all([this.#gateway.open(loopback), this.#options.gate.credentials.start()]);
    for (const grant of this.#options.grants()) {
      await this.openForwards([grant]).catch((error: unknown) => this.#options.warn(messageOf(error)));
    }
    // A revoke may have come meanwhile.
    this.closeUngranted();
  }

  /** Listens for those of `grants` that are ports. A listener relays only while its grant is in force. */
  openForwards(grants: readonly Grant[]): Promise<void> {
    return this.#opening.run(async () => {
      for (const grant of grants) {
        const listener = this.#forwardOf(grant) ? undefined : await this.#listen(grant);
        if (listener) this.#forwards.add({ grant, listener });
      }
      const isClosed = this.#loopback === undefined;
      if (isClosed) this.#closeForwards(() => true);
    });
  }

  #listen(grant: Grant): Promise<Listener> | undefined {
    const { locations, loopback } = this.#options;
    const port = Number(grant.target);
    // A loopback that is the host's own needs no forwarding.
    if (!this.#loopback?.isPrivate) return undefined;
    if (grant.kind === "port") {
      return publishPort(() => (this.#isGranted(grant) ? loopback() : Promise.reject(new Error("Not granted."))), port);
    }
    if (grant.kind === "host_port" && !this.#gateway.isMirrored(port)) {
      return reachHostPort(this.#loopback, port, () => !this.#isGranted(grant) || isConsolePort(locations, port));
    }
    return undefined;
  }

  /** Cuts the connections and the forwards that no grant allows. */
  closeUngranted(): void {
    this.#gateway.enforce();
    this.#closeForwards((grant) => !this.#isGranted(grant));
  }

  #closeForwards(shouldClose: (grant: Grant) => boolean): void {
    for (const forward of this.#forwards) {
      if (!shouldClose(forward.grant)) continue;
      forward.listener.close();
      this.#forwards.delete(forward);
    }
  }

  close(): void {
    this.#loopback = undefined;
    this.#gateway.close();
    for (const service of this.#services) service.close();
    this.#closeForwards(() => true);
  }
}
