import { DEFAULT_WAIT_SECONDS } from "../base/limits.ts";
import type { Job } from "../session/jobs/job.ts";
import { jobResult } from "./commands/result.ts";
import { outputHas } from "./commands/until.ts";
import { deadlineIn, waitFor } from "./commands/wait.ts";
import type { Handler } from "./handler.ts";

/** Once the program has exited, what is left to wait for is the end of its background processes. */
function nextExit(job: Job): () => boolean {
  const hadExited = job.exitCode !== undefined;
  return () => !hadExited && job.exitCode !== undefined;
}

export const pollJob: Handler<"poll_job"> = async (context, input, call) => {
  const { job_id, until } = input;
  const job = context.job(job_id);
  const hasMatched = until === undefined ? undefined : outputHas(job, until, call.client, input);
  const defaultWait = until === undefined ? 0 : DEFAULT_WAIT_SECONDS;
  await waitFor(job, hasMatched ?? nextExit(job), deadlineIn(input.wait_seconds ?? defaultWait), call);
  // Output that nobody will see stays unread.
  if (call.signal.aborted) return { content: [] };
  return jobResult(context, job, call.client, { ...input, hasMatched });
};
