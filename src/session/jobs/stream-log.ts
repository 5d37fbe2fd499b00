import { closeSync, openSync, readSync, statSync, unlinkSync, writeFileSync } from "node:fs";
import { KIB, MIB } from "../../base/limits.ts";

const MEMORY_BYTES = 32 * KIB;
const SEGMENT_BYTES = 4 * MIB;
const HEAD_SEGMENTS = 8;

/** A file that holds `length` bytes of the stream, from the offset `start`. */
interface Segment {
  file: string;
  start: number;
  length: number;
}

/** The result of a file operation, or undefined when it fails. */
function attempt<Result>(operation: () => Result): Result | undefined {
  try {
    return operation();
  } catch {
    return undefined;
  }
}

function readFile(file: string, position: number, length: number): Buffer {
  const fd = openSync(file, "r");
  try {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(fd, bytes, 0, length, position));
  } finally {
    closeSync(fd);
  }
}

/**
 * One stream of a job. Its start is in memory and the rest is in files, of which the middle ones can be dropped.
 * No method throws: when the disk is full or a file has gone, the job runs on, and those bytes count as not kept.
 */
export class StreamLog {
  length = 0;
  readonly #prefix: () => string;
  #memory = Buffer.alloc(0);
  #segments: Segment[] = [];
  #writing: { segment: Segment; fd: number } | undefined;

  /** `prefix` names its files. It is called only when a file is needed. */
  constructor(prefix: () => string) {
    this.#prefix = prefix;
  }

  get diskBytes(): number {
    return this.#segments.reduce((sum, { length }) => sum + length, 0);
  }

  append(bytes: Buffer): void {
    const forMemory = bytes.subarray(0, Math.max(0, MEMORY_BYTES - this.length));
    if (forMemory.length > 0) this.#memory = Buffer.concat([this.#memory, forMemory]);
    if (forMemory.length < bytes.length) this.#store(bytes.subarray(forMemory.length), this.length + forMemory.length);
    this.length += bytes.length;
  }

  #store(bytes: Buffer, start: number): void {
    try {
      const { segment, fd } = this.#writing ?? this.#openSegment(start);
      writeFileSync(fd, bytes);
      segment.length += bytes.length;
      if (segment.length >= SEGMENT_BYTES) this.finish();
    } catch {
      // The next bytes try a new file.
      const segment = this.#writing?.segment;
      this.finish();
      if (segment?.length === 0) this.#drop(segment);
    }
  }

  #openSegment(start: number): { segment: Segment; fd: number } {
    const segment = { file: `${this.#prefix()}.${start}`, start, length: 0 };
    this.#writing = { segment, fd: openSync(segment.file, "w", 0o600) };
    this.#segments.push(segment);
    return this.#writing;
  }

  /** Closes the file that is being written. */
  finish(): void {
    const fd = this.#writing?.fd;
    this.#writing = undefined;
    if (fd !== undefined) attempt(() => closeSync(fd));
  }

  /** Up to `length` bytes from `offset`; fewer where what was kept ends. */
  read(offset: number, length: number): Buffer {
    const end = offset + length;
    const parts: Buffer[] = [this.#memory.subarray(offset, end)];
    let position = offset < this.#memory.length ? Math.min(end, this.#memory.length) : offset;
    for (const segment of this.#segments) {
      const wanted = Math.min(end, segment.start + segment.length) - position;
      if (wanted <= 0 || segment.start > position) continue;
      const part = attempt(() => readFile(segment.file, position - segment.start, wanted));
      if (part?.length !== wanted) {
        this.forgetLost();
        break;
      }
      parts.push(part);
      position += wanted;
    }
    return Buffer.concat(parts);
  }

  /** The first offset from `offset` on whose byte is kept, or the length. */
  nextKept(offset: number): number {
    if (offset < this.#memory.length) return offset;
    const segment = this.#segments.find(({ start, length }) => offset < start + length);
    return segment ? Math.max(offset, segment.start) : this.length;
  }

  /** Stops counting as kept the files that have been removed or cut short. */
  forgetLost(): void {
    const lost = this.#segments.filter(({ file, length }) => (attempt(() => statSync(file).size) ?? -1) < length);
    for (const segment of lost) this.#drop(segment);
  }

  #drop(segment: Segment): void {
    if (this.#writing?.segment === segment) this.finish();
    this.#segments = this.#segments.filter((other) => other !== segment);
    attempt(() => unlinkSync(segment.file));
  }

  /** Drops the oldest segment after the head. */
  dropMiddle(): void {
    const segment = this.#segments[HEAD_SEGMENTS];
    if (segment) this.#drop(segment);
  }

  discard(): void {
    for (const segment of this.#segments) this.#drop(segment);
  }
}
