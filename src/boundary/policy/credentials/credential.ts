// A credential: a token that the proxy adds to requests, so that the sandbox can use it and cannot read it.
import { PaddockError } from "../../../base/errors.ts";
import { type Endpoint, matchesPattern, normalizeHost, splitPort } from "../hosts.ts";

/** `npmrc` is the registry whose line in the person's .npmrc holds the token. */
export type TokenSource = { env: string } | { file: string } | { command: string[] } | { npmrc: string };

/** An entry of `credentials`, as it is written. A preset fills in what is left out. */
export interface ConfiguredCredential {
  name: string;
  env?: string;
  from?: TokenSource;
  hosts?: string[];
  allow?: string[];
  headers?: string[];
}

export interface Credential {
  name: string;
  /** The variables that hold the stand-in. */
  env: string[];
  /** The first of these that is there gives the token. */
  sources: TokenSource[];
  /** Normalised host patterns. */
  hosts: string[];
  /** Rules such as `GET /v1/**`. Undefined allows every request. */
  allow?: string[];
  /** Headers that may carry it, besides the usual ones. */
  headers: string[];
  /** A program that reads no variable, and is set up to send the stand-in. */
  client?: "git" | "npm";
  /** It is GitHub's: SSH remotes go over HTTPS, and each request that changes something is put to the person. */
  isGitHub?: boolean;
  /** How its tokens start, for a stand-in that is made before the token is known. */
  prefix?: string;
  /** What the agent could do with it. */
  power: string;
}

export function endpointOfUrl(text: string, variable: string): Endpoint {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const host = url && /^https?:$/.test(url.protocol) ? normalizeHost(url.hostname) : undefined;
  if (url && host !== undefined) return { host, port: Number(url.port) || (url.protocol === "http:" ? 80 : 443) };
  throw new PaddockError("invalid_argument", `${variable} is not an http:// or https:// URL.`, "Correct or unset it.");
}

export function isBoundTo({ hosts }: Pick<Credential, "hosts">, endpoint: Endpoint): boolean {
  // One server is often spelled in both ways, and a name alone would open nothing.
  return withLoopbackSpellings(hosts).some((pattern) => matchesPattern(pattern, endpoint));
}

export function withLoopbackSpellings(hosts: readonly string[]): string[] {
  const both = (pattern: string): string[] => {
    const port = /^(?:localhost|127\.0\.0\.1)(:\d+)?$/.exec(pattern);
    return port ? ["localhost", "127.0.0.1"].map((host) => host + (port[1] ?? "")) : [pattern];
  };
  return hosts.flatMap(both);
}

/** The hosts as a URL spells them. A wildcard stands for no one host. */
export function urlHosts({ hosts }: Credential): string[] {
  const spell = (pattern: string): string => {
    const [host, port] = splitPort(pattern);
    if (port === undefined) return host.includes(":") ? `[${host}]` : host;
    return port === 443 ? host : pattern;
  };
  return hosts.filter((pattern) => !pattern.startsWith("*")).map(spell);
}
