import { closeSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { KIB, MIB } from "../../base/limits.ts";

const MEMORY_BYTES = 32 * KIB;
const SEGMENT_BYTES = 4 * MIB;
const HEAD_SEGMENTS = 8;

/** One stream of a job: in memory while small, then in numbered files, of which the middle ones can be dropped. */
export class StreamLog {
  length = 0;
  readonly #prefix: () => string;
  #memory: Buffer | undefined = Buffer.alloc(0);
  /** The bytes that each kept segment holds. */
  readonly #segments = new Map<number, number>();
  #writing: { index: number; fd: number | undefined } | undefined;

  /** `prefix` names its files. It is asked for only when there are any. */
  constructor(prefix: () => string) {
    this.#prefix = prefix;
  }

  get diskBytes(): number {
    return this.#segments.size * SEGMENT_BYTES;
  }

  #fileOf(index: number): string {
    return `${this.#prefix()}.${index}`;
  }

  append(bytes: Buffer): void {
    if (this.#memory && this.length + bytes.length <= MEMORY_BYTES) {
      this.#memory = Buffer.concat([this.#memory, bytes]);
    } else {
      if (this.#memory) this.#store(this.#memory, 0);
      this.#memory = undefined;
      this.#store(bytes, this.length);
    }
    this.length += bytes.length;
  }

  #store(bytes: Buffer, offset: number): void {
    for (let done = 0; done < bytes.length;) {
      const index = Math.floor((offset + done) / SEGMENT_BYTES);
      const part = bytes.subarray(done, (index + 1) * SEGMENT_BYTES - offset);
      done += part.length;
      try {
        if (this.#writing?.index !== index) {
          this.finish();
          this.#writing = { index, fd: undefined };
          this.#writing.fd = openSync(this.#fileOf(index), "w", 0o600);
        }
        if (this.#writing.fd === undefined) continue;
        writeFileSync(this.#writing.fd, part);
        this.#segments.set(index, (this.#segments.get(index) ?? 0) + part.length);
      } catch {
        // The disk is full. The job runs on, and its reader is told that this part was not kept.
        this.finish();
      }
    }
  }

  /** Frees the file being written. Whatever else comes for that segment is not kept. */
  finish(): void {
    if (this.#writing?.fd === undefined) return;
    closeSync(this.#writing.fd);
    this.#writing.fd = undefined;
  }

  /** Up to `length` bytes from `offset`; fewer where what was kept ends. */
  read(offset: number, length: number): Buffer {
    if (this.#memory) return this.#memory.subarray(offset, offset + length);
    const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(length, this.length - offset)));
    let filled = 0;
    while (filled < bytes.length) {
      const index = Math.floor((offset + filled) / SEGMENT_BYTES);
      const within = (offset + filled) % SEGMENT_BYTES;
      const available = Math.min((this.#segments.get(index) ?? 0) - within, bytes.length - filled);
      if (available <= 0) break;
      const fd = openSync(this.#fileOf(index), "r");
      try {
        const got = readSync(fd, bytes, filled, available, within);
        if (got === 0) break;
        filled += got;
      } finally {
        closeSync(fd);
      }
    }
    return bytes.subarray(0, filled);
  }

  /** The first offset from `offset` on whose byte is kept, or the length. */
  nextKept(offset: number): number {
    if (this.#memory) return Math.min(offset, this.length);
    for (const [index, size] of this.#segments) {
      if (offset < index * SEGMENT_BYTES + size) return Math.max(offset, index * SEGMENT_BYTES);
    }
    return this.length;
  }

  #drop(index: number): void {
    this.#segments.delete(index);
    rmSync(this.#fileOf(index), { force: true });
  }

  /** Drops the oldest segment after the head. */
  dropMiddle(): void {
    const index = [...this.#segments.keys()].find((candidate) => candidate >= HEAD_SEGMENTS);
    if (index !== undefined) this.#drop(index);
  }

  discard(): void {
    this.finish();
    for (const index of this.#segments.keys()) this.#drop(index);
  }
}
