// Shares the room in a result between a job's two streams.
import { jsonBytes } from "../../base/json.ts";
import type { ToolInput } from "../../protocol/tools.ts";
import { excerpt, type Excerpt } from "../../session/jobs/excerpt.ts";
import type { Job, Offsets, StreamName } from "../../session/jobs/job.ts";

// The share of a cut stream that goes to its head. An agent that gives an offset is paging forward, and gets more.
const HEAD_SHARE = 0.4;
const PAGING_HEAD_SHARE = 0.9;

/** What a call says of the output that it wants. */
export type OutputOptions = Pick<ToolInput<"poll_job">, "stdout_offset" | "stderr_offset" | "max_output_bytes" | "raw">;

/** Each stream gets half, and whatever the other does not need. `room` is in bytes of JSON, where an escape takes six. */
export function readStreams(
  job: Job,
  cursor: Offsets,
  options: OutputOptions,
  room: number,
): Record<StreamName, Excerpt> {
  const total = Math.max(1, Math.min(room, options.max_output_bytes ?? room));
  // A text must keep within both limits, so it counts by the one of which it takes the larger share.
  const sizeOf = (text: string): number =>
    Math.max(Buffer.byteLength(text), Math.floor((jsonBytes(text) * total) / Math.max(1, room)));
  function read(name: StreamName, budget: number): Excerpt {
    const offset = options[`${name}_offset`];
    return excerpt(job.output[name], {
      name,
      from: offset ?? cursor[name],
      budget: Math.max(0, budget),
      sizeOf,
      headShare: offset === undefined ? HEAD_SHARE : PAGING_HEAD_SHARE,
      growing: !job.finished,
      raw: options.raw ?? false,
    });
  }
  const stderrNeeds = sizeOf(read("stderr", Math.floor(total / 2)).text);
  const stdout = read("stdout", total - stderrNeeds);
  const stderr = read("stderr", total - sizeOf(stdout.text));
  return { stdout, stderr };
}
