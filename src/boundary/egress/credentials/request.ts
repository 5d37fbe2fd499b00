// Checks one request's head, and puts the token where the stand-in was.
import type { IncomingMessage } from "node:http";
import { whyNotAllowed } from "../../policy/credentials/allow.ts";
import { isBoundTo } from "../../policy/credentials/credential.ts";
import { holdsStandIn, isLoginHeader, REROUTING_HEADER, withToken } from "../../policy/credentials/headers.ts";
import { type Endpoint, formatEndpoint, normalizeHost, splitPort } from "../../policy/hosts.ts";
import { isLoopbackHost } from "../addresses.ts";
import { Refusal } from "../refusal.ts";
import type { StandIn } from "./messages.ts";

/** These concern one connection alone, so each side of the proxy has its own. */
export const HOP_HEADER = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|expect|http2-settings)$/;
/** A reply must come in a form that can be cleaned. */
const ENCODING_HEADER = /^(accept-encoding|sec-websocket-extensions)$/;

export type Header = [name: string, value: string];

export interface Target extends Endpoint {
  isSecure: boolean;
}

export function headersOf(raw: readonly string[]): Header[] {
  const headers: Header[] = [];
  for (let index = 0; index < raw.length; index += 2) headers.push([raw[index] ?? "", raw[index + 1] ?? ""]);
  return headers;
}

/** The loopback's names all lead to the same server. */
export function namesHost(name: string, { host }: Endpoint): boolean {
  const named = name === host ? host : normalizeHost(name);
  return named === host || (named !== undefined && isLoopbackHost(named) && isLoopbackHost(host));
}

/** The credentials whose stand-ins are in a login header. */
export function standInsIn(headers: readonly Header[], standIns: readonly StandIn[]): StandIn[] {
  return standIns.filter(({ standIn, headers: others }) =>
    headers.some(([name, value]) => isLoginHeader(name.toLowerCase(), others) && holdsStandIn(value, standIn)),
  );
}

/** The connection was checked for one host, and a server of many would hand the request to whichever it names. */
export function checkTarget({ url = "", headersDistinct }: IncomingMessage, target: Target): void {
  if (!url.startsWith("/")) throw new Refusal(403, "a request in a tunnel must name a path, and not a URL");
  const [sent = "", second] = headersDistinct.host ?? [];
  const [name, port = target.port] = splitPort(sent);
  if (second === undefined && namesHost(name, target) && port === target.port) return;
  throw new Refusal(403, `its Host header names another server than ${formatEndpoint(target)}`);
}

/** Throws unless the credential is granted, and its token may travel to this target. */
export function checkDestination(credential: StandIn, target: Target): void {
  const { name, hosts, token } = credential;
  if (!isBoundTo(credential, target))
    throw new Refusal(403, `it carries the stand-in of the credential ${name}, which is only for ${hosts.join(", ")}`);
  if (!target.isSecure && !isLoopbackHost(target.host))
    throw new Refusal(403, `the credential ${name} is never sent over plain HTTP`);
  if (token === undefined) throw new Refusal(403, `the credential ${name} is not granted`, undefined, name);
}

export function checkRequest(credential: StandIn, request: IncomingMessage, path: string, query: string): void {
  const rerouting = Object.keys(request.headers).find((name) => REROUTING_HEADER.test(name));
  const override = rerouting ?? (new URLSearchParams(query).has("_method") ? "_method" : undefined);
  const cause = override
    ? `with ${override}, a server could take it for another request`
    : whyNotAllowed(credential.allow, request.method ?? "", path);
  if (cause !== undefined) throw new Refusal(403, `the credential ${credential.name} does not go with it: ${cause}`);
}

/** The headers for the host. */
export function outgoingHeaders(request: IncomingMessage, carried: readonly StandIn[]): Header[] {
  const headers: Header[] = [];
  for (const [name, sent] of headersOf(request.rawHeaders)) {
    const key = name.toLowerCase();
    if (HOP_HEADER.test(key) || ENCODING_HEADER.test(key)) continue;
    let value = sent;
    for (const { standIn, token = standIn, headers: others } of carried) {
      if (isLoginHeader(key, others) && holdsStandIn(value, standIn)) value = withToken(value, standIn, token);
    }
    headers.push([name, value]);
  }
  // A part of a compressed file cannot be unpacked.
  const mayCompress = request.headers["accept-encoding"]?.includes("gzip") && request.headers.range === undefined;
  return [...headers, ["Accept-Encoding", mayCompress ? "gzip" : "identity"]];
}
