// Node cannot make a process inside a job object, and what a program starts before it is put there stays outside. This
// process waits for its order, which comes once it is in the job. So the program is in the job from its first moment.
import { spawn } from "node:child_process";
import { messageOf } from "../../../base/errors.ts";

export interface StartOrder {
  program: string;
  /** This and `args` are quoted already. */
  argv0: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

export interface StartFailure {
  message: string;
}

const NOT_STARTED = 127;

function report(error: unknown): void {
  const failure: StartFailure = { message: messageOf(error) };
  process.send?.(failure, () => process.exit(NOT_STARTED));
}

function start({ program, argv0, args, cwd, env }: StartOrder): void {
  try {
    spawn(program, args, { argv0, cwd, env, stdio: "inherit", windowsVerbatimArguments: true, windowsHide: true })
      .on("exit", (code) => process.exit(code ?? 1))
      .on("error", report);
  } catch (error) {
    report(error);
  }
}

// Ctrl-C reaches every process of a console. What it means is the program's to decide.
for (const signal of ["SIGINT", "SIGBREAK"]) process.on(signal, () => {});
process.once("message", start);
