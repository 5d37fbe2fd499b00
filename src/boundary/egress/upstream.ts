// The proxy that the host itself is behind.
import { request } from "node:http";
import { connect, type Socket } from "node:net";
import { unescape } from "node:querystring";
import type { Variables } from "../policy/environment.ts";
import { type Endpoint, formatEndpoint, isAddress } from "../policy/hosts.ts";
import { isInRange, isLoopbackHost } from "./addresses.ts";
import { Refusal } from "./refusal.ts";

/** One entry of NO_PROXY: `*`, a name with its subdomains, an address or a block, each with an optional port. */
function exempts(entry: string, { host, port }: Endpoint): boolean {
  const withoutPort = entry.replace(new RegExp(`(?<=^[^:]*|\\]):${port}$`), "");
  const name = withoutPort.replace(/^\*?\.|[[\]]/g, "");
  if (name === "*" || name === host) return true;
  return isAddress(host) ? isInRange(host, name) : host.endsWith(`.${name}`);
}

export function upstreamFor(variables: Variables, endpoint: Endpoint, tunnel: boolean): URL | undefined {
  const value = (name: string): string | undefined => variables[name] || variables[name.toUpperCase()];
  const text = value(tunnel ? "https_proxy" : "http_proxy") || value("all_proxy");
  const exemptions = (value("no_proxy") ?? "").toLowerCase().split(/[\s,]+/);
  if (!text || isLoopbackHost(endpoint.host) || exemptions.some((entry) => exempts(entry, endpoint))) return undefined;
  const url = text.includes("://") ? text : `http://${text}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return new URL(url);
  throw new Refusal(502, "the host's own proxy variable is not an http:// or https:// URL");
}

/** A URL's login as a header's value. A `%` that starts no escape stands for itself. */
export function basicLogin({ username, password }: URL): string | undefined {
  if (username === "" && password === "") return undefined;
  return `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString("base64")}`;
}

export function loginHeaders(upstream: URL): Record<string, string> {
  const login = basicLogin(upstream);
  return login === undefined ? {} : { "Proxy-Authorization": login };
}

export function endpointOf({ protocol, hostname, port }: URL): Endpoint {
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || (protocol === "https:" ? 443 : 80)) };
}

/** Begins TLS with an endpoint, over `socket` if one is given. An address is never sent as a server's name. */
export async function connectTls(endpoint: Endpoint, socket?: Socket): Promise<Socket> {
  const tls = await import("node:tls");
  return tls.connect({ ...endpoint, socket, servername: isAddress(endpoint.host) ? undefined : endpoint.host });
}

export async function connectToUpstream(upstream: URL): Promise<Socket> {
  return upstream.protocol === "http:" ? connect(endpointOf(upstream)) : connectTls(endpointOf(upstream));
}

/** Resolves when `socket`, which leads to the upstream proxy, has become a tunnel to the endpoint. */
export function tunnelThrough(socket: Socket, upstream: URL, endpoint: Endpoint): Promise<void> {
  const path = formatEndpoint(endpoint);
  const headers = { Host: path, ...loginHeaders(upstream) };
  return new Promise((resolve, reject) => {
    request({ method: "CONNECT", path, headers, createConnection: () => socket })
      .on("connect", ({ statusCode }, _, head) => {
        socket.unshift(head);
        if (statusCode === 200) return resolve();
        socket.destroy();
        reject(new Refusal(502, `the host's own proxy answered ${statusCode} for ${path}`));
      })
      .on("error", reject)
      .end();
  });
}
