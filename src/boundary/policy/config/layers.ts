// Layers become one flat table of values, each with its source. Maps merge, lists replace, and null resets.
import type { Config } from "./schema.ts";

export interface Layer {
  source: string;
  config: Config;
  /** Where its relative paths start. By default, the launch folder. */
  folder?: string;
  /** The lists that this layer adds to. It can neither replace nor reset them. */
  adds?: readonly string[];
}

export interface Sourced {
  value: string | number | boolean;
  source: string;
  folder?: string;
}

/** By dotted key. A list has a source for each item. */
export type Values = Map<string, Sourced | Sourced[]>;

export const DENY_LISTS = ["sandbox.filesystem.deny", "sandbox.filesystem.mask", "sandbox.network.proxy.domains.deny"];

/** A preset is named by a key with nothing under it, so each credential has a value of its own. */
export const CREDENTIAL_KEY = /^credentials\.([^.]+)$/;

function reset(values: Values, key: string): void {
  for (const known of values.keys()) if (known === key || known.startsWith(`${key}.`)) values.delete(known);
}

function apply(values: Values, key: string, value: unknown, layer: Layer): void {
  if (value === undefined) return;
  // `github:` with nothing after it is null to YAML. With no entry to reset, it can only be meant as `github: {}`.
  if (value === null && CREDENTIAL_KEY.test(key) && !values.has(key)) return apply(values, key, {}, layer);
  if (typeof value === "object" && value !== null && !Array.isArray(value)) {
    // A map takes the place of `network: enabled`.
    values.delete(key);
    if (CREDENTIAL_KEY.test(key)) values.set(key, { value: "named", source: layer.source });
    // A token has one source.
    if (/^credentials\.[^.]+\.from$/.test(key)) reset(values, key);
    for (const [name, inner] of Object.entries(value)) apply(values, key ? `${key}.${name}` : name, inner, layer);
    return;
  }
  reset(values, key);
  const sourced = (item: unknown): Sourced => ({
    value: item as Sourced["value"],
    source: layer.source,
    folder: layer.folder,
  });
  if (value !== null) values.set(key, Array.isArray(value) ? value.map(sourced) : sourced(value));
}

export function listAt(values: Values, key: string): Sourced[] {
  return [values.get(key) ?? []].flat();
}

export function mergeLayers(layers: readonly Layer[]): Values {
  const values: Values = new Map();
  for (const layer of layers) {
    const kept = (layer.adds ?? []).map((key) => [key, listAt(values, key)] as const);
    apply(values, "", layer.config, layer);
    for (const [key, earlier] of kept) {
      const all = [...new Set([...earlier, ...listAt(values, key)])];
      if (all.length > 0) values.set(key, all);
    }
  }
  return values;
}

/** The part of a layer that can only take access away. */
export function deniesOf({ sandbox }: Config): Config {
  const hosts = typeof sandbox?.network === "object" ? sandbox.network?.proxy?.domains?.deny : undefined;
  const { deny, mask } = sandbox?.filesystem ?? {};
  return {
    sandbox: {
      filesystem: { ...(deny && { deny }), ...(mask && { mask }) },
      ...(hosts && { network: { proxy: { domains: { deny: hosts } } } }),
    },
  };
}
