// A command as the agent asked for it, and as it runs.
import { PaddockError } from "../../base/errors.ts";
import { clip, commandLine } from "../../base/text.ts";
import { anchorPath, type Origin } from "../../os/paths.ts";
import type { CommandInput } from "../../protocol/tools.ts";
import type { ProcessTree } from "../launch/backend.ts";
import type { FindLauncher } from "../launch/launchers.ts";
import { isRemoved, type Variables } from "../policy/environment.ts";
import type { Settings } from "../policy/settings.ts";
import type { PendingRequest } from "./approvals.ts";
import type { InputKind, StreamListener, Streams } from "./command-streams.ts";

const MAX_LABEL_LENGTH = 4000;
// A pager would wait for keys that the agent does not know to press.
const TERMINAL_VARIABLES = { TERM: "xterm-256color", PAGER: "cat", GIT_PAGER: "cat" };
const COLOUR_VARIABLES = ["NO_COLOR", "FORCE_COLOR", "CLICOLOR_FORCE"];

export interface CommandSpec {
  argv: string[];
  label: string;
  cwd: string;
  /** The variables that are added to the usual ones. */
  env: Record<string, string> | undefined;
  stdin: string | undefined;
  timeoutSeconds: number | undefined;
  input: InputKind;
}

export interface CommandListener extends StreamListener {
  /** Called before the sandbox stops the command, with the reason. */
  onRevoked: (reason: string) => void;
}

export interface RunningCommand {
  tree: ProcessTree;
  streams: Streams;
}

/** The right to run one command. Outside the sandbox, its holder cannot change what runs. */
export interface Launch {
  /** For the job to show. */
  command: CommandSpec;
  sandboxed: boolean;
  /** The request that the person must allow first, for a command outside the sandbox. */
  request: PendingRequest | undefined;
  start(listener: CommandListener): Promise<RunningCommand>;
}

/** The program that runs a `shell` script, with the arguments that come before the script. */
export function shellOf(find: FindLauncher): string[] {
  if (process.platform !== "win32") return [find("bash") ?? "/bin/sh", "-c"];
  const powershell = find("pwsh.exe") ?? find("powershell.exe") ?? "powershell.exe";
  return [powershell, "-NoProfile", "-NonInteractive", "-Command"];
}

function argvOf({ command, shell }: CommandInput, find: FindLauncher): string[] {
  if (command && shell === undefined) return command;
  if (!command && shell !== undefined) return [...shellOf(find), shell];
  throw new PaddockError(
    "invalid_argument",
    command ? "Both command and shell were given." : "Neither command nor shell was given.",
    'One is needed: command, as ["ls", "-la"], or shell, as "ls | wc -l".',
  );
}

/**
 * Tells a job with no terminal that there is no colour, unless someone has said otherwise. A script that forces colour
 * counts too, since Node warns when it finds both variables.
 */
export function colourVariables(
  { input, env, argv }: CommandSpec,
  { settings, inherited }: { settings: Settings; inherited: Variables },
): Record<string, string> {
  const said = { ...inherited, ...settings.environment.set, ...env };
  const isSaid = (name: string): boolean => said[name] !== undefined || argv.some((word) => word.includes(`${name}=`));
  const isLeftAlone = input === "terminal" || COLOUR_VARIABLES.some(isSaid) || isRemoved("NO_COLOR", settings);
  return isLeftAlone ? {} : { NO_COLOR: "1" };
}

export function commandSpec(asked: CommandInput, input: InputKind, origin: Origin, find: FindLauncher): CommandSpec {
  const argv = argvOf(asked, find);
  return {
    argv,
    label: clip(asked.shell ?? commandLine(argv), MAX_LABEL_LENGTH),
    cwd: asked.cwd === undefined ? origin.cwd : anchorPath(asked.cwd, origin),
    env: input === "terminal" ? { ...TERMINAL_VARIABLES, ...asked.env } : asked.env,
    stdin: asked.stdin,
    timeoutSeconds: asked.timeout_seconds,
    input,
  };
}
