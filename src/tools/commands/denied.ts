import { EXPLAINED_BYTES, type Explanation } from "../../explain/outcome.ts";
import type { Job, StreamName } from "../../session/jobs/job.ts";
import type { ToolContext } from "../../session/tool-context.ts";

function unreadTail(job: Job, name: StreamName): string {
  const log = job.output[name];
  const from = Math.max(job.cursor[name], log.length - EXPLAINED_BYTES);
  return log.read(from, EXPLAINED_BYTES).toString();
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
  const { denied, hint } = context.explain({ script: job.label, cwd: job.sandboxCwd, stdout, stderr, failed });
  const inferred = denied.filter(({ target }) => !refused.some(([host]) => host === target));
  return { denied: [...refused.map(([, { denial }]) => denial), ...inferred], hint };
}
