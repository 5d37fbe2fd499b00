import { settles } from "../../base/async.ts";
import { firstThatFit, jsonBytes } from "../../base/json.ts";
import { joinNotes } from "../../base/text.ts";
import type { Explanation } from "../../explain/outcome.ts";
import type { Client } from "../../protocol/messages.ts";
import { errorResult, jsonResult, type ToolResult } from "../../protocol/results.ts";
import type { Job, Reader } from "../../session/jobs/job.ts";
import type { ToolContext } from "../../session/tool-context.ts";
import { explainJob } from "./denied.ts";
import { type OutputOptions, readStreams } from "./output.ts";
import { patchHint, withPatchHint } from "./patch-command.ts";

const COLOUR_NOTE = "Colour codes were removed; raw keeps them.";
// The stream fields' names, the two `_omitted` objects, and that note.
const FRAME_BYTES = 280;
export const SNAPSHOT_WAIT_MS = 700;
const MAX_NOTES = 4;
// The share of a result that `denied` may take, and again `changed`.
const LIST_SHARE = 1 / 6;
const MAX_HELD_DENIALS = 16;

export interface ResultOptions extends OutputOptions {
  /** Whether the text of `until` has appeared, when the call gave one. */
  hasMatched?: () => boolean;
}

function hintFor(context: ToolContext, job: Job): string | undefined {
  if (job.waitingForHosts.size > 0 && job.exitCode === undefined) {
    return `A connection to ${[...job.waitingForHosts].join(", ")} waits for the person's answer.`;
  }
  if (job.state.kind === "starting") return "It has not begun yet. A large project's first snapshot takes a while.";
  if (job.status !== "awaiting_approval") return undefined;
  if (context.hasScreen()) return "The request is on the person's screen. poll_job waits for the answer.";
  return `No screen is attached. The person can answer ${context.whereToAnswer}`;
}

/** Each part of the output is explained once, and every client is told. Returns what this one has not been told. */
function takeExplanation(context: ToolContext, job: Job, reader: Reader): Explanation {
  const found = explainJob(context, job);
  for (const each of job.readers.all()) {
    const isHeld = each === reader || each.denied.size < MAX_HELD_DENIALS;
    for (const denial of isHeld ? found.denied : []) each.denied.set(`${denial.kind} ${denial.target}`, denial);
    each.hint = found.hint ?? each.hint;
  }
  const untold = { denied: [...reader.denied.values()], hint: reader.hint };
  reader.denied.clear();
  reader.hint = undefined;
  return untold;
}

export function grantedResult(urls: readonly string[]): ToolResult {
  return jsonResult({ status: "granted", urls: urls.length > 0 ? urls : undefined });
}

/** What a job has to tell since this client last asked. */
export async function jobResult(
  context: ToolContext,
  job: Job,
  client: Client | undefined,
  options: ResultOptions = {},
): Promise<ToolResult> {
  // A large snapshot must not hold up the answer: its paths come with the next one.
  if (!job.finished) await settles(SNAPSHOT_WAIT_MS, context.collectChanges(job));
  await job.process?.flush();
  const { state } = job;
  if (state.kind === "failed") return errorResult(withPatchHint(job, state.error));
  if (state.kind === "granted") return grantedResult(state.urls);

  const reader = job.readers.of(client);
  const { denied, hint } = takeExplanation(context, job, reader);
  const changes = job.changes.take(client, job.exitCode !== undefined, context.maxResultBytes * LIST_SHARE);
  const head = {
    status: job.status,
    exit_code: job.exitCode,
    job_id: job.id,
    matched: options.hasMatched?.(),
    denied: denied.length > 0 ? firstThatFit(denied, context.maxResultBytes * LIST_SHARE) : undefined,
    ...changes,
    background: state.kind === "background" || undefined,
    note: joinNotes(job.ending?.note, changes.note, ...job.notes.splice(0).slice(-MAX_NOTES)),
    hint: hintFor(context, job) ?? joinNotes(patchHint(job, reader.cursor), hint),
  };
  const room = context.maxResultBytes - jsonBytes(head) - FRAME_BYTES;
  const { stdout, stderr } = readStreams(job, reader.cursor, options, room);
  reader.cursor = { stdout: stdout.end, stderr: stderr.end };
  Object.assign(job.cursor, reader.cursor);
  return jsonResult({
    ...head,
    note: joinNotes(head.note, stdout.hadColours || stderr.hadColours ? COLOUR_NOTE : undefined),
    stdout: stdout.text,
    stderr: stderr.text,
    stdout_omitted: stdout.omitted,
    stderr_omitted: stderr.omitted,
  });
}
