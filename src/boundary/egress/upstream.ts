// The proxy that the host itself is behind.
import { request } from "node:http";
import { connect, type Socket } from "node:net";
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

export function loginHeaders({ username, password }: URL): Record<string, string> {
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
  return username ? { "Proxy-Authorization": `Basic ${login}` } : {};
}

export async function connectToUpstream({ protocol, hostname, port }: URL): Promise<Socket> {
  const host = hostname.replace(/^\[|\]$/g, "");
  if (protocol === "http:") return connect({ host, port: Number(port || 80) });
  const tls = await import("node:tls");
  return tls.connect({ host, port: Number(port || 443), servername: isAddress(host) ? undefined : host });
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
