import { jsonResult } from "../protocol/results.ts";
import { clip } from "../base/text.ts";
import type { Handler } from "./handler.ts";

export const sessionInfo: Handler<"session_info"> = async (session) => {
  const failure = await session.sandboxFailure();
  const { sandbox } = session;
  return jsonResult({
    id: session.id,
    cwd: session.cwd,
    permitted_directories: sandbox.writableRoots(),
    mode: session.approvals.mode,
    backend: sandbox.backend?.name ?? "unavailable",
    gaps: sandbox.backend?.gaps ?? [],
    grants: session.permissions.grants.map((grant) =>
      grant.kind === "port" ? { ...grant, url: session.network.urlOf(grant) } : grant,
    ),
    jobs: session.jobs.live().map((job) => ({
      job_id: job.id,
      status: job.status,
      background: job.background || undefined,
      command: clip(job.label, 60),
    })),
    profile: session.settings.profile,
    network: session.settings.network.enabled ? "enabled" : session.network.rules(),
    notes: sandbox.backend?.notes.length ? sandbox.backend.notes : undefined,
    screen_attached: session.screens.size > 0,
    sandbox_error: failure,
  });
};
