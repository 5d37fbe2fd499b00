import { settles } from "../base/async.ts";
import { PaddockError } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import type { CallContext } from "../protocol/messages.ts";
import { STREAMS, type Job } from "../session/jobs/job.ts";
import { SNAPSHOT_WAIT_MS } from "./commands/result.ts";
import { deadlineIn, waitFor } from "./commands/wait.ts";
import type { Handler } from "./handler.ts";
import { pollJob } from "./poll-job.ts";

const ANSWER_SECONDS = 2;
const QUIET_SECONDS = 0.25;
const MAX_SHOWN_INPUT = 2000;

/** Waits until the program has printed nothing for a moment. */
async function waitForQuiet(job: Job, call: CallContext): Promise<void> {
  const deadline = deadlineIn(ANSWER_SECONDS);
  const progress = (): string => `${job.output.stdout.length} ${job.output.stderr.length} ${job.process?.peek() ?? ""}`;
  while (performance.now() < deadline) {
    const before = progress();
    await waitFor(job, () => false, deadlineIn(QUIET_SECONDS), call);
    if (progress() === before) return;
  }
}

export const sendInput: Handler<"send_input"> = async (context, input, call) => {
  const { job_id, text, close = false, until, wait_seconds, max_output_bytes } = input;
  const job = context.job(job_id);
  await settles(SNAPSHOT_WAIT_MS, context.beginInput(job, text, call.client));
  // The prompt that is on show already must not count as the answer.
  await job.process?.flush();
  if (!job.process) {
    const message = `${job.id} ${job.finished ? "has ended" : "has not started"}, so it takes no input.`;
    throw new PaddockError("invalid_argument", message, "poll_job gives its status and output.");
  }
  job.process.send(text, close);
  const { answerStart } = job.readers.of(call.client);
  for (const name of STREAMS) answerStart[name] = job.output[name].length;
  context.report({ type: "input_sent", job_id: job.id, label: job.label, text: clip(text, MAX_SHOWN_INPUT), close });

  if (until === undefined && wait_seconds === undefined) await waitForQuiet(job, call);
  return pollJob(context, { job_id, until, wait_seconds, max_output_bytes }, call);
};
