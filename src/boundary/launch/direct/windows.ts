// Runs a command in a job object, which holds its whole tree and ends it when this process goes, however it goes.
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { deferred } from "../../../base/async.ts";
import { PaddockError } from "../../../base/errors.ts";
import { native } from "../../../os/native.ts";
import { quoteArgument, windowsCommand } from "../../../os/windows/command-line.ts";
import { withWindowsDefaults } from "../../../os/windows/paths.ts";
import type { Command, Exit, ProcessTree } from "../backend.ts";

const kernel = (prototype: string): ReturnType<typeof native> => native(prototype, "kernel32.dll");
const createJob = kernel("intptr_t CreateJobObjectW(void *, void *)");
const setJobInformation = kernel("int SetInformationJobObject(intptr_t, int, void *, uint32_t)");
const queryJob = kernel("int QueryInformationJobObject(intptr_t, int, void *, uint32_t, void *)");
const assignToJob = kernel("int AssignProcessToJobObject(intptr_t, intptr_t)");
const terminateJob = kernel("int TerminateJobObject(intptr_t, uint32_t)");
const openProcess = kernel("intptr_t OpenProcess(uint32_t, int, uint32_t)");
const closeHandle = kernel("int CloseHandle(intptr_t)");

const [BASIC_ACCOUNTING, EXTENDED_LIMITS] = [1, 9];
const KILL_ON_JOB_CLOSE = 0x2000;
const SET_QUOTA_AND_TERMINATE = 0x101;
const LINGER_CHECK_MS = 250;

function openJob(): number {
  const [job, limits] = [createJob(null, null), Buffer.alloc(144)];
  limits.writeUInt32LE(KILL_ON_JOB_CLOSE, 16);
  if (job !== 0 && setJobInformation(job, EXTENDED_LIMITS, limits, limits.length) !== 0) return job;
  throw new PaddockError(
    "sandbox_setup_failed",
    "Windows refused a job object, so a command's processes could not be stopped.",
    "Nothing was run.",
  );
}

function activeProcesses(job: number): number {
  const accounting = Buffer.alloc(48);
  queryJob(job, BASIC_ACCOUNTING, accounting, accounting.length, null);
  return accounting.readUInt32LE(40);
}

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
  const handle = child.pid ? openProcess(SET_QUOTA_AND_TERMINATE, 0, child.pid) : 0;
  if (handle !== 0 && assignToJob(job, handle) === 0) child.kill();
  if (handle !== 0) closeHandle(handle);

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
    closeHandle(job);
  });
  // Windows has no signal that asks a console program to end.
  const terminate = (): void => {
    if (open) terminateJob(job, 137);
  };
  return {
    exited: exited.promise,
    gone,
    lingers: () => sleep(25).then(() => open && activeProcesses(job) > 0),
    signal: (signal) => (["SIGINT", "SIGTERM", "SIGHUP"].includes(signal) ? terminate() : undefined),
    stop: () => (terminate(), gone),
    cover: () => Promise.resolve(true),
  };
}
