// Launchers run unconfined, so the agent must not be able to choose or change them.
import { accessSync, constants, existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { unless } from "../../base/errors.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { isWithin } from "../../os/paths.ts";

const SYSTEM_FOLDERS =
  process.platform === "win32"
    ? ["System32", "System32/WindowsPowerShell/v1.0"].map((folder) =>
        join(process.env.SYSTEMROOT ?? "C:\\Windows", folder),
      )
    : ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin", "/run/current-system/sw/bin"];

export function isExecutable(path: string): boolean {
  // Most folders on a PATH lack it, and an exception costs far more than a look.
  if (!existsSync(path)) return false;
  return (
    unless(["EACCES", "EPERM", "ENOENT", "ENOTDIR", "ELOOP"], () => accessSync(path, constants.X_OK) ?? true) === true
  );
}

export function isSteerable(disk: DiskSnapshot, path: string, writableRoots: readonly string[]): boolean {
  const steps = [...disk.linksOn(path).map((link) => link.path), disk.realPath(path)];
  // Who opens all of `/` has given that up, and would otherwise be left with no launcher at all.
  return steps.some((step) => writableRoots.some((root) => root !== "/" && isWithin(step, root)));
}

/** The folders of a PATH that the agent cannot write. */
export function trustedFolders(searchPath: string | undefined, writableRoots: readonly string[]): string[] {
  const disk = new DiskSnapshot();
  return (searchPath ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !isSteerable(disk, folder, writableRoots));
}

export type FindLauncher = (name: string) => string | undefined;

/** Finds programs outside every writable root, each once. `onFound` must keep each read-only, whatever is granted later. */
export class Launchers {
  readonly #found = new Map<string, string>();
  readonly #searchPath: string;
  readonly #onFound: (path: string) => void;
  readonly #writableRoots: () => readonly string[];

  constructor(searchPath: string | undefined, writableRoots: () => readonly string[], onFound: (path: string) => void) {
    this.#onFound = onFound;
    this.#searchPath = [searchPath ?? "", ...SYSTEM_FOLDERS].join(delimiter);
    this.#writableRoots = writableRoots;
  }

  /** An absolute path that keeps the program's name, which multi-call binaries go by. */
  readonly find: FindLauncher = (name) => {
    const known = this.#found.get(name);
    if (known) return known;
    const disk = new DiskSnapshot();
    const roots = this.#writableRoots();
    const isUsable = (folder: string): boolean => {
      const path = join(folder, name);
      if (!isAbsolute(folder) || !isExecutable(path) || !disk.stats(disk.realPath(path))?.isFile()) return false;
      return !isSteerable(disk, path, roots) && !isSteerable(disk, folder, roots);
    };
    const folder = this.#searchPath.split(delimiter).find(isUsable);
    const program = folder === undefined ? undefined : join(disk.realPath(folder), name);
    if (program) this.#found.set(name, program);
    if (program) this.#onFound(program);
    return program;
  };
}

/** All that a launcher inherits. */
export const LAUNCHER_ENVIRONMENT = { PATH: SYSTEM_FOLDERS.join(delimiter), LC_ALL: "C" };
