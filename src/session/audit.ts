import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { messageOf } from "../base/errors.ts";
import { eventSchema, type TimelineEvent } from "../protocol/events.ts";
import { KIB, MIB } from "../base/limits.ts";
import { JsonLinesWriter, readJsonLines } from "../base/json-lines.ts";
import type { Timeline } from "./timeline.ts";

const ROTATE_BYTES = 16 * MIB;
export const KEPT_FILES = 8;
// A flood of output must not rotate the decisions away.
const OUTPUT_BYTES_A_JOB = 32 * KIB;

export const fileOf = (folder: string, age: number): string =>
  join(folder, age === 0 ? "audit.jsonl" : `audit.${age}.jsonl`);

export const lineSchema = z.intersection(z.object({ version: z.literal(1) }), eventSchema);

export class AuditLog {
  readonly #folder: string;
  readonly #rotateBytes: number;
  readonly #output = new Map<string, { bytes: number; last?: TimelineEvent }>();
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

  /** Of a job's output, the start and the last piece are kept. */
  write(event: TimelineEvent): void {
    if (event.type === "command_output") {
      const before = this.#output.get(event.job_id)?.bytes ?? 0;
      const over = before - OUTPUT_BYTES_A_JOB;
      const last = over > 0 ? { ...event, skipped_bytes: over + event.skipped_bytes } : undefined;
      this.#output.set(event.job_id, { bytes: before + event.text.length + event.skipped_bytes, last });
      if (last) return;
    } else if (event.type === "command_finished" || event.type === "background_finished") {
      const last = this.#output.get(event.job_id)?.last;
      this.#output.delete(event.job_id);
      if (last) this.#append(last);
    }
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
