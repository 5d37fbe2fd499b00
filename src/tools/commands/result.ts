import { settles } from "../../base/async.ts";
import { firstThatFit, jsonBytes } from "../../base/json.ts";
import { errorResult, joinNotes, jsonResult, type ToolResult } from "../../protocol/results.ts";
import { excerpt, type Excerpt } from "../../session/jobs/excerpt.ts";
import type { Job, StreamName } from "../../session/jobs/job.ts";
import type { ToolContext } from "../../session/tool-context.ts";
import { explainJob } from "./denied.ts";

// The stream fields' names, and the two `_omitted` objects.
const FRAME_BYTES = 200;
export const SNAPSHOT_WAIT_MS = 700;
const MAX_NOTES = 4;
// The share of a result that `denied` may take, and again `changed`.
const LIST_SHARE = 1 / 6;
// The share of a cut stream that goes to its head. An agent that gives an offset is paging forward, and gets more.
const HEAD_SHARE = 0.4;
const PAGING_HEAD_SHARE = 0.9;

export type Offsets = Partial<Record<StreamName, number>>;

function hintFor(context: ToolContext, job: Job): string | undefined {
  if (job.waitingForHosts.size > 0 && job.exitCode === undefined) {
    return `A connection to ${[...job.waitingForHosts].join(", ")} waits for the person's answer.`;
  }
  if (job.state.kind === "starting") return "It has not begun yet. A large project's first snapshot takes a while.";
  if (job.status !== "awaiting_approval") return undefined;
  if (context.hasScreen()) return "The request is on the person's screen. poll_job waits for the answer.";
  return `No screen is attached. The person can answer by running: paddock attach ${context.sessionId}`;
}

/** Each stream gets half of the room, and whatever the other does not need. */
function readStreams(job: Job, offsets: Offsets, room: number): Record<StreamName, Excerpt> {
  const read = (name: StreamName, budget: number): Excerpt =>
    excerpt(job.output[name], {
      name,
      from: offsets[name] ?? job.cursor[name],
      budget,
      headShare: offsets[name] === undefined ? HEAD_SHARE : PAGING_HEAD_SHARE,
      growing: !job.finished,
    });
  const stderrNeeds = jsonBytes(read("stderr", Math.floor(room / 2)).text);
  const stdout = read("stdout", room - stderrNeeds);
  const stderr = read("stderr", room - jsonBytes(stdout.text));
  return { stdout, stderr };
}

export function grantedResult(urls: readonly string[]): ToolResult {
  return jsonResult({ status: "granted", urls: urls.length > 0 ? urls : undefined });
}

/** What a job has to tell since it was last asked. */
export async function jobResult(context: ToolContext, job: Job, offsets: Offsets = {}): Promise<ToolResult> {
  // A large snapshot must not hold up the answer: its paths come with the next one.
  if (!job.finished) await settles(SNAPSHOT_WAIT_MS, context.collectChanges(job));
  await job.process?.flush();
  const { state } = job;
  if (state.kind === "failed") return errorResult(state.error);
  if (state.kind === "granted") return grantedResult(state.urls);

  const { denied, hint } = explainJob(context, job);
  const changes = job.changes.take(job.exitCode !== undefined, context.maxResultBytes * LIST_SHARE);
  const head = {
    status: job.status,
    exit_code: job.exitCode,
    job_id: job.id,
    denied: denied.length > 0 ? firstThatFit(denied, context.maxResultBytes * LIST_SHARE) : undefined,
    ...changes,
    background: state.kind === "background" || undefined,
    note: joinNotes(job.stopRequest?.note, changes.note, ...job.notes.splice(0).slice(-MAX_NOTES)),
    hint: hintFor(context, job) ?? hint,
  };
  const { stdout, stderr } = readStreams(job, offsets, context.maxResultBytes - jsonBytes(head) - FRAME_BYTES);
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
