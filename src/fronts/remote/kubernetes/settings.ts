// What `paddock serve --kubernetes` reads from its environment.
import { networkInterfaces } from "node:os";
import { PaddockError } from "../../../base/errors.ts";
import type { Variables } from "../../../boundary/policy/environment.ts";
import { normalizePattern } from "../../../boundary/policy/hosts.ts";
import { readList, readVariable } from "../environment.ts";

// With the clean-up after a failure, a call still answers within 50 seconds.
const MAX_START_SECONDS = 40;
const REQUEST_MS = 8000;
const REMOVAL_MS = 5000;

export interface PodSettings {
  maxSessions: number;
  maxPerSignIn: number;
  idleMs: number;
  /** How long jobs and requests can keep a session that nobody calls. */
  unattendedMs: number;
  startMs: number;
  cloneMs: number;
  /** For one request to the API server. */
  requestMs: number;
  /** How long a call waits for a clean-up, which then goes on without it. */
  removalMs: number;
  /** The origin by which pods reach the hub. */
  hubUrl: string | undefined;
  hubName: string | undefined;
  repositoryHosts: string[];
}

function refuse(name: string, value: string, hint: string): never {
  throw new PaddockError("invalid_argument", `PADDOCK_${name} is ${value}.`, hint);
}

function parseHubUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  return refuse("HUB_URL", text, "It is an origin with no path, such as http://paddock.paddock.svc:8765.");
}

export function readPodSettings(variables: Variables): PodSettings {
  function wholeNumber(name: string, usual: number, highest: number = 999_999_999): number {
    const text = readVariable(variables, name) ?? String(usual);
    if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= highest) return Number(text);
    return refuse(name, text, `It must be a whole number from 1 to ${highest}.`);
  }
  const hubUrl = readVariable(variables, "HUB_URL");
  const hubName = readVariable(variables, "HUB_NAME");
  if (hubName !== undefined && !/^[a-z\d]([a-z\d.-]{0,61}[a-z\d])?$/i.test(hubName))
    refuse("HUB_NAME", hubName, "It becomes a label: up to 63 letters and digits, with - or . between them.");
  const repositoryHosts = readList(variables, "REPOSITORY_HOSTS");
  const startMs = wholeNumber("SESSION_START_SECONDS", MAX_START_SECONDS, MAX_START_SECONDS) * 1000;
  return {
    maxSessions: wholeNumber("MAX_SESSIONS", 20),
    maxPerSignIn: wholeNumber("MAX_SESSIONS_PER_SIGN_IN", 5),
    idleMs: wholeNumber("SESSION_IDLE_SECONDS", 3600) * 1000,
    unattendedMs: wholeNumber("SESSION_UNATTENDED_SECONDS", 86_400) * 1000,
    startMs,
    requestMs: Math.min(REQUEST_MS, startMs),
    removalMs: Math.min(REMOVAL_MS, startMs / 2),
    cloneMs: wholeNumber("SESSION_CLONE_SECONDS", 900) * 1000,
    hubUrl: hubUrl === undefined ? undefined : parseHubUrl(hubUrl),
    hubName,
    repositoryHosts: repositoryHosts.length > 0 ? repositoryHosts.map(normalizePattern) : ["*"],
  };
}

/** For a hub with no other name: the address that it listens on, or else this machine's first. */
export function addressOfHub(listenHost: string, localUrl: string): string {
  if (!["0.0.0.0", "::"].includes(listenHost)) return localUrl;
  const addresses = Object.values(networkInterfaces()).flat();
  const first = addresses.find((address) => address?.family === "IPv4" && !address.internal);
  return first ? `http://${first.address}:${new URL(localUrl).port || 80}` : localUrl;
}
