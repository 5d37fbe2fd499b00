// Looks for the text of `until` in a job's output, as that grows. Colour codes do not come between its words.
import { partialCodeLength, withoutColours } from "../../base/colour-codes.ts";
import { MIB } from "../../base/limits.ts";
import type { Client } from "../../protocol/messages.ts";
import type { Job, StreamName } from "../../session/jobs/job.ts";
import type { StreamLog } from "../../session/jobs/stream-log.ts";
import type { OutputOptions } from "./output.ts";

const SCAN_BYTES = MIB;
const NOTHING = Buffer.alloc(0);

/** A search of one stream that goes on where it left off. */
class StreamSearch {
  /** The last bytes that were searched, in which a match could still begin. */
  tail: Buffer = NOTHING;
  readonly #log: StreamLog;
  readonly #wanted: Buffer;
  readonly #raw: boolean;
  #offset: number;

  constructor(log: StreamLog, wanted: Buffer, offset: number, raw: boolean) {
    this.#log = log;
    this.#wanted = wanted;
    this.#offset = offset;
    this.#raw = raw;
  }

  found(): boolean {
    while (this.#offset < this.#log.length) {
      const from = this.#log.nextKept(this.#offset);
      // No match reaches across a part that was not kept.
      if (from > this.#offset) this.tail = NOTHING;
      const read = this.#log.read(from, SCAN_BYTES);
      const atGap = read.length < SCAN_BYTES && from + read.length < this.#log.length;
      const bytes = this.#raw || atGap ? read : read.subarray(0, read.length - partialCodeLength(read));
      this.#offset = from + bytes.length;
      if (bytes.length === 0) return false;
      const text = Buffer.concat([this.tail, this.#raw ? bytes : withoutColours(bytes)]);
      if (text.includes(this.#wanted)) return true;
      this.tail = text.subarray(Math.max(0, text.length - this.#wanted.length + 1));
    }
    return false;
  }
}

/** Returns a test for whether `text` has been in the output that this client has not read yet. */
export function outputHas(job: Job, text: string, client: Client | undefined, options: OutputOptions): () => boolean {
  const { cursor, answerStart } = job.readers.of(client);
  function searchOf(name: StreamName): StreamSearch {
    const start = options[`${name}_offset`] ?? Math.max(cursor[name], answerStart[name]);
    return new StreamSearch(job.output[name], Buffer.from(text), start, options.raw === true || text.includes("\x1b"));
  }
  const stdout = searchOf("stdout");
  const stderr = searchOf("stderr");
  function isOnScreen(): boolean {
    const onScreen = job.process?.peek();
    return onScreen ? (stdout.tail.toString() + onScreen).includes(text) : false;
  }
  let found = false;
  return () => (found ||= stdout.found() || stderr.found() || isOnScreen());
}
