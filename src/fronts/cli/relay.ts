// Copies a program's output to one of this process's streams.
import { write } from "node:fs";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { errnoOf } from "../../base/errors.ts";
import { EXPLAINED_BYTES } from "../../explain/outcome.ts";

const MAX_COMPLAINT_BYTES = 4096;
/** What bwrap has said before the program's first word. */
export const COMPLAINT: RegExp = /^(bwrap: [^\n]*\n?)*/;

/** Not through Node's own streams: making one turns a pipe non-blocking for every process that shares it. */
async function writeAll(fd: number, bytes: Buffer): Promise<void> {
  for (let done = 0; done < bytes.length;) {
    try {
      done += (await promisify(write)(fd, bytes.subarray(done))).bytesWritten;
    } catch (error) {
      if (errnoOf(error) !== "EAGAIN") throw error;
      await sleep(5);
    }
  }
}

/** Passes output on, and keeps its end. A first word from bwrap waits, since Paddock may plan again or say it better. */
export class Relay {
  readonly #fd: number;
  readonly #onRelayed: ((bytes: Buffer) => void) | undefined;
  readonly #relayed: Promise<void>;
  #tail: Buffer = Buffer.alloc(0);
  /** Undefined once the program itself has spoken. */
  #complaint: Buffer | undefined = Buffer.alloc(0);
  #isHushed = false;

  constructor(source: Readable, fd: number, onRelayed?: (bytes: Buffer) => void) {
    this.#fd = fd;
    this.#onRelayed = onRelayed;
    // When the reader has gone the source is closed, and the program finds out as it would have by itself.
    this.#relayed = this.#relay(source).catch(() => {});
  }

  async #relay(source: Readable): Promise<void> {
    for await (const chunk of source as AsyncIterable<Buffer>) {
      this.#tail =
        chunk.length >= EXPLAINED_BYTES ? chunk : Buffer.concat([this.#tail.subarray(-EXPLAINED_BYTES), chunk]);
      let bytes = chunk;
      if (this.#complaint) {
        // bwrap writes one line in several pieces.
        const all = Buffer.concat([this.#complaint, chunk]);
        const length = COMPLAINT.exec(all.toString("latin1", 0, MAX_COMPLAINT_BYTES))?.[0].length ?? 0;
        this.#complaint = all.subarray(0, length);
        bytes = all.subarray(length);
        if (bytes.length > 0) await this.#releaseComplaint();
      }
      await writeAll(this.#fd, bytes);
      this.#onRelayed?.(bytes);
    }
  }

  async #releaseComplaint(): Promise<void> {
    const complaint = this.#complaint;
    this.#complaint = undefined;
    if (complaint && !this.#isHushed) await writeAll(this.#fd, complaint);
  }

  readonly hush = (): void => {
    this.#isHushed = true;
  };

  readonly finish = async (): Promise<string> => {
    await this.#relayed;
    await this.#releaseComplaint().catch(() => {});
    return this.#tail.subarray(-EXPLAINED_BYTES).toString();
  };
}
