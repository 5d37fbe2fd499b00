import { failureOf } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import type { SessionParts } from "./parts.ts";

const MAX_LABEL_LENGTH = 60;

/** What `session_info` tells the agent. */
export async function sessionInfo(parts: SessionParts): Promise<object> {
  const { id, cwd, settings, approvals, permissions, sandbox, startup, network, credentials, jobs, screens } = parts;
  const failure = await startup.ready().then(() => undefined, failureOf);
  const { backend } = sandbox;
  return {
    id,
    cwd,
    permitted_directories: sandbox.writableRoots(),
    mode: approvals.mode,
    backend: backend?.name ?? "unavailable",
    gaps: backend?.gaps ?? [],
    grants: permissions.grants.map((grant) =>
      grant.kind === "port" ? { ...grant, url: network.urlOf(grant) } : grant,
    ),
    credentials: credentials.list(),
    limits: sandbox.limits ?? {},
    withheld: sandbox.withheld(),
    jobs: jobs.live().map((job) => ({
      job_id: job.id,
      status: job.status,
      background: job.state.kind === "background" || undefined,
      command: clip(job.label, MAX_LABEL_LENGTH),
    })),
    profile: settings.profile,
    network: settings.network.enabled ? "enabled" : network.rules(),
    notes: backend?.notes.length ? backend.notes : undefined,
    screen_attached: screens.size > 0,
    sandbox_error: failure,
  };
}
