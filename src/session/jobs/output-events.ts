import { KIB } from "../../base/limits.ts";
import { trimPartialEnd, trimPartialStart } from "../../base/utf8.ts";
import type { Report } from "../activity.ts";
import { type Job, STREAMS } from "./job.ts";

const INTERVAL_MS = 80;
const MAX_EVENT_BYTES = 8 * KIB;

/** Puts a job's output on the timeline at a pace that any screen can follow. Returns the function that flushes. */
export function streamOutput(job: Job, report: Report): () => void {
  const sent = { stdout: 0, stderr: 0 };
  let timer: NodeJS.Timeout | undefined;

  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    for (const stream of STREAMS) {
      const log = job.output[stream];
      const from = Math.max(sent[stream], log.length - MAX_EVENT_BYTES);
      const bytes = trimPartialEnd(log.read(from, MAX_EVENT_BYTES));
      if (bytes.length === 0) continue;
      const text = trimPartialStart(bytes).toString();
      report({ type: "command_output", job_id: job.id, stream, text, skipped_bytes: from - sent[stream] });
      sent[stream] = from + bytes.length;
    }
  }

  job.watch(() => {
    if (!job.finished) timer ??= setTimeout(flush, INTERVAL_MS);
  });
  return flush;
}
