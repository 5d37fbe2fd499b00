// The library's public types. The build copies this file into the package's declarations, so it imports only Node's.
import type { Readable, Writable } from "node:stream";

/** The keys are those under `sandbox:` in a configuration file. No file is read. */
export interface SandboxPolicy {
  /** The workspace, and where relative paths start. Default: the current folder. */
  cwd?: string;
  /** Default: `read_only`. */
  profile?: "read_only" | "workspace" | "agent";
  backend?: "auto" | "bubblewrap" | "landlock" | "seatbelt" | "mxc";
  accept_gaps?: string[];
  filesystem?: { read_write?: string[]; read_only?: string[]; deny?: string[]; mask?: string[] };
  environment?: { pass?: string[]; remove?: string[]; set?: Record<string, string> };
  /** For all programs together. `memory` is in bytes, or as in "4G". */
  limits?: { memory?: string | number; processes?: number; cpus?: number };
  unix_sockets?: "own" | "none";
  network?: "restricted" | "enabled" | { proxy: { domains: { allow?: string[]; deny?: string[] } } };
}

export interface SpawnOptions {
  /** Where the program starts. It never widens what is writable. */
  cwd?: string;
  /** Added to the policy's environment. */
  env?: Record<string, string>;
}

export interface SandboxedProcess {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** The program's status: 128 + N after signal N. Rejects when it never ran. */
  exited: Promise<number>;
  /** Why the sandbox has stopped it, as for a limit. */
  readonly note: string | undefined;
  /** Signals the program alone. Default: SIGTERM. */
  kill(signal?: NodeJS.Signals): void;
  /** Ends it and all that it started. */
  stop(): Promise<void>;
}

export interface RunResult {
  exitCode: number;
  stdout: string;
  stderr: string;
  /** Why the sandbox stopped it, as for a limit. */
  note?: string;
  /** What the sandbox blocked. */
  denied: { kind: "write" | "read" | "network" | "env"; target: string }[];
}

export interface Sandbox {
  readonly backend: string;
  readonly gaps: readonly string[];
  spawn(argv: readonly string[], options?: SpawnOptions): Promise<SandboxedProcess>;
  /** Runs a program to its end, and stops whatever it leaves behind. */
  run(argv: readonly string[], options?: SpawnOptions & { stdin?: string }): Promise<RunResult>;
  /** Ends every process, and removes the private folders. */
  close(): Promise<void>;
}

/** Rejects with an error whose `code`, `message` and `hint` name the cause. */
export type OpenSandbox = (policy?: SandboxPolicy) => Promise<Sandbox>;
