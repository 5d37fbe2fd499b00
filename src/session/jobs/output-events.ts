import { KIB, LOGGED_OUTPUT_BYTES } from "../../base/limits.ts";
import { trimPartialEnd, trimPartialStart } from "../../base/utf8.ts";
import type { Report } from "../activity.ts";
import { type Job, type StreamName, STREAMS } from "./job.ts";

const INTERVAL_MS = 80;
const MAX_EVENT_BYTES = 8 * KIB;

/** Puts a job's output on the timeline at a pace that any screen can follow. Returns the function that flushes. */
export function streamOutput(job: Job, report: Report): () => void {
  const sent = { stdout: 0, stderr: 0 };
  let timer: NodeJS.Timeout | undefined;

  /** Returns whether there was something to send. */
  function sendFrom(stream: StreamName, from: number): boolean {
    const bytes = trimPartialEnd(job.output[stream].read(from, MAX_EVENT_BYTES));
    if (bytes.length === 0) return false;
    const text = trimPartialStart(bytes).toString();
    report({ type: "command_output", job_id: job.id, stream, text, skipped_bytes: from - sent[stream] });
    sent[stream] = from + bytes.length;
    return true;
  }

  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    for (const stream of STREAMS) {
      // Nothing is skipped of the start, which the log keeps.
      let hasMore = true;
      while (hasMore && sent[stream] < LOGGED_OUTPUT_BYTES) hasMore = sendFrom(stream, sent[stream]);
      sendFrom(stream, Math.max(sent[stream], job.output[stream].length - MAX_EVENT_BYTES));
    }
  }

  job.watch(() => {
    if (!job.finished) timer ??= setTimeout(flush, INTERVAL_MS);
  });
  return flush;
}
