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
  const refused = [...job.refused].filter(([host, { likely }]) => likely || `${stdout}${stderr}`.includes(host));
  job.refused.clear();
  // A shell or a REPL on a terminal runs on after one of its commands has failed.
  const failed = job.exitCode === undefined ? job.hasTerminal : job.exitCode !== 0;
  const { denied, hint } = explainOutcome(context, { script: job.label, cwd: job.sandboxCwd, stdout, stderr, failed });
  const inferred = denied.filter(({ target }) => !refused.some(([host]) => host === target));
  return { denied: [...refused.map(([, { denial }]) => denial), ...inferred], hint };
}
