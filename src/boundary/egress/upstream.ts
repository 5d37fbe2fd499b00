// The proxy that the host itself is behind.
import { request } from "node:http";
import { connect, type Socket } from "node:net";
import type { Variables } from "../policy/environment.ts";
import { type Endpoint, formatEndpoint, isAddress } from "../policy/hosts.ts";
import { isInRange, isLoopbackHost } from "./addresses.ts";
import { Refusal } from "./route.ts";

function isExempt(list: string, { host, port }: Endpoint): boolean {
  return list
    .toLowerCase()
    .split(/[\s,]+/)
    .map((entry) => entry.replace(new RegExp(`(?<=^[^:]*|\\]):${port}$`), "").replace(/^\*?\.|[[\]]/g, ""))
    .some(
      (entry) =>
        entry === "*" || host === entry || (isAddress(host) ? isInRange(host, entry) : host.endsWith(`.${entry}`)),
    );
}

export function upstreamFor(variables: Variables, endpoint: Endpoint, tunnel: boolean): URL | undefined {
  const value = (name: string): string | undefined => variables[name] || variables[name.toUpperCase()];
  const text = value(tunnel ? "https_proxy" : "http_proxy") || value("all_proxy");
  if (!text || isLoopbackHost(endpoint.host) || isExempt(value("no_proxy") ?? "", endpoint)) return undefined;
  const url = text.includes("://") ? text : `http://${text}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return new URL(url);
  throw new Refusal(502, "the host's own proxy variable is not an http:// or https:// URL");
}

export function loginHeaders({ username, password }: URL): Record<string, string> {
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
  return username ? { "Proxy-Authorization": `Basic ${login}` } : {};
}

export async function dialUpstream({ protocol, hostname, port }: URL): Promise<Socket> {
  const host = hostname.replace(/^\[|\]$/g, "");
  if (protocol === "http:") return connect({ host, port: Number(port || 80) });
  const tls = await import("node:tls");
  return tls.connect({ host, port: Number(port || 443), servername: isAddress(host) ? undefined : host });
}

export function tunnelThrough(socket: Socket, upstream: URL, endpoint: Endpoint): Promise<Socket> {
  const path = formatEndpoint(endpoint);
  const headers = { Host: path, ...loginHeaders(upstream) };
  return new Promise((resolve, reject) => {
    request({ method: "CONNECT", path, headers, createConnection: () => socket })
      .on("connect", ({ statusCode }, _, head) => {
        socket.unshift(head);
        if (statusCode === 200) return resolve(socket);
        socket.destroy();
        reject(new Refusal(502, `the host's own proxy answered ${statusCode} for ${path}`));
      })
      .on("error", reject)
      .end();
  });
}
