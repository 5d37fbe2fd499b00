// Runs a command in a job object, which holds its whole tree and ends it when this process goes, however it goes.
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { deferred } from "../../../base/async.ts";
import { PaddockError } from "../../../base/errors.ts";
import { quoteArgument, windowsCommand } from "../../../os/windows/command-line.ts";
import { activeProcesses, addToJob, closeJob, endJob, openJob } from "../../../os/windows/job-object.ts";
import { withWindowsDefaults } from "../../../os/windows/paths.ts";
import type { Command, Exit, ProcessTree } from "../backend.ts";

const LINGER_CHECK_MS = 250;

export function spawnOnWindows({
  argv,
  file,
  cwd,
  env: given,
  stdio,
}: Pick<Command, "argv" | "file" | "cwd" | "env" | "stdio">): ProcessTree {
  const env = withWindowsDefaults(given, process.env);
  const { program, line } = windowsCommand(file, argv, env);
  const argv0 = quoteArgument(program);
  const job = openJob();
  const rest = line.slice(argv0.length + 1);
  const child = spawn(program, rest ? [rest] : [], {
    argv0,
    cwd,
    env,
    stdio: [...stdio],
    windowsVerbatimArguments: true,
    windowsHide: true,
  });
  if (child.pid && !addToJob(job, child.pid)) child.kill();

  const exited = deferred<Exit>();
  child.on("exit", (code) => exited.resolve({ started: true, code: code ?? 137 }));
  child.on("error", ({ message }) =>
    exited.resolve({
      started: false,
      explain: () => new PaddockError("command_not_found", `${file} could not be run: ${message}.`, "Check the name."),
    }),
  );
  let open = true;
  const gone = exited.promise.then(async () => {
    while (activeProcesses(job) > 0) await sleep(LINGER_CHECK_MS);
    open = false;
    closeJob(job);
  });
  // Windows has no signal that asks a console program to end.
  const terminate = (): void => {
    if (open) endJob(job, 137);
  };
  return {
    exited: exited.promise,
    gone,
    lingers: () => sleep(25).then(() => open && activeProcesses(job) > 0),
    signal: (signal) => (["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"].includes(signal) ? terminate() : undefined),
    stop: () => (terminate(), gone),
  };
}
