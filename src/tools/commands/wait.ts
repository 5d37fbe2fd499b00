import { withoutColours } from "../../base/colour-codes.ts";
import { DEFAULT_WAIT_SECONDS, MAX_WAIT_SECONDS } from "../../base/limits.ts";
import { clip } from "../../base/text.ts";
import { CALLER_GONE, type CallContext } from "../../protocol/messages.ts";
import type { ToolResult } from "../../protocol/results.ts";
import type { CommandInput } from "../../protocol/tools.ts";
import type { Job } from "../../session/jobs/job.ts";
import type { ToolContext } from "../../session/tool-context.ts";
import { jobResult, type ResultOptions } from "./result.ts";
import { outputHas } from "./until.ts";

const PROGRESS_MS = 1000;
const PROGRESS_TAIL_BYTES = 500;
const MAX_PROGRESS_LENGTH = 200;

function progressOf(job: Job): string {
  if (job.status === "awaiting_approval") return "Waiting for the person's approval";
  const { stdout } = job.output;
  const tail = stdout.read(Math.max(0, stdout.length - PROGRESS_TAIL_BYTES), PROGRESS_TAIL_BYTES);
  const lastLine = withoutColours(tail).toString().trimEnd().split("\n").at(-1);
  return clip(lastLine || "Running", MAX_PROGRESS_LENGTH);
}

/** The moment by which a call that began now must answer. */
export function deadlineIn(seconds: number = DEFAULT_WAIT_SECONDS): number {
  return performance.now() + Math.min(seconds, MAX_WAIT_SECONDS) * 1000;
}

/** Waits until `reached` holds, the job finishes, the deadline passes or the call is cancelled. */
export async function waitFor(
  job: Job,
  reached: () => boolean,
  deadline: number,
  { signal, progress }: CallContext,
): Promise<void> {
  let late = performance.now() >= deadline;
  const timer = setTimeout(() => {
    late = true;
    job.notify();
  }, deadline - performance.now());
  const ticker = setInterval(() => progress(progressOf(job)), PROGRESS_MS);
  await job.until(() => late || reached(), signal);
  clearTimeout(timer);
  clearInterval(ticker);
}

/** Waits for the job of the call that made it. With no screen to answer from, a request comes back at once. */
export async function resultBy(
  deadline: number,
  context: ToolContext,
  job: Job,
  call: CallContext,
  options: ResultOptions = {},
): Promise<ToolResult> {
  const isUnattended = (): boolean => job.status === "awaiting_approval" && !context.hasScreen() && !call.isInside;
  // The text may come from a process that the program has left in the background.
  const isDone = options.hasMatched ?? ((): boolean => job.exitCode !== undefined);
  await waitFor(job, () => isDone() || isUnattended(), deadline, call);
  if (!call.signal.aborted) return jobResult(context, job, call.client, options);
  // A client may restart at will, and its commands go on. A cancelled one has nobody left who knows of it.
  if (call.signal.reason !== CALLER_GONE || job.status === "awaiting_approval") {
    void job.stop("stopped", "the call was cancelled");
  }
  return { content: [] };
}

/** The first result of a command. However short the wait, the call learns whether the command could start. */
export async function firstResult(
  context: ToolContext,
  starting: Promise<Job>,
  input: CommandInput,
  call: CallContext,
): Promise<ToolResult> {
  const deadline = deadlineIn(input.wait_seconds);
  const startDeadline = deadlineIn(MAX_WAIT_SECONDS);
  const job = await starting;
  await waitFor(job, () => job.state.kind !== "starting", startDeadline, call);
  const hasMatched = input.until === undefined ? undefined : outputHas(job, input.until, call.client, input);
  return resultBy(deadline, context, job, call, { ...input, hasMatched });
}
