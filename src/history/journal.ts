// The list of a history's records, one line each. Sessions append to it under the store's lock, and each follows what
// the others add. A line that cannot be read costs that record alone.
import { closeSync, fstatSync, openSync, readSync, statSync, truncateSync } from "node:fs";
import * as z from "zod";
import { PaddockError, unless } from "../base/errors.ts";
import { JsonLinesWriter } from "../base/json-lines.ts";
import { parseJson } from "../base/json.ts";
import { replaceWith } from "../base/stored.ts";
import { identityOf } from "../os/disk.ts";
import { type JournalRecord, recordSchema } from "../protocol/history.ts";

const NEWLINE = 0x0a;
const newerSchema = z.object({ version: z.int().min(3), seq: z.number(), changes: z.unknown() });

export class Journal {
  readonly path: string;
  records: JournalRecord[] = [];
  /** It changes when the journal is written anew, which is when old contents are removed. */
  identity = "";
  #damagedLines: number[] = [];
  #lines = 0;
  /** How much of the file is in whole lines that have been read. */
  #offset = 0;
  #size = 0;

  constructor(path: string) {
    this.path = path;
  }

  get lastSeq(): number {
    return this.records.at(-1)?.seq ?? 0;
  }

  /** Says which lines are damaged. Undefined when none is. */
  get damage(): string | undefined {
    const lines = this.#size > this.#offset ? [...this.#damagedLines, this.#lines + 1] : this.#damagedLines;
    if (lines.length === 0) return undefined;
    const which = lines.length === 1 ? `Line ${lines[0]}` : `Each of the lines ${lines.slice(0, 10).join(", ")}`;
    return `${which} of ${this.path} is damaged, so a step may be missing.`;
  }

  after(seq: number): JournalRecord[] {
    return this.records.slice(this.records.findLastIndex((record) => record.seq <= seq) + 1);
  }

  #take(line: string): void {
    this.#lines++;
    const value = parseJson(line);
    const record = recordSchema.safeParse(value).data;
    if (record) return void this.records.push(record);
    if (newerSchema.safeParse(value).success)
      throw new PaddockError("io_error", `${this.path} was written by a newer Paddock.`, "Upgrade Paddock.");
    if (line.trim() !== "") this.#damagedLines.push(this.#lines);
  }

  #startOver(identity: string): void {
    this.identity = identity;
    this.records = [];
    this.#damagedLines = [];
    this.#lines = this.#offset = this.#size = 0;
  }

  /** Reads what has been added since the last call. */
  refresh(): this {
    const named = statSync(this.path, { throwIfNoEntry: false });
    if (named && identityOf(named) === this.identity && named.size === this.#size) return this;
    const fd = unless(["ENOENT"], () => openSync(this.path, "r"));
    if (fd === undefined) this.#startOver("");
    else {
      try {
        this.#readFrom(fd);
      } finally {
        closeSync(fd);
      }
    }
    return this;
  }

  #readFrom(fd: number): void {
    const stats = fstatSync(fd);
    if (identityOf(stats) !== this.identity || stats.size < this.#offset) this.#startOver(identityOf(stats));
    const buffer = Buffer.allocUnsafe(stats.size - this.#offset);
    const added = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, this.#offset));
    const whole = added.subarray(0, added.lastIndexOf(NEWLINE) + 1);
    for (const line of whole.toString().split("\n").slice(0, -1)) this.#take(line);
    this.#size = this.#offset + added.length;
    this.#offset += whole.length;
  }

  /** Call under the store's lock, after `refresh`. */
  append(record: Omit<JournalRecord, "version" | "seq">): void {
    // The clock keeps the numbers growing when the last line has been lost.
    const seq = Math.max(this.lastSeq + 1, Date.now());
    const writer = new JsonLinesWriter(this.path);
    const sizeBefore = writer.size;
    try {
      writer.append({ version: 2, seq, ...record });
    } catch (error) {
      // What a full disk has torn must not look like damage.
      truncateSync(this.path, sizeBefore);
      throw error;
    } finally {
      writer.close();
    }
    this.refresh();
  }

  /** Call under the store's lock. */
  rewrite(records: readonly JournalRecord[]): void {
    replaceWith(this.path, records.map((record) => `${JSON.stringify(record)}\n`).join(""));
    this.refresh();
  }
}
