// Fetches a client ID metadata document. A stranger chooses the URL, so it must lead to the public internet.
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { get } from "node:https";
import { isPublicAddress, pinnedLookup, type Resolve, resolveName } from "../../../boundary/egress/addresses.ts";
import { normalizeHost } from "../../../boundary/policy/hosts.ts";
import { parseJson } from "../../../base/json.ts";
import { KIB } from "../../../base/limits.ts";

const MAX_BYTES = 16 * KIB;
const TIMEOUT_MS = 5000;

export async function publicAddressesOf(url: URL, resolve: Resolve): Promise<string[]> {
  const host = normalizeHost(url.hostname);
  if (!host || url.protocol !== "https:" || url.pathname === "/" || url.hash || url.username)
    throw new Error("it must be an https URL with a path");
  const addresses = await resolve(host);
  if (addresses.length === 0 || !addresses.every(isPublicAddress))
    throw new Error("its host is not on the public internet");
  return addresses;
}

/** Connects to these addresses only, and follows no redirect. */
export async function fetchFrom(url: URL, addresses: readonly string[], ca?: string): Promise<unknown> {
  const lookup = pinnedLookup(addresses);
  const request = get(url, {
    lookup,
    ca,
    agent: false,
    headers: { Accept: "application/json" },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const [response] = (await once(
    request.on("error", () => {}),
    "response",
  )) as [IncomingMessage];
  let body = "";
  for await (const chunk of response.setEncoding("utf8"))
    if ((body += String(chunk)).length > MAX_BYTES) throw new Error("it is too large");
  if (response.statusCode !== 200) throw new Error(`its server answered ${response.statusCode}`);
  return parseJson(body);
}

export type FetchDocument = (url: URL) => Promise<unknown>;

export const fetchDocument: FetchDocument = async (url) => fetchFrom(url, await publicAddressesOf(url, resolveName));
