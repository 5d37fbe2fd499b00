// Tells which of a page's failed requests the sandbox caused. Chromium sees only a 403 or a failed tunnel, which any
// server can give, so each is looked up among what the proxy really refused.
import type { Refusal } from "../boundary/egress/refusal.ts";
import { type Endpoint, formatEndpoint, isLocalName, normalizeHost } from "../boundary/policy/hosts.ts";
import { refusalDenial } from "../explain/denials.ts";
import type { BrowserReply, BrowserRequest } from "../protocol/browser.ts";
import type { Denial } from "../protocol/grants.ts";
import type { ToolContext } from "./tool-context.ts";

const MAX_REMEMBERED = 1000;
const MAX_DENIALS = 8;

function endpointOf(origin: string): Endpoint | undefined {
  if (!URL.canParse(origin)) return undefined;
  const { hostname, port, protocol } = new URL(origin);
  const host = normalizeHost(hostname);
  const usualPort = ["https:", "wss:"].includes(protocol) ? 443 : 80;
  return host === undefined ? undefined : { host, port: Number(port) || usualPort };
}

/** Chromium goes to the loopback directly, so a server of the host's is missed just as a command misses it. */
function loopbackDenials({ host, port }: Endpoint, cause: string, context: ToolContext): Denial[] {
  const isLoopback = isLocalName(host) || host === "127.0.0.1" || host === "::1";
  if (!isLoopback || !cause.includes("ERR_CONNECTION_REFUSED")) return [];
  const stderr = `connect ECONNREFUSED 127.0.0.1:${port}`;
  return context.explain({ script: "", cwd: context.cwd, stdout: "", stderr, failed: true }).denied;
}

export class BrowserDenials {
  readonly #refused = new Map<string, Denial>();

  onRefused(endpoint: Endpoint, refusal: Refusal): void {
    if (this.#refused.size >= MAX_REMEMBERED) this.#refused.clear();
    this.#refused.set(formatEndpoint(endpoint), refusalDenial(endpoint.host, refusal));
  }

  onConnected(endpoint: Endpoint): void {
    this.#refused.delete(formatEndpoint(endpoint));
  }

  #denialsOf({ failedOrigins }: BrowserReply, context: ToolContext): Denial[] {
    const denials = new Map<string, Denial>();
    for (const { origin, cause } of failedOrigins.slice(0, 4 * MAX_DENIALS)) {
      const endpoint = endpointOf(origin);
      if (!endpoint) continue;
      const refused = this.#refused.get(formatEndpoint(endpoint));
      for (const denial of refused ? [refused] : loopbackDenials(endpoint, cause, context))
        denials.set(JSON.stringify(denial), denial);
    }
    return [...denials.values()].slice(0, MAX_DENIALS);
  }

  /** The same context, whose browser's replies have `denied`. */
  addTo(context: ToolContext): ToolContext {
    const request = async (asked: BrowserRequest): Promise<BrowserReply> => {
      const reply = await context.browser.request(asked);
      return { ...reply, denied: this.#denialsOf(reply, context) };
    };
    return { ...context, browser: { ...context.browser, request } };
  }
}
