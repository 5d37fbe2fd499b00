import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { messageOf } from "../base/errors.ts";
import { type EventOf, eventSchema, type TimelineEvent } from "../protocol/events.ts";
import { LOGGED_OUTPUT_BYTES, MIB } from "../base/limits.ts";
import { JsonLinesWriter, readJsonLines } from "../base/json-lines.ts";
import type { Timeline } from "./timeline.ts";

const ROTATE_BYTES = 16 * MIB;
export const KEPT_FILES = 8;

export const fileOf = (folder: string, age: number): string =>
  join(folder, age === 0 ? "audit.jsonl" : `audit.${age}.jsonl`);

export const lineSchema = z.intersection(z.object({ version: z.literal(1) }), eventSchema);

export class AuditLog {
  readonly #folder: string;
  readonly #rotateBytes: number;
  readonly #output = new Map<string, { bytes: number; last?: EventOf<"command_output"> }>();
  #writer: JsonLinesWriter | undefined;

  constructor(folder: string, rotateBytes: number = ROTATE_BYTES) {
    this.#folder = folder;
    this.#rotateBytes = rotateBytes;
  }

  #append(event: TimelineEvent): void {
    if (this.#writer && this.#writer.size >= this.#rotateBytes) {
      this.close();
      for (let age = KEPT_FILES - 1; age > 0; age--)
        if (existsSync(fileOf(this.#folder, age - 1)))
          renameSync(fileOf(this.#folder, age - 1), fileOf(this.#folder, age));
    }
    this.#writer ??= new JsonLinesWriter(fileOf(this.#folder, 0));
    this.#writer.append({ version: 1, ...event });
  }

  /** Of each stream of a job, the start and the last piece are kept. */
  #writeOutput(event: EventOf<"command_output">): void {
    const key = `${event.job_id} ${event.stream}`;
    const { bytes = 0, last: dropped } = this.#output.get(key) ?? {};
    if (bytes < LOGGED_OUTPUT_BYTES) {
      this.#output.set(key, { bytes: bytes + Buffer.byteLength(event.text) });
      return this.#append(event);
    }
    const gap = dropped ? dropped.skipped_bytes + Buffer.byteLength(dropped.text) : 0;
    this.#output.set(key, { bytes, last: { ...event, skipped_bytes: gap + event.skipped_bytes } });
  }

  #endOutput(jobId: string): void {
    for (const key of [`${jobId} stdout`, `${jobId} stderr`]) {
      const last = this.#output.get(key)?.last;
      this.#output.delete(key);
      if (last) this.#append(last);
    }
  }

  write(event: TimelineEvent): void {
    if (event.type === "command_output") return this.#writeOutput(event);
    if (event.type === "command_finished" || event.type === "background_finished") this.#endOutput(event.job_id);
    this.#append(event);
  }

  close(): void {
    this.#writer?.close();
    this.#writer = undefined;
  }
}

/** Writes a timeline to its log. A failure is told once, and each later event tries again. */
export function audit(timeline: Timeline, folder: string): void {
  const log = new AuditLog(folder);
  let failing = false;
  timeline.follow((event) => {
    try {
      log.write(event);
      failing = false;
    } catch (error) {
      if (!failing) setImmediate(() => timeline.warn(`The audit log cannot be written: ${messageOf(error)}.`));
      failing = true;
    }
    if (event.type === "session_closed") log.close();
  });
}

/** Oldest first, one file at a time. */
export function* readAudit(folder: string): Generator<TimelineEvent & { version: 1 }> {
  for (let age = KEPT_FILES - 1; age >= 0; age--) yield* readJsonLines(fileOf(folder, age), lineSchema);
}
