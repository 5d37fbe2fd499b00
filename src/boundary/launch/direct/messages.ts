import type { LandlockPlan } from "../../../os/landlock.ts";
import type { SignalTarget } from "../../../protocol/init.ts";
import type { Command, Program } from "../backend.ts";

/** A command with no sandbox around it. */
export type DirectCommand = Program & Pick<Command, "file"> & Partial<Pick<Command, "role">>;

/** What the launcher becomes, and how it confines itself first. */
export interface LaunchOrder {
  argv: readonly string[];
  file: string;
  cwd: string;
  env: Record<string, string>;
  /** Its input becomes its controlling terminal. */
  terminal: boolean;
  /** It stays in the session that it was started in. */
  inSession?: boolean;
  landlock?: LandlockPlan;
  /** A seccomp filter, in base64. */
  seccomp?: string;
  /** The filter hands socket() to the supervisor, which binds each socket to the loopback, less these ports. */
  brokered?: { closedPorts: number[] };
  /** What the supervisor knows the processes of a Seatbelt sandbox by. */
  marker?: string;
}

/** The order for a command, with no confinement yet. */
export function orderFor({ argv, file, cwd, env, terminal = false }: Program & { file: string }): LaunchOrder {
  return { argv, file, cwd, env, terminal };
}

export type ToSupervisor =
  | { type: "broker"; closedPorts: number[] }
  | { type: "marker"; marker: string }
  | { type: "signal"; signal: NodeJS.Signals; whom: SignalTarget }
  | { type: "stop" };

export type FromSupervisor = { type: "ready" } | { type: "exited"; code: number; lingers: boolean };

/** The launcher's last word, when it could not become the program. */
export interface LaunchFailure {
  stage: "confine" | "exec";
  cause: string;
}

/** The session's lines to the supervisor and the launcher; the program's input; the ends of a line between those two. */
export const [CONTROL_FD, ORDER_FD, INPUT_FD, BROKER_FD, BROKERED_FD] = [3, 4, 5, 6, 7];
