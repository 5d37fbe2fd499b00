import { MAX_WAIT_SECONDS } from "../base/limits.ts";
import { jsonResult } from "../protocol/results.ts";
import { jobResult } from "./commands/result.ts";
import { deadlineIn, waitFor } from "./commands/wait.ts";
import type { Handler } from "./handler.ts";

export const startCommand: Handler<"start_command"> = async (context, input, call) => {
  const deadline = deadlineIn(MAX_WAIT_SECONDS);
  const job = await context.startCommand(input, input.tty ? "terminal" : "pipe", call.client);
  await waitFor(job, () => job.state.kind !== "starting", deadline, call);
  const { kind } = job.state;
  if (kind === "failed" || kind === "cancelled" || kind === "awaiting_approval")
    return jobResult(context, job, call.client);
  return jsonResult({ status: "running", job_id: job.id });
};
