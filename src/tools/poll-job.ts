import { DEFAULT_WAIT_SECONDS } from "../base/limits.ts";
import { jobResult } from "./commands/result.ts";
import { deadlineIn, outputHas, waitFor } from "./commands/wait.ts";
import type { Handler } from "./handler.ts";

export const pollJob: Handler<"poll_job"> = async (context, input, call) => {
  const { job_id, until, wait_seconds = until === undefined ? 0 : DEFAULT_WAIT_SECONDS } = input;
  const job = context.job(job_id);
  const offsets = { stdout: input.stdout_offset, stderr: input.stderr_offset };
  // Of a job whose program has exited, what is left to wait for is its background processes.
  const hadExited = job.exitCode !== undefined;
  const reached = until === undefined ? () => !hadExited && job.exitCode !== undefined : outputHas(job, until, offsets);
  await waitFor(job, reached, deadlineIn(wait_seconds), call);
  // Output that nobody will see stays unread.
  return call.signal.aborted ? { content: [] } : jobResult(context, job, offsets);
};
