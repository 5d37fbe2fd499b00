// Runs a command in a job object, which holds its whole tree and ends it when this process goes, however it goes.
import { type ChildProcess, spawn } from "node:child_process";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { deferred } from "../../../base/async.ts";
import { PaddockError } from "../../../base/errors.ts";
import { entryPoint } from "../../../os/locations.ts";
import { quoteArgument, windowsCommand } from "../../../os/windows/command-line.ts";
import { activeProcesses, addToJob, closeJob, endJob, jobRefused, openJob } from "../../../os/windows/job-object.ts";
import { withWindowsDefaults } from "../../../os/windows/paths.ts";
import type { Command, Exit, ProcessTree } from "../backend.ts";
import { LAUNCHER_ENVIRONMENT } from "../launchers.ts";
import type { DirectCommand } from "./messages.ts";
import type { StartFailure, StartOrder } from "./windows-starter-main.ts";

const LINGER_CHECK_MS = 250;

type Streams = Command["stdio"];

function spawnStarter(stdio: Streams): ChildProcess {
  return spawn(process.execPath, [entryPoint("windows-starter")], {
    cwd: dirname(process.execPath),
    env: withWindowsDefaults(LAUNCHER_ENVIRONMENT, process.env),
    stdio: [...stdio, "ipc"],
    windowsHide: true,
  });
}

function spawnHelper({ program, args, ...options }: StartOrder, stdio: Streams): ChildProcess {
  return spawn(program, args, { ...options, stdio: [...stdio], windowsVerbatimArguments: true, windowsHide: true });
}

export function spawnOnWindows({ argv, file, cwd, env: given, stdio, role }: DirectCommand): ProcessTree {
  const env = withWindowsDefaults(given, process.env);
  const { program, line } = windowsCommand(file, argv, env);
  const argv0 = quoteArgument(program);
  const rest = line.slice(argv0.length + 1);
  const order: StartOrder = { program, argv0, args: rest ? [rest] : [], cwd, env };
  const job = openJob();
  // What Paddock's own helpers start ends by itself, so they are spared the cost of a starter.
  const child = role === "helper" ? spawnHelper(order, stdio) : spawnStarter(stdio);

  const exited = deferred<Exit>();
  const fail = (error: PaddockError): void => exited.resolve({ started: false, explain: () => error });
  const notRun = ({ message }: StartFailure): void =>
    fail(new PaddockError("command_not_found", `${file} could not be run: ${message}.`, "Check the name."));
  child.on("message", notRun).on("error", notRun);
  // Unlike `exit`, this comes after the starter's last message.
  child.on("close", (code) => exited.resolve({ started: true, code: code ?? 137 }));

  if (child.pid !== undefined && !addToJob(job, child.pid)) {
    fail(jobRefused());
    child.kill();
  } else if (child.connected) {
    // An order that cannot be sent means that the starter has ended, which `close` tells.
    child.send(order, () => {});
  }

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
