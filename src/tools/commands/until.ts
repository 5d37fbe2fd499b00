// Looks for the text of `until` in a job's output, as that grows.
import { MIB } from "../../base/limits.ts";
import type { Job, StreamName } from "../../session/jobs/job.ts";
import type { StreamLog } from "../../session/jobs/stream-log.ts";
import type { Offsets } from "./result.ts";

const SCAN_BYTES = MIB;

/** A search of one stream that goes on where it left off. */
class StreamSearch {
  readonly #log: StreamLog;
  readonly #wanted: Buffer;
  #offset: number;

  constructor(log: StreamLog, wanted: Buffer, offset: number) {
    this.#log = log;
    this.#wanted = wanted;
    this.#offset = offset;
  }

  found(): boolean {
    for (;;) {
      const from = this.#log.nextKept(this.#offset);
      const bytes = this.#log.read(from, SCAN_BYTES);
      if (bytes.includes(this.#wanted)) return true;
      const atEnd = from + bytes.length >= this.#log.length;
      const atGap = !atEnd && bytes.length < SCAN_BYTES;
      // A match may begin in the last bytes, unless what follows them was not kept.
      const overlap = atGap ? 0 : Math.min(bytes.length, this.#wanted.length - 1);
      this.#offset = from + bytes.length - overlap;
      if (atEnd || bytes.length === 0) return false;
    }
  }

  /** The last bytes of the stream, in which a match could still begin. */
  tail(): string {
    return this.#log.read(this.#offset, this.#wanted.length).toString();
  }
}

/** Returns a test for whether `text` is in the output that the agent has not read yet. */
export function outputHas(job: Job, text: string, offsets: Offsets): () => boolean {
  function searchOf(name: StreamName): StreamSearch {
    const start = offsets[name] ?? Math.max(job.cursor[name], job.answerStart[name]);
    return new StreamSearch(job.output[name], Buffer.from(text), start);
  }
  const stdout = searchOf("stdout");
  const stderr = searchOf("stderr");
  return () => {
    if (stdout.found() || stderr.found()) return true;
    const onScreen = job.process?.peek();
    return onScreen ? (stdout.tail() + onScreen).includes(text) : false;
  };
}
