// Cuts a stream down to what fits in a result. Offsets count the bytes that the program printed, colour codes included.
import { MAX_CODE_BYTES, offsetWithColours, partialCodeLength, withoutColours } from "../../base/colour-codes.ts";
import { trimPartialEnd, trimPartialStart } from "../../base/utf8.ts";
import type { StreamLog } from "./stream-log.ts";

// Colour codes take no room in a result, so this many times the budget is read.
const READ_FACTOR = 8;
// Below this, the sentence that marks a cut would crowd out the output.
const MIN_BUDGET_FOR_SENTENCE = 256;

export interface Excerpt {
  text: string;
  /** Where the next poll begins. */
  end: number;
  omitted?: { offset: number; bytes: number };
  hadColours: boolean;
}

export interface ExcerptOptions {
  name: string;
  from: number;
  budget: number;
  /** How much of the budget a text takes. It is no less than its length in bytes. */
  sizeOf: (text: string) => number;
  /** The share of the budget that goes to the head. */
  headShare: number;
  /** Whether more may come, so that a last, partial character or colour code is held back. */
  growing: boolean;
  /** Whether colour codes stay. */
  raw: boolean;
}

/** Some text, and the part of the stream that it stands for. */
interface Piece {
  text: string;
  start: number;
  end: number;
  hadColours: boolean;
}

/** The last offset up to `offset` that splits no character, and no colour code that is to be removed. */
function boundaryBefore(log: StreamLog, offset: number, raw: boolean): number {
  const length = Math.min(offset, MAX_CODE_BYTES);
  const last = log.read(offset - length, length);
  if (last.length < length) return offset;
  const partialCode = raw ? 0 : partialCodeLength(last);
  return offset - (partialCode || last.length - trimPartialEnd(last).length);
}

function shrinkToFit(bytes: Buffer, budget: number, keep: "start" | "end", { sizeOf }: ExcerptOptions): Buffer {
  let part = bytes;
  let length = Math.min(part.length, budget);
  for (;;) {
    if (length < part.length && keep === "start") part = trimPartialEnd(part.subarray(0, length));
    else if (length < part.length) part = trimPartialStart(part.subarray(part.length - length));
    const size = sizeOf(part.toString());
    if (size <= budget || part.length === 0) return part;
    length = Math.max(0, Math.floor((part.length * budget) / size) - 1);
  }
}

/** The start or the end of `bytes`, which lie at `offset`, as far as it fits in `budget`. */
function pieceOf(bytes: Buffer, offset: number, budget: number, keep: "start" | "end", options: ExcerptOptions): Piece {
  const plain = options.raw ? bytes : withoutColours(bytes);
  const part = shrinkToFit(plain, budget, keep, options);
  const cutAt = (plainOffset: number): number =>
    plain === bytes ? plainOffset : offsetWithColours(bytes, plainOffset);
  const start = keep === "start" || part === plain ? 0 : cutAt(plain.length - part.length);
  const end = keep === "end" ? bytes.length : cutAt(part.length);
  return { text: part.toString(), start: offset + start, end: offset + end, hadColours: end - start > part.length };
}

function headOf(log: StreamLog, from: number, end: number, budget: number, options: ExcerptOptions): Piece {
  const limit = from + budget * READ_FACTOR + MAX_CODE_BYTES;
  const read = log.read(from, (limit < end ? boundaryBefore(log, limit, options.raw) : end) - from);
  const rest = from > 0 ? trimPartialStart(read) : read;
  const bytes = from + read.length < end ? trimPartialEnd(rest) : rest;
  return pieceOf(bytes, from + read.length - rest.length, budget, "start", options);
}

function tailOf(log: StreamLog, from: number, end: number, budget: number, options: ExcerptOptions): Piece {
  const wanted = boundaryBefore(log, Math.max(from, end - budget * READ_FACTOR), options.raw);
  let start = log.nextKept(Math.max(from, wanted));
  while (start < end) {
    const read = log.read(start, end - start);
    const bytes = trimPartialStart(read);
    if (start + read.length === end) return pieceOf(bytes, end - bytes.length, budget, "end", options);
    // A part that was not kept lies between these bytes and the end.
    start = log.nextKept(start + read.length + 1);
  }
  return { text: "", start: end, end, hadColours: false };
}

function markOfCut({ name, budget, sizeOf }: ExcerptOptions, offset: number, bytes: number): string {
  if (budget < MIN_BUDGET_FOR_SENTENCE) return sizeOf("[…]") <= budget ? "[…]" : "";
  return `\n[${bytes} bytes left out; poll_job reads them from ${name}_offset=${offset}]\n`;
}

export function excerpt(log: StreamLog, options: ExcerptOptions): Excerpt {
  const { from, budget, sizeOf, headShare, growing, raw } = options;
  log.forgetLost();
  const end = growing ? boundaryBefore(log, log.length, raw) : log.length;
  if (from >= end) return { text: "", end, hadColours: false };
  const firstKept = Math.min(end, log.nextKept(from));
  const notKept = firstKept > from ? `[${firstKept - from} bytes were not kept]\n` : "";
  const room = Math.max(0, budget - (notKept === "" ? 0 : sizeOf(notKept)));
  const whole = headOf(log, firstKept, end, room, options);
  if (whole.end === end) return { text: notKept + whole.text, end, hadColours: whole.hadColours };

  const textRoom = Math.max(0, room - sizeOf(markOfCut(options, end, end)));
  const head = headOf(log, firstKept, end, Math.floor(textRoom * headShare), options);
  const tail = tailOf(log, head.end, end, Math.max(0, textRoom - sizeOf(head.text)), options);
  const omitted = tail.start > head.end ? { offset: head.end, bytes: tail.start - head.end } : undefined;
  const mark = omitted ? markOfCut(options, omitted.offset, omitted.bytes) : "";
  return { text: notKept + head.text + mark + tail.text, end, omitted, hadColours: head.hadColours || tail.hadColours };
}
