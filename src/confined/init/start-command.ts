// Starts one command, in a session of its own.
import { errnoOf, messageOf, PaddockError, unless } from "../../base/errors.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { cannotRun, checkFolder, findProgram, OWN_VIEW } from "../../os/find-program.ts";
import { setTag } from "../../os/processes.ts";
import { nameOfTerminal } from "../../os/pty.ts";
import { spawnProgram, type Executable } from "../../os/spawn.ts";
import type { SpawnOrder } from "../../protocol/init.ts";

/** Only opening a terminal makes it the controlling one. */
function pathToReopen(terminal: number): string {
  return process.platform === "linux" ? `/proc/self/fd/${terminal}` : nameOfTerminal(terminal);
}

function enter(cwd: string): void {
  try {
    process.chdir(cwd);
  } catch (error) {
    throw new PaddockError(
      "not_found",
      `${cwd} cannot be entered: ${errnoOf(error)}.`,
      "cwd must be a folder that the sandbox can see.",
    );
  }
}

function run(program: Executable): number {
  try {
    const asScript = { ...program, file: "/bin/sh", argv: ["sh", program.file, ...program.argv.slice(1)] };
    // A script with no #! line is the shell's, as with execvp.
    return unless(["ENOEXEC"], () => spawnProgram(program)) ?? spawnProgram(asScript);
  } catch (error) {
    throw cannotRun(program.file, errnoOf(error) ?? messageOf(error));
  }
}

/** `fds` are its streams. Returns its pid. */
export function startCommand({ id, argv, cwd, env, hasInput, terminal }: SpawnOrder, fds: readonly number[]): number {
  const folder = checkFolder(new DiskSnapshot(), cwd);
  const variables = { PWD: folder, ...env };
  const file = findProgram(OWN_VIEW, argv[0] ?? "", folder, variables);
  const stdio: (number | string)[] = hasInput ? [...fds] : ["/dev/null", ...fds];
  if (terminal) stdio[0] = pathToReopen(fds[0] ?? -1);
  if (process.platform === "linux") setTag(id);
  enter(folder);
  try {
    return run({ file, argv, env: variables, stdio });
  } finally {
    process.chdir("/");
  }
}
