import type { Origin } from "../../os/paths.ts";
import type { EventOf, TimelineEvent } from "../../protocol/events.ts";
import { JobOutput } from "./job-output.ts";
import { shortLabel } from "./render/command.ts";
import { renderEvent } from "./render/event.ts";
import { entry } from "./render/pieces.ts";
import type { Line } from "./style.ts";

const TAIL_ON_SUCCESS = 6;
const TAIL_ON_FAILURE = 20;
const STREAMED_LINES = 200;

export interface RunningJob {
  id: string;
  label: string;
  output: JobOutput;
}

/** Turns events into the lines of the scrollback, keeping each command's lines under its name. */
export class Transcript {
  readonly running = new Map<string, RunningJob>();
  readonly #origin: Origin;
  /** Output goes into the scrollback as it comes. Otherwise only its tail does, when the command ends. */
  readonly #streams: boolean;
  /** The job or request that the last line was about. */
  #subject: string | undefined;

  constructor(home: string, streams: boolean) {
    this.#origin = { home, cwd: "/" };
    this.#streams = streams;
  }

  /** Tells that lines about something else have been printed. */
  changeSubject(subject?: string): void {
    this.#subject = subject;
  }

  #under(time: string, job: Pick<RunningJob, "id" | "label">, lines: Line[]): Line[] {
    if (lines.length === 0 || this.#subject === job.id) return lines;
    this.#subject = job.id;
    return [entry(time, "dim", job.id, ["dim", shortLabel(job.label)]), ...lines];
  }

  #ending(event: EventOf<"command_finished" | "background_finished">): Line[] {
    const failed = event.type === "command_finished" && event.exit_code !== 0;
    const tail = this.running.get(event.job_id)?.output.take(failed ? TAIL_ON_FAILURE : TAIL_ON_SUCCESS, true) ?? [];
    if (event.type === "background_finished" || !event.background) this.running.delete(event.job_id);
    return this.#under(event.time, { id: event.job_id, label: event.label }, [
      ...tail,
      ...renderEvent(event, this.#origin),
    ]);
  }

  add(event: TimelineEvent): Line[] {
    if (event.type === "session_started") this.#origin.cwd = event.cwd;
    if (event.type === "command_finished" || event.type === "background_finished") return this.#ending(event);
    if (event.type === "files_changed" && event.job_id !== undefined) {
      const output = this.running.get(event.job_id)?.output.take(TAIL_ON_FAILURE, false) ?? [];
      return this.#under(event.time, { id: event.job_id, label: event.label }, [
        ...output,
        ...renderEvent(event, this.#origin),
      ]);
    }
    if (event.type === "command_output") {
      const job = this.running.get(event.job_id);
      job?.output.add(event);
      return job && this.#streams ? this.#under(event.time, job, job.output.take(STREAMED_LINES, false)) : [];
    }
    const lines = renderEvent(event, this.#origin);
    if (event.type === "approval_resolved")
      return this.#under(event.time, { id: event.approval_id, label: "the request above" }, lines);
    if (lines.length > 0) this.#subject = undefined;
    if (event.type === "command_failed") this.running.delete(event.job_id);
    if (event.type === "command_started") {
      this.running.set(event.job_id, {
        id: event.job_id,
        label: event.label,
        output: new JobOutput(this.#streams ? STREAMED_LINES : TAIL_ON_FAILURE),
      });
      this.#subject = event.job_id;
    }
    return lines;
  }
}
