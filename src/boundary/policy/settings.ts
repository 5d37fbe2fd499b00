import { DEFAULT_RESULT_BYTES } from "../../base/limits.ts";
import type { GapName } from "./gaps.ts";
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

/** What a sandbox, and the session around it, is asked to be. */
export interface Settings {
  profile: ProfileName;
  backend: BackendName | "auto";
  acceptGaps: GapName[];
  /** Real paths. */
  filesystem: Record<Access, string[]>;
  environment: EnvironmentRules;
  unixSockets: "own" | "none";
  network: NetworkRules;
  /** The files that these came from, which the sandbox must not change. */
  configFiles: string[];
  maxResultBytes: number;
  checkpoints: boolean;
  browser: { enabled: boolean; executable?: string };
}

export function defaultSettings(profile: ProfileName): Settings {
  return {
    profile,
    backend: "auto",
    acceptGaps: [],
    filesystem: { read_write: [], read_only: [], deny: [] },
    environment: { pass: [], remove: [], set: {} },
    unixSockets: "own",
    network: { enabled: false, allow: [], deny: [] },
    configFiles: [],
    maxResultBytes: DEFAULT_RESULT_BYTES,
    checkpoints: true,
    browser: { enabled: false },
  };
}
