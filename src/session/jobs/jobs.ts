import { existsSync } from "node:fs";
import { PaddockError, sessionClosed } from "../../base/errors.ts";
import { MAX_RUNNING_JOBS, MIB } from "../../base/limits.ts";
import { ScratchFolder } from "../../os/scratch.ts";
import { Job, type JobDescription, STREAMS } from "./job.ts";

const MAX_FINISHED_JOBS = 500;
const MAX_FINISHED_BYTES = 2048 * MIB;

/** A session's jobs, and the folder that their output spills into. */
export class Jobs {
  readonly #jobs = new Map<string, Job>();
  readonly #scratchParent: string;
  readonly #warn: (text: string) => void;
  #scratch: ScratchFolder | undefined;
  #created = 0;
  #closed = false;

  constructor(scratchParent: string, warn: (text: string) => void) {
    this.#scratchParent = scratchParent;
    this.#warn = warn;
  }

  live(): Job[] {
    return [...this.#jobs.values()].filter((job) => !job.finished);
  }

  /** Refuses when one more command could not run. `starting` is not counted. */
  checkRoom(starting?: Job): void {
    const running = this.live().filter((job) => job !== starting && job.status !== "awaiting_approval");
    if (running.length < MAX_RUNNING_JOBS) return;
    throw new PaddockError(
      "limit_exceeded",
      `${MAX_RUNNING_JOBS} jobs are already running.`,
      "session_info lists them, and stop_job ends one.",
    );
  }

  create(description: JobDescription): Job {
    if (this.#closed) throw sessionClosed();
    this.#forgetOld();
    this.#created += 1;
    const job = new Job(`job-${this.#created}`, description, () => this.#outputFolder());
    this.#jobs.set(job.id, job);
    return job;
  }

  #outputFolder(): string {
    // Someone may have cleaned it away.
    if (this.#scratch && !existsSync(this.#scratch.path)) {
      this.#scratch.remove(this.#warn);
      this.#scratch = undefined;
    }
    this.#scratch ??= ScratchFolder.create(this.#scratchParent, this.#warn);
    return this.#scratch.path;
  }

  /** Forgets the oldest finished jobs, and their output, until the rest are within the limits. */
  #forgetOld(): void {
    const finished = [...this.#jobs.values()].filter((job) => job.finished);
    let bytes = finished.reduce((sum, job) => sum + job.diskBytes, 0);
    for (const [index, job] of finished.entries()) {
      if (finished.length - index <= MAX_FINISHED_JOBS && bytes <= MAX_FINISHED_BYTES) return;
      bytes -= job.diskBytes;
      for (const name of STREAMS) job.output[name].discard();
      this.#jobs.delete(job.id);
    }
  }

  get(id: string): Job {
    const job = this.#jobs.get(id);
    if (job) return job;
    const live = this.live().map((other) => other.id);
    throw new PaddockError(
      "unknown_job",
      `This session has no job ${JSON.stringify(id)}.`,
      live.length > 0 ? `Its live jobs are ${live.join(", ")}.` : "It has no live job.",
    );
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.live().map((job) => job.stop("stopped", "the session ended")));
    this.#scratch?.remove(this.#warn);
  }
}
