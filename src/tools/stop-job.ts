import { constants } from "node:os";
import { settles } from "../base/async.ts";
import { PaddockError } from "../base/errors.ts";
import { MAX_WAIT_SECONDS } from "../base/limits.ts";
import { clip } from "../base/text.ts";
import { jsonResult, type ToolResult } from "../protocol/results.ts";
import type { Job } from "../session/jobs/job.ts";
import type { Handler } from "./handler.ts";

/** These ask a job to end. */
const ENDING = ["SIGINT", "SIGTERM", "SIGKILL"];
/** These go to every process. Any other is a message to the program, whose workers would die of it. */
const FOR_ALL = [...ENDING, "SIGQUIT", "SIGSTOP", "SIGTSTP", "SIGCONT"];
const ENDING_WAIT_MS = 2000;
const OTHER_WAIT_MS = 500;

function isSignal(name: string): name is NodeJS.Signals {
  return Object.hasOwn(constants.signals, name);
}

/** It takes what `kill` does: HUP, SIGHUP, hup or 1. */
function parseSignal(text: string): NodeJS.Signals {
  const byNumber = Object.entries(constants.signals).find(([, number]) => String(number) === text)?.[0];
  const name = byNumber ?? `SIG${text.toUpperCase().replace(/^SIG/, "")}`;
  if (isSignal(name)) return name;
  const hint = "Give a name such as INT, TERM, KILL, HUP, QUIT, USR1 or USR2.";
  throw new PaddockError("invalid_argument", `There is no signal ${JSON.stringify(clip(text, 40))}.`, hint);
}

/** Refuses a signal that is a message, where it must not or cannot arrive. */
function checkMessage(job: Job, signal: NodeJS.Signals): void {
  const hint = "INT, TERM, KILL, or no signal, stops it.";
  if (!job.process) {
    const message = `${job.id} ${job.finished ? "has ended" : "has not started"}, so it takes no ${signal}.`;
    throw new PaddockError("invalid_argument", message, "poll_job gives its status and output.");
  }
  // SIGUSR1, for one, makes Node open a debugger.
  if (job.sandboxCwd === undefined) {
    const message = `${job.id} runs outside the sandbox, and only what the person saw may reach it.`;
    throw new PaddockError("denied_by_policy", message, hint);
  }
  if (process.platform === "win32") throw new PaddockError("invalid_argument", `Windows has no ${signal}.`, hint);
}

async function stop(job: Job): Promise<ToolResult> {
  if (await settles(MAX_WAIT_SECONDS * 1000, job.stop())) return jsonResult({ status: "stopped", job_id: job.id });
  throw new PaddockError(
    "io_error",
    `A process of ${job.id} does not end, even after SIGKILL.`,
    "It may be stuck on a device, or belong to another user.",
  );
}

export const stopJob: Handler<"stop_job"> = async (context, input) => {
  const job = context.job(input.job_id);
  if (input.signal === undefined) return stop(job);
  const signal = parseSignal(input.signal);
  const isEnding = ENDING.includes(signal);
  if (!isEnding) checkMessage(job, signal);
  if (!job.process) return stop(job);

  context.report({ type: "notice", level: "info", text: `${job.id} is sent ${signal}` });
  const whom = FOR_ALL.includes(signal) || job.state.kind === "background" ? "all" : "program";
  const hasEnded = await job.signal(signal, whom, isEnding ? ENDING_WAIT_MS : OTHER_WAIT_MS);
  if (hasEnded || signal === "SIGKILL") return stop(job);
  const background = job.state.kind === "background" || undefined;
  const what = background ? "processes that it started live on" : "it has not ended";
  const note = `${signal} was sent, and ${what}. stop_job with no signal ends it.`;
  return jsonResult({ status: job.status, exit_code: job.exitCode, job_id: job.id, background, note });
};
