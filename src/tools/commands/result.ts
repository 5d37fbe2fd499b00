import { firstThatFit, jsonBytes } from "../../base/json.ts";
import { errorResult, jsonResult, type ToolResult } from "../../protocol/results.ts";
import { type Excerpt, excerpt } from "../../session/jobs/excerpt.ts";
import type { Job, StreamName } from "../../session/jobs/job.ts";
import type { Session } from "../../session/session.ts";
import { settles } from "../../base/async.ts";
import { explainJob } from "./denied.ts";

// The stream fields' names, and the two `_omitted` objects.
const FRAME_BYTES = 200;
const SNAPSHOT_WAIT_MS = 700;

export type Offsets = Partial<Record<StreamName, number>>;

function hintFor(session: Session, job: Job): string | undefined {
  if (job.waitingForHosts.size > 0 && job.exitCode === undefined)
    return `A connection to ${[...job.waitingForHosts].join(", ")} waits for the person's answer.`;
  if (job.status !== "awaiting_approval") return undefined;
  if (session.screens.size > 0) return "The request is on the person's screen. poll_job waits for the answer.";
  return `No screen is attached. The person can answer by running: paddock attach ${session.id}`;
}

/** Each stream gets half of the room, and whatever the other does not need. */
function readStreams(job: Job, offsets: Offsets, room: number): Record<StreamName, Excerpt> {
  const read = (name: StreamName, budget: number): Excerpt =>
    excerpt(job.output[name], {
      name,
      from: offsets[name] ?? job.cursor[name],
      budget,
      // Who gives an offset is paging forward.
      headShare: offsets[name] === undefined ? 0.4 : 0.9,
      growing: !job.finished,
    });
  const stdout = read("stdout", room - jsonBytes(read("stderr", Math.floor(room / 2)).text));
  return { stdout, stderr: read("stderr", room - jsonBytes(stdout.text)) };
}

/** What a job has to tell since it was last asked. */
export async function jobResult(session: Session, job: Job, offsets: Offsets = {}): Promise<ToolResult> {
  // A large snapshot must not hold up the answer: its paths come with the next one.
  if (!job.finished) await settles(SNAPSHOT_WAIT_MS, session.checkpoints.collect(job, false));
  job.input?.flush();
  if (job.failure) return errorResult(job.failure);
  if (job.result) return job.result;
  const { denied, hint } = explainJob(session, job);
  const share = session.settings.maxResultBytes / 6;
  const changed = job.changedPaths && firstThatFit(job.changedPaths, share);
  const changedOmitted = (job.changedPaths?.length ?? 0) - (changed?.length ?? 0);
  job.changedPaths = undefined;
  const head = {
    status: job.status,
    exit_code: job.exitCode,
    job_id: job.id,
    denied: denied.length > 0 ? firstThatFit(denied, share) : undefined,
    changed: changed ?? (job.exitCode !== undefined && session.settings.checkpoints ? [] : undefined),
    changed_omitted: changedOmitted || undefined,
    background: job.background || undefined,
    note: job.note,
    hint: hintFor(session, job) ?? hint,
  };
  const { stdout, stderr } = readStreams(job, offsets, session.settings.maxResultBytes - jsonBytes(head) - FRAME_BYTES);
  job.cursor.stdout = stdout.end;
  job.cursor.stderr = stderr.end;
  return jsonResult({
    ...head,
    stdout: stdout.text,
    stderr: stderr.text,
    stdout_omitted: stdout.omitted,
    stderr_omitted: stderr.omitted,
  });
}
