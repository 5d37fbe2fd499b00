import type { PaddockError } from "../../base/errors.ts";
import type { Locations } from "../../os/locations.ts";
import type { Loopback } from "../../os/loopback.ts";
import type { Grant } from "../../protocol/grants.ts";
import type { GapName } from "../policy/gaps.ts";
import type { Policy } from "../policy/resolve.ts";
import type { PathRule } from "../policy/rules.ts";
import type { BackendName, Settings } from "../policy/settings.ts";
import type { FindLauncher } from "./launchers.ts";
import type { Mounts, Storage } from "./storage.ts";

export interface Command {
  argv: readonly string[];
  /** The file that `argv[0]` names. */
  file: string;
  cwd: string;
  env: Record<string, string>;
  /** The descriptors of its three streams. The caller keeps them, and closes them. */
  stdio: readonly [number | "ignore", number, number];
  /** Its input is a pseudo-terminal, which becomes its controlling one. */
  terminal?: boolean;
  unixSockets: "own" | "none";
  /** The host's whole network, or the ports of the host's loopback where a backend has no loopback of its own. */
  network: "open" | readonly number[];
  /** Called when a launch has failed and is made again: all on stderr so far was the launcher's. */
  onRetry?: () => void;
  /** One of Paddock's own long-lived helpers. It holds no placeholders, and refuses their names itself. */
  resident?: boolean;
}

/** All of a command but its program. */
export type Setting = Omit<Command, "argv" | "file">;

export type Exit =
  | { started: true; code: number }
  /** The program never ran. The launcher has said why on the command's stderr, which `explain` reads. */
  | { started: false; explain(stderr: string): PaddockError };

/** A program and all that it starts. */
export interface ProcessTree {
  /** The program's own end. */
  readonly exited: Promise<Exit>;
  /** The end of the last process. */
  readonly gone: Promise<void>;
  /** After `exited`: whether processes live on. */
  lingers(): Promise<boolean>;
  /** Signals the program alone, as `kill` does, or its process group, as a terminal does. */
  signal(signal: NodeJS.Signals, whom: "program" | "group"): void;
  /** SIGTERM to every process, a short wait, then SIGKILL. Resolves as `gone` does. */
  stop(): Promise<void>;
  /** Applies a restricting rule to the running tree. False when that cannot be done. */
  cover(rule: PathRule): Promise<boolean>;
}

export const STOP_GRACE_MS = 2000;
/** A launcher that has not started by now is taken to hang. */
export const LAUNCH_TIMEOUT_MS = 5000;

/** Turns a resolved policy and a command into a running process tree. */
export interface Backend {
  readonly name: BackendName;
  /** What it does not enforce of these settings. */
  readonly gaps: readonly GapName[];
  /** What the person should know of how it differs. */
  readonly notes: readonly string[];
  readonly mounts: Mounts;
  /** Whether it has died, and must be opened again. */
  readonly closed: boolean;
  /** The prefix under which this process sees the sources of private areas. */
  readonly viewRoot: string;
  /** Undefined when its programs cannot reach a proxy. */
  readonly loopback: Loopback | undefined;
  /** Whether an earlier probe still stands. */
  readonly proof?: { holds: boolean; keep(): void; drop(): void };
  /** It is used only after it has been seen to block what it must. */
  readonly needsCanary?: boolean;
  /** Names the cause when its launcher ran, and printed this instead of starting the program. */
  explainProbe?(output: string): PaddockError;
  /** Why it cannot carry out a grant. */
  whyNot?(grant: Grant): string | undefined;
  launch(policy: Policy, command: Command): Promise<ProcessTree>;
  /** Removes what a crashed run left in the writable roots. */
  sweep(policy: Policy): void;
  close(): Promise<void>;
}

export interface BackendContext {
  settings: Settings;
  workspace: string;
  locations: Locations;
  find: FindLauncher;
  /** Keeps code that the backend runs unconfined read-only. */
  trust: (path: string) => void;
  storage: Storage;
  /** It runs one program, whose end is the end of all that it started. */
  oneShot: boolean;
  hasWritableRoot: boolean;
  acceptedGaps: readonly GapName[];
}

export type OpenBackend = (context: BackendContext) => Promise<Backend>;
