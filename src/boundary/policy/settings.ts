import { DEFAULT_RESULT_BYTES, MIB } from "../../base/limits.ts";
import { isWithin } from "../../os/paths.ts";
import type { GrantKind } from "../../protocol/grants.ts";
import type { ConfiguredCredential } from "./credentials/credential.ts";
import type { GapName } from "./gaps.ts";
import { formatGlob, matchesGlob, type Glob } from "./globs.ts";
import type { Limits } from "./limits.ts";
import type { ProfileName } from "./profiles.ts";
import type { Access } from "./rules.ts";

export const BACKEND_NAMES = ["bubblewrap", "landlock", "seatbelt", "mxc", "none"] as const;
export type BackendName = (typeof BACKEND_NAMES)[number];

export interface EnvironmentRules {
  pass: string[];
  remove: string[];
  set: Record<string, string>;
}

export interface NetworkRules {
  /** The host's own network, with no proxy and no rules. */
  enabled: boolean;
  /** Normalised host patterns. */
  allow: string[];
  deny: string[];
}

/** An entry of `session.grants`, as it is written. */
export interface ConfiguredGrant {
  kind: GrantKind;
  name: string;
  /** The real path at which a relative name starts. */
  folder: string;
  /** The file or option that holds it. */
  source: string;
}

/** What a sandbox, and the session around it, is asked to be. */
export interface Settings {
  profile: ProfileName;
  backend: BackendName | "auto";
  acceptGaps: GapName[];
  /** Real paths. */
  filesystem: Record<Access, string[]>;
  /** The entries of `deny` that hold a wildcard. */
  denyGlobs: Glob[];
  /** The entries of `mask`. */
  masks: Glob[];
  environment: EnvironmentRules;
  unixSockets: "own" | "none";
  network: NetworkRules;
  limits: Limits;
  /** What a session is granted as it starts. */
  grants: ConfiguredGrant[];
  credentials: ConfiguredCredential[];
  /** The files that these came from, which the sandbox must not change. */
  configFiles: string[];
  maxResultBytes: number;
  checkpoints: boolean;
  /** How much a project's earlier steps may take. */
  historyBytes: number;
  /** It is told when a request waits. Its path and login may be secrets. */
  notifyUrl?: string;
  browser: { enabled: boolean; executable?: string };
}

export function defaultSettings(profile: ProfileName): Settings {
  return {
    profile,
    backend: "auto",
    acceptGaps: [],
    filesystem: { read_write: [], read_only: [], deny: [] },
    denyGlobs: [],
    masks: [],
    environment: { pass: [], remove: [], set: {} },
    unixSockets: "own",
    network: { enabled: false, allow: [], deny: [] },
    limits: {},
    grants: [],
    credentials: [],
    configFiles: [],
    maxResultBytes: DEFAULT_RESULT_BYTES,
    checkpoints: true,
    historyBytes: 1024 * MIB,
    browser: { enabled: false },
  };
}

/** The entry of `deny` that covers a real path, if one does. */
export function denyingEntry(
  settings: { filesystem: { deny: string[] }; denyGlobs: Glob[] },
  path: string,
): string | undefined {
  const glob = settings.denyGlobs.find((candidate) => matchesGlob(candidate, path));
  return glob ? formatGlob(glob) : settings.filesystem.deny.find((denied) => isWithin(path, denied));
}
