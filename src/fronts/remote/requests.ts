// Who is asking, and from where.
import type { IncomingMessage } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import ipaddr from "ipaddr.js";
import { isInRange, isLoopbackHost } from "../../boundary/egress/addresses.ts";
import { isAddress, normalizeHost } from "../../boundary/policy/hosts.ts";
import type { ServeEnvironment } from "./environment.ts";
import { CONNECT_PATH, REPORT_PATH } from "./workers/wire.ts";

export type Web = { Bindings: HttpBindings };
export type WebContext = Context<Web>;

/** The origin by which the server is known to this request. Undefined for a Host that is not its own. */
export function baseUrlOf(
  { headers, url }: IncomingMessage,
  { publicUrl, podHost }: ServeEnvironment,
  listenHost: string,
): string | undefined {
  const text = `http://${headers.host ?? ""}`;
  if (!/^[\w.:[\]-]+$/.test(headers.host ?? "") || !URL.canParse(text)) return undefined;
  const { hostname, origin } = new URL(text);
  const host = normalizeHost(hostname) ?? "";
  // The pods' name opens only what needs a pod's token, so a web page gains nothing by it.
  if (hostname === podHost && (url === CONNECT_PATH || url === REPORT_PATH)) return origin;
  // A foreign name that resolves here is how a web page gets at a local server. An address cannot be rebound.
  const isOwn = isLoopbackHost(host) || host === listenHost || (isAddress(host) && !isLoopbackHost(listenHost));
  return isOwn || (publicUrl && hostname === new URL(publicUrl).hostname) ? (publicUrl ?? origin) : undefined;
}

/** Whether the page that made a request is the server's own. A request from no page has no Origin. */
export function isOwnOrigin({ headers: { origin, host } }: IncomingMessage, { publicUrl }: ServeEnvironment): boolean {
  if (origin === undefined || origin === publicUrl) return true;
  return origin === `http://${host}` && host !== (publicUrl && new URL(publicUrl).host);
}

/** The caller's address. Each proxy appends its peer, so the last one that is no trusted proxy is the caller. */
export function callerOf(peer: string, forwardedFor: string | undefined, trustedProxies: readonly string[]): string {
  const chain = [...(forwardedFor?.split(",").map((part) => part.trim()) ?? []), peer];
  const isProxy = (address: string, index: number): boolean =>
    trustedProxies.some((range) => (range === "*" ? index === chain.length - 1 : isInRange(address, range)));
  const caller = chain.findLast((address, index) => !isProxy(address, index)) ?? peer;
  if (!ipaddr.isValid(caller)) return peer;
  const address = ipaddr.process(caller);
  // One household or server has a whole /64.
  return address.kind() === "ipv4" ? address.toString() : address.toByteArray().slice(0, 8).join(".");
}

export const bearerOf = ({ headers }: IncomingMessage): string | undefined =>
  /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];

/** What the routes need to know of the server and of a request. */
export interface Site {
  environment: ServeEnvironment;
  baseUrl(context: WebContext): string;
  caller(context: WebContext): string;
}
