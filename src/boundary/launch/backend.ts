// What a backend is: it turns a policy and a command into a running process tree.
import { PaddockError } from "../../base/errors.ts";
import type { DiskSnapshot } from "../../os/disk.ts";
import type { Locations } from "../../os/locations.ts";
import type { Loopback } from "../../os/loopback.ts";
import type { ProcessRow } from "../../os/processes.ts";
import type { Grant } from "../../protocol/grants.ts";
import type { SignalTarget } from "../../protocol/init.ts";
import type { Variables } from "../policy/environment.ts";
import type { GapName } from "../policy/gaps.ts";
import type { Policy } from "../policy/resolve.ts";
import type { BackendName, Settings } from "../policy/settings.ts";
import type { FindLauncher } from "./launchers.ts";
import type { Layout, Storage } from "./storage.ts";

/** A program, and what it starts with. */
export interface Program {
  argv: readonly string[];
  cwd: string;
  env: Record<string, string>;
  /** The descriptors of its three streams. The caller keeps them, and closes them. */
  stdio: readonly [number | "ignore", number, number];
  /** Its input is a pseudo-terminal, which becomes its controlling one. */
  terminal?: boolean;
}

/** What a sandbox is, besides its paths. */
export interface Needs {
  unixSockets: "own" | "none";
  /** The host's whole network, or the ports of the host's loopback where a backend has no loopback of its own. */
  network: "open" | readonly number[];
  /** Whether the proxy lets any host through. */
  hasAllowedHost?: boolean;
  /** A terminal that it must be able to open by name, where the sandbox has no terminals of its own. */
  terminalDevice?: string;
}

export interface Command extends Program, Needs {
  /** The file that `argv[0]` names. */
  file: string;
  /** A helper is one of Paddock's own programs. It has no network, and refuses absent protected names itself. */
  role: "program" | "helper" | "init";
  /** Called when the host has outdated a plan before the program started: all on stderr so far was the launcher's. */
  onReplan?: () => void;
}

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
  /** Signals the program alone, as `kill` does; its process group, as a terminal does; or every process. */
  signal(signal: NodeJS.Signals, whom: SignalTarget): void;
  /** SIGTERM to every process, a short wait, then SIGKILL. Resolves as `gone` does. */
  stop(): Promise<void>;
  /** Its processes, by the host's numbers. Parents come before their children, and launchers are left out. */
  members?(table: readonly ProcessRow[]): number[];
}

/** A launcher that has not started by now is taken to hang. A busy machine can need many seconds. */
export const LAUNCH_TIMEOUT_MS = 20_000;

/** `outdated`: the disk changed meanwhile, so ask again with a fresh policy. `unfit`: it takes a new sandbox. */
export type Fit = "ready" | "outdated" | "unfit";

/** A long-lived sandbox, with the init as its first process. */
export interface SharedSandbox {
  readonly tree: ProcessTree;
  /** Where terminals for its commands come from, if not from the host's /dev/ptmx. */
  readonly multiplexer?: string;
  /**
   * Brings it up to a policy, for a command that is about to start. It throws when it may be looser than that. With
   * `mayReplace`, a new sandbox would cost no job its life.
   */
  prepare(policy: Policy, disk: DiskSnapshot, needs: Needs, mayReplace: boolean): Promise<Fit>;
  /** Applies to running commands what has fallen off, and what is newly hidden. */
  tighten?: (policy: Policy, disk: DiskSnapshot) => Promise<void>;
  /** `tighten` is to be called whenever the host has mounted something. */
  onHostMount?(tighten: () => unknown): void;
  /** Called when no command is left. */
  rest?(): void;
  /** Called when its last process has gone. */
  close(): void;
}

/** One line of what `config resolve --plan` shows. */
export interface PlanStep {
  type: string;
  path?: string;
  detail?: string;
}

export interface Backend {
  readonly name: BackendName;
  /** What it does not enforce of these settings. */
  readonly gaps: readonly GapName[];
  /** What the person should know of how it differs. */
  readonly notes: readonly string[];
  /** Where it puts the private storage. */
  readonly layout: Layout;
  /** Whether it has died, and must be opened again. */
  readonly closed: boolean;
  /** Undefined when its programs cannot reach a proxy. */
  readonly loopback: Loopback | undefined;
  /** It is used only after it has been seen to block what it must. */
  readonly needsCanary?: boolean;
  /** Why it cannot carry out a grant. */
  whyNot?(grant: Grant): string | undefined;
  /** Starts a sandbox around one program. It ends with that program. */
  launch(currentPolicy: () => Policy, command: Command): Promise<ProcessTree>;
  /** Starts a sandbox around the init. Without this, each command is launched by itself. */
  launchShared?(currentPolicy: () => Policy, command: Command): Promise<SharedSandbox>;
  describe(policy: Policy, needs: Needs): PlanStep[];
  close?(): Promise<void>;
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
  inherited: Variables;
  warn: (text: string) => void;
}

export type OpenBackend = (context: BackendContext) => Promise<Backend>;

/** For a sandbox that was set up, and in which a program of Paddock's own then failed. */
export function probeFailure(program: string, code: number, output: string): PaddockError {
  const isNested = /sandbox_apply: Operation not permitted/.test(output);
  return new PaddockError(
    "sandbox_setup_failed",
    `${program} could not run inside the sandbox (exit ${code}): ${output.replace(/^paddock: /, "").trim()}`,
    isNested
      ? "Paddock is already inside a sandbox, and macOS cannot nest them. Start it from an ordinary terminal."
      : "`paddock doctor` tries each part.",
  );
}

/** For a program that nobody approves command by command, and that would otherwise have all the person's rights. */
export function requireSandbox({ name, notes }: Backend): void {
  if (name === "none")
    throw new PaddockError("sandbox_setup_failed", "The backend is none, so nothing is run.", notes.join(" "));
}

export function keepsChanging(what: string): PaddockError {
  return new PaddockError(
    "sandbox_setup_failed",
    `${what} kept changing while the sandbox was being set up.`,
    "Run the command again, or stop the job that changes it.",
  );
}

export const revokedReason = ({ target }: Grant): string => `its access to ${target} was revoked`;
