import { PaddockError } from "../../base/errors.ts";
import { clip, commandLine } from "../../base/text.ts";
import type { CommandInput } from "../../protocol/tools.ts";
import type { Job } from "../../session/jobs/job.ts";
import { runCommand, type CommandSpec } from "../../session/jobs/run-command.ts";
import type { Session } from "../../session/session.ts";

const MAX_LABEL = 4000;

/** What runs a `shell` script, which follows these words. */
export function shellOf({ sandbox: { launchers } }: Session): string[] {
  if (process.platform !== "win32") return [launchers.find("bash") ?? "/bin/sh", "-c"];
  return [
    launchers.find("pwsh.exe") ?? launchers.find("powershell.exe") ?? "powershell.exe",
    "-NoProfile",
    "-NonInteractive",
    "-Command",
  ];
}

function argvOf(session: Session, { command, shell }: CommandInput): string[] {
  if (command && shell === undefined) return command;
  if (!command && shell !== undefined) return [...shellOf(session), shell];
  throw new PaddockError(
    "invalid_argument",
    command ? "Both command and shell were given." : "Neither command nor shell was given.",
    'One is needed: command, as ["ls", "-la"], or shell, as "ls | wc -l".',
  );
}

export function describeCommand(
  session: Session,
  input: CommandInput,
  mode: CommandSpec["input"],
): Omit<CommandSpec, "sandboxed" | "spawn"> {
  const argv = argvOf(session, input);
  return {
    argv,
    label: clip(input.shell ?? commandLine(argv), MAX_LABEL),
    cwd: input.cwd === undefined ? session.cwd : session.anchor(input.cwd),
    // A pager would wait for keys that the agent does not know to press.
    env: mode === "terminal" ? { TERM: "xterm-256color", PAGER: "cat", GIT_PAGER: "cat", ...input.env } : input.env,
    input: mode,
    stdin: input.stdin,
    timeoutSeconds: input.timeout_seconds,
  };
}

/** Starts a command in the sandbox. Its `cwd` decides where it starts, and nothing of what it may write. */
export async function startSandboxed(session: Session, input: CommandInput, mode: CommandSpec["input"]): Promise<Job> {
  const command = describeCommand(session, input, mode);
  const { argv, cwd, env } = command;
  session.jobs.checkRoom();
  const job = session.jobs.create(command.label);
  const onRevoked = (reason: string): void => void job.stop("stopped", reason);
  const onRetry = (): void => {
    job.cursor.stderr = job.output.stderr.length;
  };
  const spawn: CommandSpec["spawn"] = (stdio) =>
    session.sandbox.spawn({ argv, cwd, env, stdio, terminal: mode === "terminal", onRevoked, onRetry });
  await runCommand(job, { ...command, sandboxed: true, spawn }, session);
  return job;
}
