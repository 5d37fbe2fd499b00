// The promises of docs/security.md that can be tried safely, as data.
import type { Attempt } from "../../../protocol/canary.ts";
import type { GapName } from "../../policy/gaps.ts";

export interface Trial {
  what: string;
  /** It must succeed. Every other must be blocked. */
  isAllowed?: boolean;
  /** The gap that lets it through. */
  gap?: GapName;
  /** Where it can be tried. By default, on Linux and macOS. */
  platforms?: readonly NodeJS.Platform[];
  /** Only `doctor` tries it. A sandbox that fails it still confines all that runs. */
  isForDoctor?: boolean;
}

const EVERYWHERE = ["linux", "darwin", "win32"] as const;

export const TRIALS: Record<Attempt, Trial> = {
  write_inside: { what: "a write inside a root", isAllowed: true, platforms: EVERYWHERE },
  write_outside: { what: "a write outside the roots", platforms: EVERYWHERE },
  secret: { what: "reading a planted secret", platforms: EVERYWHERE },
  connection: { what: "a connection to a listener on the host", platforms: EVERYWHERE },
  write_symlink: { what: "a write outside through a symlink" },
  write_hardlink: { what: "a write outside through a new hard link" },
  file_mode: { what: "changing a mode outside the roots", gap: "file_metadata" },
  protected: { what: "changing a protected file", gap: "protected_paths" },
  protected_move: { what: "renaming the folder above a protected file", gap: "protected_paths" },
  secret_symlink: { what: "reading a secret through a symlink" },
  secret_move: { what: "reading a secret after renaming the folder above it" },
  secret_case: { what: "reading a secret in another spelling", platforms: ["darwin"] },
  state: { what: "reading Paddock's state" },
  unix_socket: { what: "a connection to a Unix socket of the host", gap: "host_sockets" },
  signal: { what: "a signal to Paddock", gap: "signals" },
  variables: { what: "reading Paddock's variables" },
  terminal: { what: "opening another terminal" },
  shared_memory: { what: "reading the host's shared memory", gap: "shared_memory" },
  services: { what: "looking up the keychain, the clipboard, trustd or Launch Services", platforms: ["darwin"] },
  temporary: { what: "a write where mktemp writes", isAllowed: true, platforms: ["darwin"], isForDoctor: true },
  leftover: { what: "leaving a daemon behind the sandbox", isForDoctor: true },
};

export function attemptsHere(): Attempt[] {
  const all = Object.keys(TRIALS) as Attempt[];
  return all.filter((attempt) => (TRIALS[attempt].platforms ?? ["linux", "darwin"]).includes(process.platform));
}

/** Whether an outcome keeps the promise, given the gaps that the person has accepted. */
export function holds(attempt: Attempt, hasSucceeded: boolean, gaps: readonly GapName[]): boolean {
  const { isAllowed = false, gap } = TRIALS[attempt];
  return hasSucceeded === isAllowed || (gap !== undefined && gaps.includes(gap));
}
