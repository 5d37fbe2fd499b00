import { settles } from "../base/async.ts";
import { PaddockError } from "../base/errors.ts";
import { MAX_WAIT_SECONDS } from "../base/limits.ts";
import { jsonResult } from "../protocol/results.ts";
import type { Handler } from "./handler.ts";

export const stopJob: Handler<"stop_job"> = async (context, { job_id }) => {
  const hasEnded = await settles(MAX_WAIT_SECONDS * 1000, context.job(job_id).stop());
  if (hasEnded) return jsonResult({ status: "stopped", job_id });
  throw new PaddockError(
    "io_error",
    `A process of ${job_id} does not end, even after SIGKILL.`,
    "It may be stuck on a device, or belong to another user.",
  );
};
