// Decides where a connection may go. A name is resolved once, and the connection goes to the addresses that were checked.
import {
  type Endpoint,
  type HostRules,
  isAddress,
  namesAddress,
  smallestPattern,
  verdictFor,
} from "../policy/hosts.ts";
import { messageOf } from "../../base/errors.ts";
import { isPublicAddress, type Resolve } from "./addresses.ts";
import { Refusal } from "./refusal.ts";

export interface Router {
  rules(): HostRules;
  /** Asks about a host that no rule decides. When it resolves, the rules hold the answer. */
  ask(endpoint: Endpoint): Promise<void>;
  resolve: Resolve;
  /** Whether a port of this machine is Paddock's own. */
  isReserved(endpoint: Endpoint): boolean;
}

export interface Route extends Endpoint {
  /** Empty only when an upstream proxy will resolve the name. */
  addresses: string[];
}

function refusalOfAddress(rules: HostRules, { host, port }: Endpoint, address: string): Refusal | undefined {
  const endpoint = { host: address, port };
  if (namesAddress(rules.deny, endpoint))
    return new Refusal(403, `${host} is at ${address}, which the configuration denies`);
  if (isPublicAddress(address) || namesAddress(rules.allow, endpoint)) return undefined;
  const where = host === address ? `${host} is` : `${host} is at ${address},`;
  return new Refusal(
    403,
    `${where} a local or private address, which must itself be allowed`,
    smallestPattern(endpoint),
  );
}

/** Whether the rules of now still allow a route. */
export function isStillAllowed(rules: HostRules, route: Route): boolean {
  return (
    verdictFor(rules, route) === "allow" && route.addresses.every((address) => !refusalOfAddress(rules, route, address))
  );
}

export async function findRoute(router: Router, endpoint: Endpoint, viaUpstream: boolean): Promise<Route> {
  const { host, port } = endpoint;
  const pattern = smallestPattern(endpoint);
  const reserved = new Refusal(403, `port ${port} is Paddock's own console`);
  if (isAddress(host) && router.isReserved(endpoint)) throw reserved;
  // A look-up alone carries data out, so none is made for a host that is not allowed.
  if (verdictFor(router.rules(), endpoint) === "undecided") await router.ask(endpoint);
  const verdict = verdictFor(router.rules(), endpoint);
  if (verdict === "deny") throw new Refusal(403, `the configuration denies ${host}`);
  if (verdict === "undecided") throw new Refusal(403, `${pattern} is not an allowed host`, pattern);

  const all = await router.resolve(host).catch((error: unknown) => {
    // Behind a company proxy, outside names often resolve only there.
    if (viaUpstream) return [];
    throw new Refusal(502, `${host} could not be resolved (${messageOf(error)})`);
  });
  if (all.some((address) => router.isReserved({ host: address, port }))) throw reserved;
  const refusals = all.map((address) => refusalOfAddress(router.rules(), endpoint, address));
  const addresses = all.filter((_, index) => !refusals[index]);
  // An IPv4 address is the likelier one to work, so it is the one to suggest.
  const refusal = refusals.find((found) => found?.grant?.includes(".")) ?? refusals.find(Boolean);
  // An upstream proxy chooses among the addresses itself.
  if (refusal && (addresses.length === 0 || viaUpstream)) throw refusal;
  return { host, port, addresses };
}
