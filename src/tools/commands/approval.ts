import type { Question } from "../../protocol/events.ts";
import { denial, type Resolution } from "../../boundary/authority/approvals.ts";
import type { Job } from "../../session/jobs/job.ts";
import type { Session } from "../../session/session.ts";

/** A job that waits for the person, and then does `proceed`, which must see that it finishes. */
export function jobAfterApproval(
  session: Session,
  label: string,
  question: Question,
  proceed: (job: Job, resolution: Resolution) => Promise<void>,
): Job {
  const request = session.approvals.ask(question);
  const job = session.jobs.create(label);
  job.status = session.approvals.mode === "yolo" ? "running" : "awaiting_approval";
  job.interrupt = () => request.withdraw();
  request.resolution
    .then((resolution) => {
      if (resolution.decision === "withdrawn" || job.stopRequest) {
        job.status = "stopped";
        return job.finish();
      }
      if (resolution.decision !== "allowed") throw denial(resolution);
      job.status = "running";
      return proceed(job, resolution);
    })
    .catch((error: unknown) => job.finish(error));
  return job;
}
