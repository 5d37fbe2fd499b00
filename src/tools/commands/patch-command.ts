// Codex's models run apply_patch as a program. Where a project has no program of that name, they are pointed at the tool.
import { failureOf, PaddockError } from "../../base/errors.ts";
import { type Job, type Offsets, STREAMS } from "../../session/jobs/job.ts";

const HINT = "apply_patch is a tool here, not a program, so it patched nothing. Call that tool with {patch}.";
const NOT_FOUND = 127;
const SEARCHED_BYTES = 4096;
const AS_COMMAND = /(?:^|[\n;&|('"])\s*apply_?patch(?:\s|$)/;

/** The error of a job that could not start. */
export function withPatchHint(job: Job, error: unknown): unknown {
  const { code, message } = failureOf(error);
  return code === "command_not_found" && /^apply_?patch\b/.test(job.label)
    ? new PaddockError(code, message, HINT)
    : error;
}

/** A script may go on after the shell's complaint, and end well. */
export function patchHint(job: Job, cursor: Offsets): string | undefined {
  if (!AS_COMMAND.test(job.label)) return undefined;
  const unread = STREAMS.map((name) => job.output[name].read(cursor[name], SEARCHED_BYTES).toString());
  const complained = unread.some((text) => /: apply_?patch: (command )?not found/.test(text));
  return complained || job.exitCode === NOT_FOUND ? HINT : undefined;
}
