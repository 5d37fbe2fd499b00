import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import type { LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { isAddress, normalizeHost } from "../policy/hosts.ts";

export const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "::1"];

export type Resolve = (host: string) => Promise<string[]>;

/** Node makes only a few look-ups at a time, so a burst of connections to one name would hold up all others. */
const underWay = new Map<string, Promise<LookupAddress[]>>();

export const resolveName: Resolve = async (host) => {
  if (isAddress(host)) return [host];
  const answer = underWay.get(host) ?? lookup(host, { all: true }).finally(() => underWay.delete(host));
  underWay.set(host, answer);
  return (await answer).flatMap(({ address }) => normalizeHost(address) ?? []);
};

/** Whether an address is on the internet: not loopback, private, link-local or otherwise special. */
export function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.process(address);
  // NAT64 carries an IPv4 address in its last four bytes.
  if (parsed.range() === "rfc6052") return isPublicAddress(parsed.toByteArray().slice(-4).join("."));
  return parsed.range() === "unicast" && (parsed.kind() === "ipv4" || parsed.match(ipaddr.parseCIDR("2000::/3")));
}

export function isLoopbackHost(host: string): boolean {
  return (
    host === "localhost" || (isAddress(host) && ipaddr.isValid(host) && ipaddr.process(host).range() === "loopback")
  );
}

/** `range` is an address, or a block in CIDR notation. */
export function isInRange(address: string, range: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  if (!ipaddr.isValidCIDR(range))
    return ipaddr.isValid(range) && ipaddr.process(range).toString() === parsed.toString();
  const block = ipaddr.parseCIDR(range);
  return block[0].kind() === parsed.kind() && parsed.match(block);
}

/** Answers with addresses that were checked already, so that a name is not resolved a second time. */
export function pinnedLookup(addresses: readonly string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  return (_name, _options, done) => process.nextTick(done, null, all);
}
