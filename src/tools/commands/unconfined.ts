import { delimiter } from "node:path";
import { definedVariables, type Variables } from "../../boundary/policy/environment.ts";
import { isWithin } from "../../os/paths.ts";
import { PaddockError } from "../../base/errors.ts";
import type { Question } from "../../protocol/events.ts";
import { commandLine, shellQuote } from "../../base/text.ts";
import type { ToolInput } from "../../protocol/tools.ts";
import { spawnDirect } from "../../boundary/launch/direct/index.ts";
import { checkFolder, checkSize, findProgram } from "../../boundary/launch/preflight.ts";
import type { Job } from "../../session/jobs/job.ts";
import { type CommandSpec, runCommand } from "../../session/jobs/run-command.ts";
import type { Session } from "../../session/session.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { trustedFolders } from "../../boundary/launch/launchers.ts";
import { jobAfterApproval } from "./approval.ts";
import { describeCommand } from "./spec.ts";

const LOADER_VARIABLE = /^(LD_|DYLD_|GIT_|NODE_OPTIONS$|PYTHON(PATH|STARTUP)$|BASH_ENV$|ENV$|PATH$|HOME$)/;

interface Resolved {
  cwd: string;
  file: string;
  realFile: string;
}

function resolveOnHost(argv: string[], folder: string, env: Variables): Resolved {
  const disk = new DiskSnapshot();
  const cwd = checkFolder(disk, folder);
  const file = findProgram(disk, argv[0] ?? "", cwd, env);
  return { cwd, file, realFile: disk.realPath(file) };
}

function questionFor(
  input: ToolInput<"without_sandbox">,
  argv: string[],
  { cwd, realFile }: Resolved,
  roots: string[],
): Question {
  const variables = Object.entries(input.env ?? {});
  const details = [
    input.shell === undefined ? ["command", commandLine(argv)] : ["script", input.shell],
    ["program", realFile],
    ["folder", cwd],
    ...variables.map(([name, value]) => ["env", `${shellQuote(name)}=${shellQuote(value)}`]),
    ["stdin", input.stdin],
    ["timeout", input.timeout_seconds && `${input.timeout_seconds} s`],
    ["reason", input.reason],
  ];
  const loaders = variables.map(([name]) => name).filter((name) => LOADER_VARIABLE.test(name));
  return {
    kind: "command",
    title: "Run once outside the sandbox, with all your rights",
    details: details.flatMap(([label, value]) => (value ? [{ label: String(label), value }] : [])),
    warnings: [
      ...(roots.some((root) => isWithin(realFile, root))
        ? ["The agent can change this program, even after you answer."]
        : []),
      ...(loaders.length > 0 ? [`${loaders.join(", ")} can change which code runs.`] : []),
    ],
  };
}

/** Asks the person, and then runs exactly what they saw with no sandbox. */
export function startUnconfined(
  session: Session,
  input: ToolInput<"without_sandbox">,
  mode: CommandSpec["input"],
): Job {
  const command = describeCommand(session, input, mode);
  const { argv } = command;
  const roots = session.sandbox.writableRoots();
  // `git` must mean the person's git, not one that the agent put into node_modules/.bin.
  const searchPath = trustedFolders(session.inherited.PATH, roots).join(delimiter);
  const env = definedVariables({ ...session.inherited, PATH: searchPath, ...command.env });
  checkSize(argv, env);
  const shown = resolveOnHost(argv, command.cwd, env);

  const spawn: CommandSpec["spawn"] = async (stdio, job) => {
    session.jobs.checkRoom(job);
    const now = resolveOnHost(argv, shown.cwd, env);
    if (now.cwd !== shown.cwd || now.realFile !== shown.realFile) {
      throw new PaddockError(
        "denied_by_policy",
        "The folder or the program changed while the request was open.",
        "Only what the person saw can run.",
      );
    }
    return spawnDirect({
      argv,
      file: shown.file,
      cwd: shown.cwd,
      env: { ...env, PWD: shown.cwd },
      stdio,
      terminal: mode === "terminal",
    });
  };
  return jobAfterApproval(session, command.label, questionFor(input, argv, shown, roots), (approved) =>
    runCommand(approved, { ...command, cwd: shown.cwd, sandboxed: false, spawn }, session),
  );
}
