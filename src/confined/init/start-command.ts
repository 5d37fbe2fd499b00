// Starts one command, in a session of its own.
import { errnoOf, messageOf, PaddockError, unless } from "../../base/errors.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { cannotRun, checkFolder, findProgram, OWN_VIEW } from "../../os/find-program.ts";
import { entryPoint } from "../../os/locations.ts";
import { setTag } from "../../os/processes.ts";
import { spawnProgram, type Executable } from "../../os/spawn.ts";
import type { SpawnOrder } from "../../protocol/init.ts";
import { SAVED_VARIABLES } from "../../protocol/job-control.ts";

/** What starts a program with its input as the controlling terminal. On Linux, opening a terminal does that. */
function onTerminal({ file, argv, env, stdio }: Executable): Executable {
  if (process.platform === "linux") return { file, argv, env, stdio: stdio.with(0, `/proc/self/fd/${stdio[0]}`) };
  return {
    file: process.execPath,
    argv: [process.execPath, entryPoint("terminal-start"), file, ...argv],
    // Some of the program's variables would change how Node runs.
    env: { [SAVED_VARIABLES]: JSON.stringify(env) },
    stdio,
  };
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
  const program = { file, argv, env: variables, stdio: hasInput ? fds : ["/dev/null", ...fds] };
  if (process.platform === "linux") setTag(id);
  enter(folder);
  try {
    return run(terminal ? onTerminal(program) : program);
  } finally {
    process.chdir("/");
  }
}
