// Cuts a stream down to what fits in a result. Sizes are those of the JSON text, where an escape takes six bytes.
import { jsonBytes } from "../../base/json.ts";
import { trimPartialEnd, trimPartialStart } from "../../base/utf8.ts";
import type { StreamLog } from "./stream-log.ts";

const NOTE_BYTES = 320;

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
  for (let part = bytes; ;) {
    const cost = jsonBytes(part.toString());
    if (cost <= budget || part.length === 0) return part;
    const length = Math.max(0, Math.floor((part.length * budget) / cost) - 1);
    part =
      keep === "start"
        ? trimPartialEnd(part.subarray(0, length))
        : trimPartialStart(part.subarray(part.length - length));
  }
}

function readableEnd(log: StreamLog, growing: boolean): number {
  const last = log.read(Math.max(0, log.length - 3), 3);
  return growing ? log.length - last.length + trimPartialEnd(last).length : log.length;
}

export function excerpt(log: StreamLog, { name, from, budget, headShare, growing }: ExcerptOptions): Excerpt {
  const end = readableEnd(log, growing);
  if (from >= end) return { text: "", end };
  const kept = Math.min(end, log.nextKept(from));
  const dropped = kept > from ? `[${kept - from} bytes were not kept]\n` : "";
  const first = log.read(kept, Math.min(end - kept, budget));
  const bytes = kept > 0 ? trimPartialStart(first) : first;
  const start = kept + first.length - bytes.length;
  const whole = dropped + bytes.toString();
  if (start + bytes.length === end && jsonBytes(whole) <= budget) return { text: whole, end };

  const room = Math.max(0, budget - NOTE_BYTES);
  const head = shrinkToFit(trimPartialEnd(bytes), Math.floor(room * headShare), "start");
  const offset = start + head.length;
  const tailBudget = Math.max(0, room - jsonBytes(head.toString()));
  const tailFrom = log.nextKept(Math.max(offset, end - tailBudget));
  const tail = shrinkToFit(trimPartialStart(log.read(tailFrom, Math.max(0, end - tailFrom))), tailBudget, "end");
  const omitted = { offset, bytes: end - tail.length - offset };
  const note = `\n[${omitted.bytes} bytes left out; poll_job reads them from ${name}_offset=${offset}]\n`;
  return { text: dropped + head.toString() + note + tail.toString(), end, omitted };
}
