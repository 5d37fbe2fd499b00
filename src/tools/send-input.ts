import { PaddockError } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import { deadlineIn, waitFor } from "./commands/wait.ts";
import type { Handler } from "./handler.ts";
import { pollJob } from "./poll-job.ts";

const ANSWER_SECONDS = 2;
const QUIET_SECONDS = 0.25;

export const sendInput: Handler<"send_input"> = async (
  session,
  { job_id, text, close = false, ...waiting },
  context,
) => {
  const job = session.jobs.get(job_id);
  if (job.finished || !job.input)
    throw new PaddockError(
      "invalid_argument",
      `${job.id} ${job.finished ? "has ended" : "has not started"}, so it takes no input.`,
      "poll_job gives its status and output.",
    );
  if (job.sandboxedIn === undefined && session.approvals.mode !== "yolo")
    throw new PaddockError(
      "denied_by_policy",
      `${job.id} runs outside the sandbox, and only what the person saw may reach it.`,
      "stdin can be part of the request.",
    );
  // The prompt that is on show already must not count as the answer.
  job.input.flush();
  const after = { stdout: job.output.stdout.length, stderr: job.output.stderr.length };
  job.input.send(text, close);
  session.timeline.emit({ type: "input_sent", job_id: job.id, label: job.label, text: clip(text, 2000), close });

  const limit = deadlineIn(ANSWER_SECONDS);
  const progress = (): string => `${job.output.stdout.length} ${job.output.stderr.length} ${job.input?.peek()}`;
  // With nothing to wait for, wait until the program has had its say.
  for (
    let seen;
    waiting.until === undefined &&
    waiting.wait_seconds === undefined &&
    seen !== progress() &&
    performance.now() < limit;
  ) {
    seen = progress();
    await waitFor(job, () => false, deadlineIn(QUIET_SECONDS), context);
  }
  job.awaitedFrom = after;
  return pollJob(session, { job_id, ...waiting }, context);
};
