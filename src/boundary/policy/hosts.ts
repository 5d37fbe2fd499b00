// Host names and the rules on them. Both are normalised first, so that no spelling slips past a rule.
import { PaddockError } from "../../base/errors.ts";

export interface Endpoint {
  /** Normalised. An IPv6 address has no brackets. */
  host: string;
  port: number;
}

const NAME = /^(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$/;
const MAPPED_IPV4 = /^::ffff:([0-9a-f]{1,4}):([0-9a-f]{1,4})$/;

export const isAddress = (host: string): boolean => host.includes(":") || /^[\d.]+$/.test(host);

/** Folds case, a trailing dot, IDNA and every spelling of an address. Undefined for what is no host. */
export function normalizeHost(text: string): string | undefined {
  const bare = text.replace(/^\[(.*:.*)\]$/, "$1");
  const url = `http://${bare.includes(":") ? `[${bare}]` : bare}`;
  if (/[\s\p{Cc}/\\?#@%[\]]/u.test(bare) || !URL.canParse(url)) return undefined;
  const { hostname } = new URL(url);
  // IDNA can give a name that it then refuses, as it does for "ßxn--".
  const isName = (name: string): boolean => NAME.test(name) && URL.canParse(`http://${name}`);
  if (!hostname.startsWith("[")) return [hostname.replace(/\.$/, "")].find(isName);
  const address = hostname.slice(1, -1);
  const words = MAPPED_IPV4.exec(address)?.slice(1);
  return words?.flatMap((word) => [parseInt(word, 16) >> 8, parseInt(word, 16) & 0xff]).join(".") ?? address;
}

export function formatEndpoint({ host, port }: Endpoint): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

export function splitPort(text: string): [host: string, port: number | undefined] {
  const [, host, port] = /^(\[.*\]|[^:]*):(\d{1,5})$/.exec(text) ?? [];
  return host === undefined ? [text, undefined] : [host, Number(port)];
}

export const isPort = (port: number): boolean => Number.isInteger(port) && port >= 1 && port <= 65_535;

/** `host:port`, as a CONNECT request has it. */
export function parseEndpoint(text: string): Endpoint | undefined {
  const [name, port = 0] = splitPort(text);
  const host = normalizeHost(name);
  return host !== undefined && isPort(port) ? { host, port } : undefined;
}

/** `name`, `*.name` (subdomains), `**.name` (the name too), an address or `*`, each with an optional `:port`. */
export function normalizePattern(text: string): string {
  const [pattern, port] = splitPort(text.trim());
  const [, wildcard = "", name = ""] = /^(\*{1,2}\.)?(.*)$/s.exec(pattern) ?? [];
  const host = pattern === "*" ? pattern : normalizeHost(name);
  if (host !== undefined && !(wildcard && isAddress(host)) && (port === undefined || isPort(port))) {
    return wildcard + (port === undefined ? host : formatEndpoint({ host, port }));
  }
  const inUrl = text.includes("://") && URL.canParse(text) ? new URL(text).hostname : "";
  throw new PaddockError(
    "invalid_argument",
    `${JSON.stringify(text)} is ${inUrl ? "a URL, not a host" : "not a host"}.`,
    inUrl ? `The host alone is ${inUrl}.` : "A host is example.com, *.example.com, **.example.com or an address.",
  );
}

export const isLocalName = (host: string): boolean => host === "localhost" || host.endsWith(".localhost");

/**
 * What to grant for one connection. A name stands for one service, on whichever port. An address is a whole machine, maybe
 * this one, so only the port that was asked for is opened.
 */
export function smallestPattern(endpoint: Endpoint): string {
  return isAddress(endpoint.host) || isLocalName(endpoint.host) ? formatEndpoint(endpoint) : endpoint.host;
}

export function matchesPattern(pattern: string, { host, port }: Endpoint): boolean {
  const [name, onlyPort = port] = splitPort(pattern);
  if (onlyPort !== port) return false;
  if (name === "*") return true;
  if (name.startsWith("**.")) return host === name.slice(3) || host.endsWith(name.slice(2));
  return name.startsWith("*.") ? host.endsWith(name.slice(1)) : host === name.replace(/^\[|\]$/g, "");
}

export interface HostRules {
  allow: readonly string[];
  deny: readonly string[];
}

export function verdictFor({ allow, deny }: HostRules, endpoint: Endpoint): "allow" | "deny" | "undecided" {
  if (deny.some((pattern) => matchesPattern(pattern, endpoint))) return "deny";
  return allow.some((pattern) => matchesPattern(pattern, endpoint)) ? "allow" : "undecided";
}

/** Whether one of the patterns is this very address. `*` is not. */
export function namesAddress(patterns: readonly string[], endpoint: Endpoint): boolean {
  return patterns.some((pattern) => !pattern.startsWith("*") && matchesPattern(pattern, endpoint));
}
