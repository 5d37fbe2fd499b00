// Looks at a command as the sandbox will see it, so that a missing folder or program gets its own error at once.
import { delimiter, join } from "node:path";
import type { Variables } from "../policy/environment.ts";
import { isWithin } from "../../os/paths.ts";
import { backingPath, type RuleSet } from "../policy/rules.ts";
import { windowsProgramCandidates } from "../../os/windows/paths.ts";
import { PaddockError } from "../../base/errors.ts";
import { DiskSnapshot } from "../../os/disk.ts";

// Linux's limit for one argument or variable.
const MAX_ARGUMENT_BYTES = 128 * 1024 - 1;

export function sandboxView(rules: RuleSet, viewRoot: string): DiskSnapshot {
  return new DiskSnapshot({
    locate(path) {
      const rule = rules.ruleFor(path);
      return rule.standIn ? viewRoot + backingPath(rule, path) : path;
    },
  });
}

export class ProgramError extends PaddockError {
  /** The status that a shell gives: 126 for a file that cannot run, 127 for none. */
  readonly exitCode: number;

  constructor(exitCode: 126 | 127, message: string, hint: string) {
    super("command_not_found", message, hint);
    this.exitCode = exitCode;
  }
}

export function checkSize(argv: readonly string[], env: Record<string, string>): void {
  if ([...argv, ...Object.values(env)].every((text) => Buffer.byteLength(text) <= MAX_ARGUMENT_BYTES)) return;
  throw new PaddockError(
    "too_large",
    "An argument, script or variable is longer than the system's 128 KiB.",
    "Long text fits in stdin, or in a file.",
  );
}

/** The file that `execvp` would run. */
export function findProgram(disk: DiskSnapshot, program: string, cwd: string, env: Variables): string {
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
