// A sandbox with no session around it, for `paddock sandbox`, `doctor` and the library. Nobody can be asked here: the
// settings decide everything.
import type { Gateway } from "../boundary/egress/gateway.ts";
import { hostDenial } from "../explain/denials.ts";
import type { Denial } from "../protocol/grants.ts";
import { explain, type Explanation, type Outcome } from "../explain/outcome.ts";
import type { HostPorts } from "../boundary/egress/host-ports.ts";
import { requireSandbox } from "../boundary/launch/backend.ts";
import { Sandbox, type SandboxOptions } from "../boundary/launch/sandbox.ts";

export interface ConfinementOptions extends Omit<SandboxOptions, "egress"> {
  /** Ports of the host's loopback that programs reach under the same number. */
  hostPorts?: readonly number[];
}

export interface Confinement {
  sandbox: Sandbox;
  /** Starts noting what the proxy refuses. The result explains a command that has run since. */
  observe: () => (outcome: Outcome) => Explanation;
  close: () => Promise<void>;
}

const MAX_REFUSALS = 8;

export async function confine(options: ConfinementOptions): Promise<Confinement> {
  const { inherited, locations, hostPorts = [] } = options;
  // A backend opens a way out only for an allowed host, and a program may well ask the proxy for such a port.
  const allow = [...options.settings.network.allow, ...hostPorts.map((port) => `127.0.0.1:${port}`)];
  const settings = { ...options.settings, network: { ...options.settings.network, allow } };
  const observers = new Set<Map<string, Denial>>();
  let gateway: Gateway | undefined;
  if (settings.network.allow.length > 0 && !settings.network.enabled) {
    gateway = new (await import("../boundary/egress/gateway.ts")).Gateway({
      inherited,
      locations,
      rules: () => settings.network,
      ask: () => Promise.resolve(),
      onRefused({ host }, { grant }) {
        for (const seen of observers) if (seen.size < MAX_REFUSALS) seen.set(grant ?? host, hostDenial(host, grant));
      },
    });
  }
  let forwarded: HostPorts | undefined;
  if (gateway && hostPorts.length > 0) {
    forwarded = new (await import("../boundary/egress/host-ports.ts")).HostPorts(gateway, hostPorts, locations);
  }
  const sandbox = new Sandbox({ ...options, settings, egress: forwarded ?? gateway });
  const close = async (): Promise<void> => {
    forwarded?.close();
    gateway?.close();
    await sandbox.close();
  };
  try {
    requireSandbox(await sandbox.ready());
  } catch (error) {
    await close();
    throw error;
  }

  function observe(): (outcome: Outcome) => Explanation {
    const seen = new Map<string, Denial>();
    observers.add(seen);
    return (outcome) => {
      observers.delete(seen);
      const { denied, hint } = explain(sandbox, settings, outcome, {
        hosts: settings.network,
        isReachable: (port) => hostPorts.includes(port),
      });
      return { denied: [...seen.values(), ...denied.filter(({ target }) => !seen.has(target))], hint: gateway && hint };
    };
  }
  return { sandbox, observe, close };
}
