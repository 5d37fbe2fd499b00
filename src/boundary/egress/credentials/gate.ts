// Decides whether a connection goes through the credential proxy. TLS is ended only for a host of a granted credential,
// so a first use cannot be seen: a first connection to such a host stands for it.
import type { Socket } from "node:net";
import type { Variables } from "../../policy/environment.ts";
import { type Endpoint, formatEndpoint, type HostRules, splitPort, verdictFor } from "../../policy/hosts.ts";
import { isLoopbackHost } from "../addresses.ts";
import type { Handover } from "../dial.ts";
import { Refusal } from "../refusal.ts";
import type { Route } from "../route.ts";
import type { StandIn } from "./messages.ts";
import { checkDestination, headersOf, standInsIn } from "./request.ts";

const SSH_PORT = 22;

/** A session's credentials, as the gateway sees them. */
export interface Interceptor {
  hosts(which: "granted" | "all"): string[];
  boundTo(endpoint: Endpoint): { name: string; isGranted: boolean }[];
  standInsFor(endpoint: Endpoint): StandIn[];
  /** Resolves when the credential proxy can take a client for this route. */
  intercept(route: Route, upstream: URL | undefined): Promise<Handover>;
  variables(base: Variables): Record<string, string>;
  javaOptions(): string[];
}

export interface CredentialGate {
  credentials: Interceptor;
  /** Asks about a credential. When it resolves, the grants hold the answer. */
  askFor: (name: string, endpoint: Endpoint, client: Socket) => Promise<void>;
  /** A connection goes to one of its hosts without it. */
  onWithout: (name: string, endpoint: Endpoint) => void;
}

/** The credentials' hosts that are on this machine's loopback. Port 0 stands for any. */
export function loopbackEndpoints(credentials: Interceptor | undefined): Endpoint[] {
  return (credentials?.hosts("all") ?? []).flatMap((pattern) => {
    const [name, port = 0] = splitPort(pattern);
    const host = name.replace(/^\[|\]$/g, "");
    return isLoopbackHost(host) ? [{ host, port }] : [];
  });
}

/** `headers` are those of a request in plain HTTP. Throws for a connection that needs a credential which it may not have. */
export async function needsProxy(
  { credentials, askFor, onWithout }: CredentialGate,
  rules: () => HostRules,
  endpoint: Endpoint,
  client: Socket,
  headers: readonly string[] | undefined,
): Promise<boolean> {
  const couldCarryToken = endpoint.port !== SSH_PORT && (!headers || isLoopbackHost(endpoint.host));
  const [first] = couldCarryToken ? credentials.boundTo(endpoint) : [];
  const isGranted = (): boolean => credentials.boundTo(endpoint).some((credential) => credential.isGranted);
  const isDenied = verdictFor(rules(), endpoint) === "deny";
  if (first && !isDenied && !isGranted()) await askFor(first.name, endpoint, client);
  if (first && isGranted()) return true;

  for (const carried of standInsIn(headersOf(headers ?? []), credentials.standInsFor(endpoint)))
    checkDestination(carried, { ...endpoint, isSecure: false });
  if (!first || isDenied) return false;
  if (verdictFor(rules(), endpoint) === "undecided") {
    const message = `${formatEndpoint(endpoint)} is a host of the credential ${first.name}, which is not granted`;
    throw new Refusal(403, message, undefined, first.name);
  }
  onWithout(first.name, endpoint);
  return false;
}
