import type { CommandInput } from "../../protocol/tools.ts";
import type { Job } from "../../session/jobs/job.ts";
import type { CommandSpec } from "../../session/jobs/run-command.ts";
import type { Session } from "../../session/session.ts";
import { startSandboxed } from "./spec.ts";
import { startUnconfined } from "./unconfined.ts";

/** Where there is no sandbox, every command is a step outside it. */
export async function startJob(session: Session, input: CommandInput, mode: CommandSpec["input"]): Promise<Job> {
  // A backend that fails is the command's own failure, told on the timeline.
  const isBare =
    session.settings.backend === "none" || (process.platform === "win32" && (await session.ready()).name === "none");
  return isBare ? startUnconfined(session, input, mode) : startSandboxed(session, input, mode);
}
