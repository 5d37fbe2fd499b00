// Cuts a stream down to what fits in a result. Sizes are those of the JSON text, where an escape takes six bytes.
import { jsonBytes } from "../../base/json.ts";
import { trimPartialEnd, trimPartialStart } from "../../base/utf8.ts";
import type { StreamLog } from "./stream-log.ts";

const NOTE_BYTES = 320;
const MAX_PARTIAL_CHARACTER_BYTES = 3;

export interface Excerpt {
  text: string;
  /** Where the next poll begins. */
  end: number;
  omitted?: { offset: number; bytes: number };
}

export interface ExcerptOptions {
  name: string;
  from: number;
  budget: number;
  /** The share of the budget that goes to the head. */
  headShare: number;
  /** Whether more may come, so that a last, partial character is held back. */
  growing: boolean;
}

function shrinkToFit(bytes: Buffer, budget: number, keep: "start" | "end"): Buffer {
  let part = bytes;
  while (part.length > 0) {
    const cost = jsonBytes(part.toString());
    if (cost <= budget) break;
    const length = Math.max(0, Math.floor((part.length * budget) / cost) - 1);
    if (keep === "start") part = trimPartialEnd(part.subarray(0, length));
    else part = trimPartialStart(part.subarray(part.length - length));
  }
  return part;
}

function readableEnd(log: StreamLog, growing: boolean): number {
  if (!growing) return log.length;
  const last = log.read(Math.max(0, log.length - MAX_PARTIAL_CHARACTER_BYTES), MAX_PARTIAL_CHARACTER_BYTES);
  return log.length - last.length + trimPartialEnd(last).length;
}

/** The last bytes between `from` and `end` that fit in `budget`. */
function tailOf(log: StreamLog, from: number, end: number, budget: number): Buffer {
  let start = log.nextKept(Math.max(from, end - budget));
  while (start < end) {
    const bytes = log.read(start, end - start);
    if (start + bytes.length === end) return shrinkToFit(trimPartialStart(bytes), budget, "end");
    // A part that was not kept lies between these bytes and the end.
    start = log.nextKept(start + bytes.length + 1);
  }
  return Buffer.alloc(0);
}

export function excerpt(log: StreamLog, { name, from, budget, headShare, growing }: ExcerptOptions): Excerpt {
  log.forgetLost();
  const end = readableEnd(log, growing);
  if (from >= end) return { text: "", end };
  const firstKept = Math.min(end, log.nextKept(from));
  const notKept = firstKept > from ? `[${firstKept - from} bytes were not kept]\n` : "";
  const read = log.read(firstKept, Math.min(end - firstKept, budget));
  const bytes = firstKept > 0 ? trimPartialStart(read) : read;
  const start = firstKept + read.length - bytes.length;
  const whole = notKept + bytes.toString();
  if (start + bytes.length === end && jsonBytes(whole) <= budget) return { text: whole, end };

  const room = Math.max(0, budget - NOTE_BYTES);
  const head = shrinkToFit(trimPartialEnd(bytes), Math.floor(room * headShare), "start");
  const offset = start + head.length;
  const tail = tailOf(log, offset, end, Math.max(0, room - jsonBytes(head.toString())));
  const omitted = { offset, bytes: end - tail.length - offset };
  const note = `\n[${omitted.bytes} bytes left out; poll_job reads them from ${name}_offset=${offset}]\n`;
  return { text: notKept + head.toString() + note + tail.toString(), end, omitted };
}
