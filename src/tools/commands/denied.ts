import { explain, EXPLAINED_BYTES, type Explanation } from "../../explain/outcome.ts";
import type { Job, StreamName } from "../../session/jobs/job.ts";
import type { Session } from "../../session/session.ts";

/** What the sandbox has blocked of a job, in the output that the agent is about to read. */
export function explainJob({ sandbox, settings, network }: Session, job: Job): Explanation {
  if (job.sandboxedIn === undefined) return { denied: [] };
  const unread = (name: StreamName): string => {
    const log = job.output[name];
    return log.read(Math.max(job.cursor[name], log.length - EXPLAINED_BYTES), EXPLAINED_BYTES).toString();
  };
  const [stdout, stderr] = [unread("stdout"), unread("stderr")];
  const refused = [...job.refused].filter(([host, { likely }]) => likely || `${stdout}${stderr}`.includes(host));
  job.refused.clear();
  const failed = job.exitCode === undefined ? job.input?.isTerminal === true : job.exitCode !== 0;
  const { denied, hint } = explain(
    sandbox,
    settings,
    { script: job.label, cwd: job.sandboxedIn, stdout, stderr, failed },
    { hosts: network.rules(), isReachable: (port) => network.ports().includes(port) },
  );
  const inferred = denied.filter(({ target }) => !refused.some(([host]) => host === target));
  return { denied: [...refused.map(([, { denial }]) => denial), ...inferred], hint };
}
