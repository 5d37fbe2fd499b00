// The person's settings for an agent, as its copy inside may see them.
import { parse as parseJsonc, type ParseError } from "jsonc-parser";
import { parse as parseToml, stringify as stringifyToml } from "smol-toml";
import { holdsSecret, isSecretKey } from "../secret-patterns.ts";

export type Table = Record<string, unknown>;

/** MCP servers and headers hold tokens under any name. A helper that fetches a token would find none inside. */
const LEFT_OUT = /^(mcp|mcp_?servers|(http_)?headers|ANTHROPIC_CUSTOM_HEADERS|\w+Helper|aws\w+(Refresh|Export))$/i;
/** These would override the sandbox's own variables. */
const SANDBOXS_OWN = /^(\w+_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|TMPDIR)$/i;
/** These name a variable or a choice, and hold no token. */
const NAMES_ONLY = /^(env_key|\w+_env_var|\w+_credentials_store|preferred_auth_method)$/;

export function isTable(value: unknown): value is Table {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

function isKept(key: string, value: unknown): boolean {
  if (LEFT_OUT.test(key) || SANDBOXS_OWN.test(key)) return false;
  if (typeof value !== "string") return !(Array.isArray(value) && isSecretKey(key));
  // opencode fills `{env:NAME}` in from a variable.
  const isReference = NAMES_ONLY.test(key) || /^\{env:\w+\}$/.test(value);
  return !holdsSecret(value) && (isReference || !isSecretKey(key));
}

function valueWithoutSecrets(value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((item) => isKept("", item)).map(valueWithoutSecrets);
  return isTable(value) ? withoutSecrets(value) : value;
}

export function withoutSecrets(table: Table): Table {
  const kept = Object.entries(table).filter(([key, value]) => isKept(key, value));
  return Object.fromEntries(kept.map(([key, value]) => [key, valueWithoutSecrets(value)]));
}

export function overlay(base: Table, changes: Table): Table {
  const changed = Object.entries(changes).map(([key, value]): [string, unknown] => {
    const old = base[key];
    return [key, isTable(old) && isTable(value) ? overlay(old, value) : value];
  });
  return { ...base, ...Object.fromEntries(changed) };
}

/** Undefined for a file that is broken. A parser's own message would quote it. */
export function parseSettings(name: string, text: string): Table | undefined {
  if (name.endsWith(".toml")) {
    try {
      return parseToml(text);
    } catch {
      return undefined;
    }
  }
  const errors: ParseError[] = [];
  const value: unknown = parseJsonc(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  return errors.length === 0 && isTable(value) ? value : undefined;
}

export function formatSettings(name: string, table: Table): string {
  return `${name.endsWith(".toml") ? stringifyToml(table) : JSON.stringify(table, undefined, 2)}\n`;
}

/** Every text in some settings, with its key. */
export function textsIn(value: unknown, key: string = ""): [key: string, text: string][] {
  if (typeof value === "string") return [[key, value]];
  if (Array.isArray(value)) return value.flatMap((item) => textsIn(item, key));
  return isTable(value) ? Object.entries(value).flatMap(([name, inner]) => textsIn(inner, name)) : [];
}
