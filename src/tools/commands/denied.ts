import { messageOf } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { EXPLAINED_BYTES, type Explanation, type Outcome } from "../../explain/outcome.ts";
import type { Job, StreamName } from "../../session/jobs/job.ts";
import type { ToolContext } from "../../session/tool-context.ts";

function unreadTail(job: Job, name: StreamName): string {
  const log = job.output[name];
  const from = Math.max(job.cursor[name], log.length - EXPLAINED_BYTES);
  return log.read(from, EXPLAINED_BYTES).toString();
}

/** The command's result matters more than its explanation, so a failure here becomes a hint. */
function explainOutcome(context: ToolContext, outcome: Outcome): Explanation {
  try {
    return context.explain(outcome);
  } catch (error) {
    return { denied: [], hint: `Whether the sandbox blocked anything is not known: ${clip(messageOf(error), 300)}` };
  }
}

/** What the sandbox has blocked of a job, in the output that the agent is about to read. */
export function explainJob(context: ToolContext, job: Job): Explanation {
  if (job.sandboxCwd === undefined) return { denied: [] };
  const stdout = unreadTail(job, "stdout");
  const stderr = unreadTail(job, "stderr");
  // A shell or a REPL on a terminal runs on after one of its commands has failed.
  const failed = job.exitCode === undefined ? job.hasTerminal : job.exitCode !== 0;
  const all = [...job.refused].filter(([, { onlyIfFailed }]) => failed || !onlyIfFailed);
  // Of several jobs that ran together, a refused connection is laid only to one that names its host.
  const text = `${job.label}\n${stdout}\n${stderr}`.replaceAll(" port ", ":").toLowerCase();
  const refused = all.filter(([pattern, { ranAlone }]) => ranAlone || text.includes(pattern));
  const unsure = all.filter((entry) => !refused.includes(entry) && !entry[1].onlyIfFailed).map(([pattern]) => pattern);
  for (const [pattern] of all) job.refused.delete(pattern);
  const outcome = { script: job.label, cwd: job.sandboxCwd, stdout, stderr, failed, exitCode: job.exitCode };
  const { denied, hint } = explainOutcome(context, outcome);
  const own = refused.map(([, { denial }]) => denial);
  const inferred = denied.filter(({ target }) => !own.some((denial) => denial.target === target));
  const doubt = `The sandbox blocked a connection to ${unsure.join(", ")}, which may have come from this job or from another. request_access can ask for hosts.`;
  return { denied: [...own, ...inferred], hint: hint ?? (failed && unsure.length > 0 ? doubt : undefined) };
}
