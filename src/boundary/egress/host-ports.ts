// The way out of a sandbox that has no session: the proxy, and a fixed list of ports of the host's loopback.
import { PaddockError } from "../../base/errors.ts";
import type { Locations } from "../../os/locations.ts";
import type { Loopback } from "../../os/loopback.ts";
import { isConsolePort } from "../launch/console-ports.ts";
import type { Egress } from "../launch/sandbox.ts";
import type { Variables } from "../policy/environment.ts";
import { reachHostPort } from "./forwards.ts";
import type { Gateway } from "./gateway.ts";
import type { Listener } from "./listener.ts";

export class HostPorts implements Egress {
  readonly #gateway: Gateway;
  readonly #ports: readonly number[];
  readonly #locations: Locations;
  #listeners: Listener[] = [];

  constructor(gateway: Gateway, ports: readonly number[], locations: Locations) {
    const reserved = ports.find((port) => isConsolePort(locations, port));
    if (reserved !== undefined) {
      throw new PaddockError("denied_by_policy", `Port ${reserved} is Paddock's own console.`, "It cannot be opened.");
    }
    this.#gateway = gateway;
    this.#ports = [...new Set(ports)];
    this.#locations = locations;
  }

  async open(loopback: Loopback): Promise<void> {
    this.close();
    // These come first, so that the proxy cannot take one of their numbers. The host's own loopback needs none.
    for (const port of loopback.isPrivate ? this.#ports : []) {
      this.#listeners.push(await reachHostPort(loopback, port, () => isConsolePort(this.#locations, port)));
    }
    await this.#gateway.open(loopback);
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
    return [...this.#gateway.ports(), ...this.#ports];
  }

  close(): void {
    for (const listener of this.#listeners) listener.close();
    this.#listeners = [];
  }
}
