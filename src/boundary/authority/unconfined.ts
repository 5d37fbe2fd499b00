// The one way out of the sandbox. The question and the command are made from the same private copy of the request, the
// command starts once and only after a yes, and no input reaches it that the person did not see.
import { delimiter } from "node:path";
import { PaddockError } from "../../base/errors.ts";
import { commandLine, shellQuote } from "../../base/text.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { checkFolder, checkSize, findProgram } from "../../os/find-program.ts";
import { isWithin, type Origin } from "../../os/paths.ts";
import type { Question } from "../../protocol/events.ts";
import type { Client } from "../../protocol/messages.ts";
import type { ToolInput } from "../../protocol/tools.ts";
import { spawnDirect } from "../launch/direct/index.ts";
import { trustedFolders } from "../launch/launchers.ts";
import type { Sandbox } from "../launch/sandbox.ts";
import { Cleaner, type Replacement } from "../policy/credentials/cleaner.ts";
import { definedVariables, type Variables } from "../policy/environment.ts";
import { withoutGitEditor } from "../policy/git-editor.ts";
import type { Settings } from "../policy/settings.ts";
import type { Approvals } from "./approvals.ts";
import { spawnWithStreams, type InputKind, type Streams } from "./command-streams.ts";
import { colourVariables, commandSpec, type CommandListener, type Launch, type RunningCommand } from "./command.ts";
import type { Credentials } from "./credentials/credentials.ts";

const LOADER_VARIABLE = /^(LD_|DYLD_|GIT_|NODE_OPTIONS$|PYTHON(PATH|STARTUP)$|BASH_ENV$|ENV$|PATH$|HOME$)/;

type Request = ToolInput<"without_sandbox">;

export interface UnconfinedOptions extends Origin {
  settings: Settings;
  inherited: Variables;
  approvals: Approvals;
  sandbox: Sandbox;
  credentials: Pick<Credentials, "replacements">;
}

/** A command's folder and program, as they are on the host. */
interface Located {
  cwd: string;
  file: string;
  realFile: string;
}

function locate(argv: readonly string[], folder: string, env: Variables): Located {
  const disk = new DiskSnapshot();
  const cwd = checkFolder(disk, folder);
  const file = findProgram(disk, argv[0] ?? "", cwd, env);
  return { cwd, file, realFile: disk.realPath(file) };
}

function detailsOf(asked: Request, argv: readonly string[], { cwd, realFile }: Located): Question["details"] {
  const details: Question["details"] = [];
  const show = (label: string, value: string | undefined): void => {
    if (value) details.push({ label, value });
  };
  if (asked.shell === undefined) show("command", commandLine(argv));
  else show("script", asked.shell);
  show("program", realFile);
  show("folder", cwd);
  for (const [name, value] of Object.entries(asked.env ?? {})) show("env", `${shellQuote(name)}=${shellQuote(value)}`);
  show("stdin", asked.stdin);
  if (asked.timeout_seconds) show("timeout", `${asked.timeout_seconds} s`);
  show("reason", asked.reason);
  return details;
}

function warningsOf(asked: Request, { realFile }: Located, writableRoots: readonly string[]): string[] {
  const warnings: string[] = [];
  if (writableRoots.some((root) => isWithin(realFile, root))) {
    warnings.push("The agent can change this program, even after you answer.");
  }
  const loaders = Object.keys(asked.env ?? {}).filter((name) => LOADER_VARIABLE.test(name));
  if (loaders.length > 0) warnings.push(`${loaders.join(", ")} can change which code runs.`);
  return warnings;
}

function refused(message: string): PaddockError {
  return new PaddockError("denied_by_policy", message, "Only what the person saw can run.");
}

/** Refuses all further input, unless the person has switched prompts off. */
function guardInput(streams: Streams, name: string, approvals: Approvals): Streams {
  function send(text: string, close: boolean): void {
    if (approvals.mode === "yolo") return streams.send(text, close);
    const message = `${name} runs outside the sandbox, and only what the person saw may reach it.`;
    throw new PaddockError("denied_by_policy", message, "stdin can be part of the request.");
  }
  return { ...streams, send };
}

/** A command outside has the person's tokens, and may print one. `flush` passes on what was held back at the end. */
function cleanOutput(
  listener: CommandListener,
  replacements: readonly Replacement[],
): CommandListener & { flush: () => void } {
  const cleaners = { stdout: new Cleaner(replacements), stderr: new Cleaner(replacements) };
  return {
    ...listener,
    onOutput: (stream, bytes) => listener.onOutput(stream, cleaners[stream].push(bytes)),
    flush() {
      for (const stream of ["stdout", "stderr"] as const) listener.onOutput(stream, cleaners[stream].end());
    },
  };
}

/** Asks the person whether a command may run with no sandbox. */
export function requestUnconfined(
  options: UnconfinedOptions,
  original: Request,
  input: InputKind,
  client: Client | undefined,
): Launch {
  const { inherited, approvals, sandbox } = options;
  const asked = structuredClone(original);
  const command = commandSpec(asked, input, options, sandbox.launchers.find);
  const { argv } = command;
  const writableRoots = sandbox.writableRoots();
  // `git` must mean the person's git, not one that the agent put into node_modules/.bin.
  const searchPath = trustedFolders(inherited.PATH, writableRoots).join(delimiter);
  const persons = definedVariables({ ...inherited, ...colourVariables(command, options), PATH: searchPath });
  const env = { ...(command.input === "terminal" ? persons : withoutGitEditor(persons)), ...command.env };
  checkSize(argv, env);
  const shown = locate(argv, command.cwd, env);

  const question: Question = {
    kind: "command",
    title: "Run once outside the sandbox, with all your rights",
    details: detailsOf(asked, argv, shown),
    warnings: warningsOf(asked, shown, writableRoots),
    client,
  };
  let mayStart = false;
  const request = approvals.request(question, () => {
    mayStart = true;
  });

  async function start(listener: CommandListener): Promise<RunningCommand> {
    if (!mayStart) throw refused("The person has not allowed this run of the command.");
    mayStart = false;
    const cleaned = cleanOutput(listener, options.credentials.replacements());
    const { tree, streams } = await spawnWithStreams(command, cleaned, (stdio) => {
      const { cwd, file, realFile } = locate(argv, shown.cwd, env);
      if (cwd !== shown.cwd || realFile !== shown.realFile) {
        throw refused("The folder or the program changed while the request was open.");
      }
      return spawnDirect({ argv, file, cwd, env: { ...env, PWD: cwd }, stdio, terminal: input === "terminal" });
    });
    const drain = (): Promise<void> => streams.drain().then(cleaned.flush);
    return { tree, streams: guardInput({ ...streams, drain }, listener.name, approvals) };
  }

  return { command: structuredClone({ ...command, cwd: shown.cwd }), sandboxed: false, request, start };
}
