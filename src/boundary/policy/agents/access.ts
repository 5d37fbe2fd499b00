// What an agent's preset adds to a session's settings: its model's hosts, and its API key as a credential.
import { unless } from "../../../base/errors.ts";
import type { GrantKind } from "../../../protocol/grants.ts";
import { type ConfiguredCredential, endpointOfUrl } from "../credentials/credential.ts";
import { presetHosts, resolveCredential } from "../credentials/resolve.ts";
import { isPassed, type Variables } from "../environment.ts";
import { formatEndpoint } from "../hosts.ts";
import type { ConfiguredGrant, Settings } from "../settings.ts";
import type { AgentPreset } from "./presets.ts";

const LOOPBACK_PORT = /^(?:localhost|127\.0\.0\.1|\[::1\]):(\d+)$/;

function grantFor(host: string): [GrantKind, string] {
  const port = LOOPBACK_PORT.exec(host)?.[1];
  return port === undefined ? ["host", host] : ["host_port", port];
}

/** The person's own credential for a key comes first. A key that they pass or set themselves needs none. */
function credentialsFor({ keys }: AgentPreset, settings: Settings, inherited: Variables): ConfiguredCredential[] {
  return Object.entries(keys).flatMap(([name, { env, api }]) => {
    const own = settings.credentials.find(
      (entry) => entry.name === name || resolveCredential(entry, inherited).env.includes(env),
    );
    if (own) return [own];
    const isChosen = isPassed(env, settings) || env in settings.environment.set;
    return inherited[env] && !isChosen ? [{ name, env, from: { env }, hosts: presetHosts(api, inherited) }] : [];
  });
}

/** `urls` are the APIs that the agent's own settings name. `keys` are the variables in which the agent will find a key. */
export function withAgentAccess(
  preset: AgentPreset,
  settings: Settings,
  inherited: Variables,
  urls: readonly string[],
  origin: Pick<ConfiguredGrant, "folder" | "source">,
): { settings: Settings; keys: string[] } {
  const credentials = credentialsFor(preset, settings, inherited);
  const named = urls.flatMap(
    (url) => unless(["invalid_argument"], () => formatEndpoint(endpointOfUrl(url, "It"))) ?? [],
  );
  const hosts = [
    ...named,
    ...Object.values(preset.keys).flatMap(({ api }) => presetHosts(api, inherited)),
    ...preset.hosts,
  ];
  const wanted = [
    ...credentials.map(({ name }): [GrantKind, string] => ["credential", name]),
    ...[...new Set(hosts)].map(grantFor),
  ];
  const held = credentials.flatMap((credential) => resolveCredential(credential, inherited).env);
  const isThere = (env: string): boolean =>
    held.includes(env) || Boolean(settings.environment.set[env] ?? inherited[env]);
  return {
    settings: {
      ...settings,
      credentials: [...new Set([...settings.credentials, ...credentials])],
      grants: [...wanted.map(([kind, name]) => ({ kind, name, ...origin })), ...settings.grants],
    },
    keys: Object.values(preset.keys).flatMap(({ env }) => (isThere(env) ? [env] : [])),
  };
}
