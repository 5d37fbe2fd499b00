import { drainInto } from "../../os/pipes.ts";
import type { Job } from "./job.ts";

/** A command's stdout and stderr. What comes before there is a job is a launcher's, and is dropped. */
export class OutputPipes {
  job: Job | undefined;
  readonly ends = [
    drainInto((bytes) => this.job?.append("stdout", bytes)),
    drainInto((bytes) => this.job?.append("stderr", bytes)),
  ] as const;

  get childFds(): [number, number] {
    return [this.ends[0].childFd, this.ends[1].childFd];
  }
}
