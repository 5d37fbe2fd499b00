// Fills in what an entry of `credentials` leaves to its preset.
import type { Variables } from "../environment.ts";
import { formatEndpoint, splitPort } from "../hosts.ts";
import { type ConfiguredCredential, type Credential, endpointOfUrl } from "./credential.ts";
import { PRESETS } from "./presets.ts";

/** A model's API may have been moved by a variable, and its key then belongs to that host alone. */
export function presetHosts(name: string, inherited: Variables): string[] {
  const { hosts = [], baseUrl } = PRESETS.get(name) ?? {};
  const url = baseUrl && inherited[baseUrl];
  return baseUrl && url ? [formatEndpoint(endpointOfUrl(url, baseUrl))] : hosts;
}

export function resolveCredential(configured: ConfiguredCredential, inherited: Variables): Credential {
  const { name, env, from, allow, headers = [] } = configured;
  const hosts = configured.hosts ?? presetHosts(name, inherited);
  const own = env === undefined ? [] : [env];
  const preset = PRESETS.get(name);
  const variables = [...new Set([...own, ...(preset?.env ?? [])])];
  const [host] = splitPort(hosts[0] ?? "");
  const usualSources = [...variables.map((variable) => ({ env: variable })), ...(preset?.fallback?.(host) ?? [])];
  return {
    name,
    env: [...variables, ...((configured.hosts && preset?.envForOtherHosts) ?? [])],
    sources: from ? [from] : usualSources,
    hosts,
    allow,
    headers,
    client: preset ? preset.client : "git",
    isGitHub: preset?.isGitHub,
    prefix: preset?.prefix,
    power: preset?.power ?? "act as you there, as far as the token lets it",
  };
}
