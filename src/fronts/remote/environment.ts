// What `paddock serve` reads from its environment, checked before anything listens.
import { randomInt } from "node:crypto";
import { join } from "node:path";
import * as z from "zod";
import { PaddockError } from "../../base/errors.ts";
import { randomToken } from "../../base/secrets.ts";
import { readRecord, writeRecord } from "../../base/stored.ts";
import { isInRange, isLoopbackHost } from "../../boundary/egress/addresses.ts";
import type { Variables } from "../../boundary/policy/environment.ts";

const PREFIXES = ["PADDOCK_", "LOCAL_SHELL_MCP_"];
const SECRETS = { OAUTH_ADMIN_PIN: 8, OAUTH_JWT_SECRET: 32, TOKEN: 24 };
type SecretName = keyof typeof SECRETS;
const PLACEHOLDER =
  /change.?(?:me|this|it)|replace|placeholder|example|^your[-_ ]|^(?:dev|test|secret|password|admin)(?:[-_ ]?(?:secret|pin|token))?\d*$|^0?12345678|^(.)\1*$|^<.*>$/i;

export interface ServeEnvironment {
  /** An origin, with no slash at its end. */
  publicUrl: string | undefined;
  /** The name by which the pods of `--kubernetes` call this server. */
  podHost?: string;
  authMode: "oauth" | "token" | "none";
  token: string;
  pin: string;
  /** Paddock chose the PIN, so the person must be told it. */
  pinIsOwn: boolean;
  jwtSecret: string;
  trustedProxies: string[];
  allowedOrigins: string[];
  /** In place of `session.notify_url`, for a hub that has no configuration file. */
  notifyUrl: string | undefined;
  fullContainer: boolean;
}

const refuse = (message: string, hint: string): never => {
  throw new PaddockError("invalid_argument", message, hint);
};

export const isServeSecret = (variable: string): boolean =>
  PREFIXES.some((prefix) => [...Object.keys(SECRETS), "NOTIFY_URL"].some((name) => variable === prefix + name));

/** A file saved on Windows leaves a carriage return on each value, and `docker run --env-file` leaves the quotes. */
export function readVariable(variables: Variables, name: string): string | undefined {
  return PREFIXES.map((prefix) => variables[prefix + name]?.trim().replace(/^(["'])(.*)\1$/, "$2")).find(Boolean);
}

export function readList(variables: Variables, name: string): string[] {
  return (readVariable(variables, name) ?? "").split(/[\s,]+/).filter(Boolean);
}

function parsePublicUrl(text: string): string {
  const name = "PADDOCK_PUBLIC_BASE_URL";
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    refuse(`${name} is not a URL: ${text}.`, "It looks like https://paddock.example.org.");
  const { origin, href, pathname, protocol, hostname } = new URL(text);
  if (/\/mcp\/?$/.test(pathname))
    refuse(`${name} ends in /mcp.`, `Set it to ${origin}; only the client's URL ends in /mcp.`);
  if (href !== `${origin}/`)
    refuse(`${name} has more than a host: ${text}.`, `Paddock needs a host name of its own, as in ${origin}.`);
  if (protocol === "http:" && !isLoopbackHost(hostname.replace(/^\[|\]$/g, "")))
    refuse(`${name} is not https.`, "Tokens and the PIN would cross the network in the clear.");
  return origin;
}

function ownSecrets(folder: string): { pin: string; jwt_secret: string } {
  const path = join(folder, "secrets.json");
  const known = readRecord(path, z.object({ version: z.literal(1), pin: z.string(), jwt_secret: z.string() }));
  const made = {
    version: 1,
    pin: Array.from({ length: 3 }, () => randomInt(1000, 10_000)).join("-"),
    jwt_secret: randomToken(),
  };
  if (!known) writeRecord(path, made);
  return known ?? made;
}

/** `folder` keeps the secrets that Paddock makes itself, so that sign-ins survive a restart. */
export function readServeEnvironment(
  variables: Variables,
  host: string,
  folder: string,
  inContainer: boolean,
): ServeEnvironment {
  const read = (name: string): string | undefined => readVariable(variables, name);
  const list = (name: string): string[] => readList(variables, name);
  const url = read("PUBLIC_BASE_URL");
  const publicUrl = url === undefined ? undefined : parsePublicUrl(url);
  const mode = read("AUTH_MODE")?.toLowerCase() ?? "oauth";
  const authMode =
    mode === "oauth" || mode === "token" || mode === "none"
      ? mode
      : refuse(`PADDOCK_AUTH_MODE is ${mode}.`, "It must be oauth, token or none.");
  if (authMode === "none" && (!isLoopbackHost(host) || publicUrl))
    refuse(
      "PADDOCK_AUTH_MODE=none is for the loopback only, with no public URL.",
      "Anybody who could connect could run commands. Use oauth or token.",
    );

  function secret(name: SecretName, required: boolean): string | undefined {
    const value = read(name);
    const problem =
      value === undefined
        ? required && "is not set"
        : PLACEHOLDER.test(value)
          ? "is a placeholder"
          : value.length < SECRETS[name] && `is shorter than ${SECRETS[name]} characters`;
    if (problem && (required || publicUrl || !isLoopbackHost(host)))
      refuse(`PADDOCK_${name} ${problem}.`, "`openssl rand -hex 24` makes a good one.");
    return value;
  }
  const isPublicOauth = authMode === "oauth" && publicUrl !== undefined;
  const pin = secret("OAUTH_ADMIN_PIN", isPublicOauth);
  const jwtSecret = authMode === "oauth" ? secret("OAUTH_JWT_SECRET", isPublicOauth) : "";

  const trustedProxies = list("FORWARDED_ALLOW_IPS");
  const odd = trustedProxies.find((range) => range !== "*" && !isInRange(range.replace(/\/.*/, ""), range));
  if (odd) refuse(`PADDOCK_FORWARDED_ALLOW_IPS holds ${odd}.`, "It lists addresses or CIDR blocks, or is *.");
  const full = read("ALLOW_FULL_CONTAINER")?.toLowerCase() ?? "false";
  if (!/^(true|1|yes|on|false|0|no|off)$/.test(full))
    refuse(`PADDOCK_ALLOW_FULL_CONTAINER is ${full}.`, "It must be true or false.");
  const fullContainer = /^(true|1|yes|on)$/.test(full);
  if (fullContainer && !inContainer)
    refuse(
      "PADDOCK_ALLOW_FULL_CONTAINER is set, and this is not a container.",
      "It would open all of this machine's files. --writable-root adds one folder.",
    );

  const notifyUrl = read("NOTIFY_URL");
  if (notifyUrl !== undefined && !(/^https?:/i.test(notifyUrl) && URL.canParse(notifyUrl)))
    refuse("PADDOCK_NOTIFY_URL is not an http:// or https:// URL.", "It looks like https://ntfy.example.org/mine.");

  return {
    publicUrl,
    notifyUrl,
    authMode,
    token: (authMode === "token" && secret("TOKEN", true)) || "",
    pin: pin ?? ownSecrets(folder).pin,
    pinIsOwn: pin === undefined,
    jwtSecret: jwtSecret ?? ownSecrets(folder).jwt_secret,
    trustedProxies,
    allowedOrigins: list("ALLOWED_ORIGINS"),
    fullContainer,
  };
}
