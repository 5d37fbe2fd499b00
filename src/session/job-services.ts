import { messageOf } from "../base/errors.ts";
import { reportTo } from "./activity.ts";
import type { Checkpoints } from "./history/checkpoints.ts";
import type { Job } from "./jobs/job.ts";
import type { CollectChanges } from "./jobs/run-command.ts";
import type { JobServices } from "./jobs/start.ts";
import type { SessionParts } from "./parts.ts";
import { startEmulator } from "./workers/terminal-emulator.ts";

const FLAG_INTERVAL_MS = 1000;

/** The person's git is to see a job's settings by the time that the agent sees its result. */
export async function updateRepositories({ repositories, sandbox }: SessionParts, job: Job): Promise<void> {
  if (!repositories.isInUse) return;
  try {
    const { rules } = await sandbox.scannedPolicy();
    repositories.update({ rules, ...sandbox.repositories });
    job.notes.push(...repositories.takeNotes());
  } catch (error) {
    job.notes.push(`Its git settings have not reached the person's repository. ${messageOf(error)}`);
  }
}

/** What jobs get of their session. None of it can start a program of the agent's, approve or grant. */
export function jobServices(parts: SessionParts, checkpoints: Checkpoints): JobServices {
  const { flags, jobs, sandbox, startup, timeline } = parts;

  async function trackChanges(job: Job): Promise<CollectChanges> {
    const canWriteProtected = job.sandboxCwd !== undefined && sandbox.backend?.gaps.includes("protected_paths");
    const flagProtected = canWriteProtected ? flags.observe() : undefined;
    await checkpoints.begin(job);
    // A job may run for hours with nobody polling it.
    const timer = flagProtected && setInterval(flagProtected, FLAG_INTERVAL_MS).unref();
    return async (final) => {
      if (final) clearInterval(timer);
      flagProtected?.();
      await updateRepositories(parts, job);
      await checkpoints.collect(job, final);
    };
  }

  return {
    jobs,
    report: reportTo(timeline),
    ready: startup.ready,
    trackChanges,
    startEmulator: (size) => startEmulator(sandbox, size),
  };
}
