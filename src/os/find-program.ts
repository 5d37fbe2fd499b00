// Checks a command before it starts, so that a missing folder or program gets an error of its own.
import { statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { PaddockError, unless } from "../base/errors.ts";
import type { DiskSnapshot } from "./disk.ts";
import { isWithin } from "./paths.ts";
import { windowsProgramCandidates } from "./windows/paths.ts";

// Linux's limit for one argument or variable.
const MAX_ARGUMENT_BYTES = 128 * 1024 - 1;

export class ProgramError extends PaddockError {
  /** The status that a shell gives: 126 for a file that cannot run, 127 for none. */
  readonly exitCode: 126 | 127;

  constructor(exitCode: 126 | 127, message: string, hint: string) {
    super("command_not_found", message, hint);
    this.exitCode = exitCode;
  }
}

export function checkSize(argv: readonly string[], env: Record<string, string>): void {
  const broken = [...argv, ...Object.entries(env).flat()].find((text) => text.includes("\0"));
  if (broken !== undefined) throw holdsNul(broken);
  if ([...argv, ...Object.values(env)].every((text) => Buffer.byteLength(text) <= MAX_ARGUMENT_BYTES)) return;
  throw new PaddockError(
    "too_large",
    "An argument, script or variable is longer than the system's 128 KiB.",
    "Long text fits in stdin, or in a file.",
  );
}

/** The disk as this process sees it, for a program that it starts itself. The kernel can then follow the links. */
export const OWN_VIEW: Pick<DiskSnapshot, "stats" | "realPath"> = {
  realPath: (path) => path,
  stats: (path) =>
    unless(["EACCES", "EPERM", "ENOTDIR", "ELOOP", "ENAMETOOLONG"], () => statSync(path, { throwIfNoEntry: false })),
};

/** The file that `execvp` would run. */
export function findProgram(
  disk: Pick<DiskSnapshot, "stats" | "realPath">,
  program: string,
  cwd: string,
  env: NodeJS.ProcessEnv,
): string {
  const folders = (env.PATH ?? "/usr/bin:/bin").split(delimiter);
  const names = program.includes("/") ? [program] : folders.map((folder) => join(folder, program));
  const isWindows = process.platform === "win32";
  const candidates = isWindows
    ? windowsProgramCandidates(program, cwd, env)
    : names.map((name) => (name.startsWith("/") ? name : `${cwd}/${name}`));
  let unusable: string | undefined;
  for (const candidate of program === "" ? [] : candidates) {
    // Each process has these to itself.
    if (isWithin(candidate, "/proc") || isWithin(candidate, "/dev")) return candidate;
    const stats = disk.stats(disk.realPath(candidate));
    if (stats?.isFile() && (isWindows || stats.mode & 0o111)) return candidate;
    if (stats && (stats.isFile() || program.includes("/"))) unusable ??= candidate;
  }
  if (unusable)
    throw new ProgramError(
      126,
      `${unusable} is not an executable file.`,
      "A script needs `chmod +x`, or its interpreter before it.",
    );
  const hint = /\s/.test(program)
    ? "The program's name and each argument are separate items; a whole line needs a shell."
    : "Check the name, and that it is installed.";
  throw new ProgramError(
    127,
    `${JSON.stringify(program)} was not found${program.includes("/") ? "" : " on PATH"}.`,
    hint,
  );
}

export function checkFolder(disk: DiskSnapshot, cwd: string): string {
  const path = disk.realPath(cwd);
  if (disk.stats(path)?.isDirectory()) return path;
  throw new PaddockError(
    "not_found",
    `There is no folder ${cwd}.`,
    "cwd must be an existing folder that the sandbox can see.",
  );
}

export function holdsNul(text: string): PaddockError {
  return new PaddockError(
    "invalid_argument",
    `${JSON.stringify(text)} holds a NUL character.`,
    "No path or variable can hold one.",
  );
}

/** For a file that was found, and that the system then refused to run. */
export function cannotRun(file: string, cause: string): PaddockError {
  return new PaddockError(
    "command_not_found",
    `${file} could not be run: ${cause}.`,
    "A script's #! line may name a missing interpreter, or end in a carriage return.",
  );
}
