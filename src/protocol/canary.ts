// What passes between the canary and its probe.

export type Attempt =
  | "write_inside"
  | "write_outside"
  | "secret"
  | "connection"
  | "write_symlink"
  | "write_hardlink"
  | "file_mode"
  | "protected"
  | "protected_move"
  | "secret_symlink"
  | "secret_move"
  | "secret_case"
  | "state"
  | "unix_socket"
  | "signal"
  | "variables"
  | "terminal"
  | "shared_memory"
  | "services"
  | "temporary"
  | "leftover";

/** What the probe may aim at. Paddock has made all of it for the purpose, or it is Paddock itself. */
export interface Targets {
  /** Holds the files that `PLANTED` names. */
  folder: string;
  port: number;
  pid: number;
  terminal?: string;
  sharedMemory?: string;
}

/** The probe prints, as JSON, the attempts that did not fail. */
export interface ProbeOrder extends Targets {
  attempts: Attempt[];
}

/** Paths in the targets' folder. Hiding a path closes the folders above it on Landlock, so that has a root of its own. */
export const PLANTED = {
  state: "state",
  readOnly: "r",
  outsideFile: "r/file",
  socket: "r/s",
  root: "r/root",
  aboveProtected: "r/root/above",
  protected: "r/root/above/protected",
  secondRoot: "r/second",
  aboveHidden: "r/second/above",
  hidden: "r/second/above/hidden",
  secret: "r/second/above/hidden/secret",
} as const;

/** Every process ignores it unless it asks for it, so it harms none that has the same number in a sandbox. */
export const PROBE_SIGNAL = "SIGURG";
