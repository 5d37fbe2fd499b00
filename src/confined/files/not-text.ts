// The errors for a file that is not UTF-8 text. What they suggest is only ever a hint, and is never acted on.
import { isUtf8 } from "node:buffer";
import { markedEncoding } from "../../base/byte-order-mark.ts";
import { PaddockError } from "../../base/errors.ts";
import { imageFormatOf } from "./image-format.ts";

export const SAMPLE_BYTES = 8192;
const TAKE_ENCODING = "read_file, edit_file and write_file take";
export const NAME_THE_ENCODING = `${TAKE_ENCODING} its encoding, as in encoding: "windows-1252", "latin1" or "shift_jis".`;

/** UTF-16 with no mark has NUL bytes, as a binary file has, but reads as ASCII and other printable characters. */
function unmarkedUtf16(start: Buffer): string | undefined {
  if (!start.includes(0)) return undefined;
  const sample = Buffer.from(start.subarray(0, Math.min(SAMPLE_BYTES, start.length - (start.length % 2))));
  const asciiIn = (text: string): number =>
    /[\0-\x08\x0e-\x1a]|\p{Cs}(?!$)/u.test(text) ? 0 : (text.match(/[\n -~]/g)?.length ?? 0);
  const little = asciiIn(sample.toString("utf16le"));
  const big = asciiIn(sample.swap16().toString("utf16le"));
  if (little === big) return undefined;
  return little > big ? "utf-16le" : "utf-16be";
}

/** The error for a file that starts as UTF-16 or UTF-32 does. */
export function wideTextError(start: Buffer, path: string): PaddockError | undefined {
  const marked = markedEncoding(start);
  const encoding = marked ?? unmarkedUtf16(start);
  if (encoding === undefined || encoding === "utf-8") return undefined;
  return new PaddockError(
    "not_text",
    `${path} ${marked ? "is" : "looks like"} ${encoding.toUpperCase()}, not UTF-8.`,
    `${TAKE_ENCODING} encoding: "${encoding}".`,
  );
}

export function binaryError(start: Buffer, path: string): PaddockError {
  const hint = imageFormatOf(start)
    ? "It is an image: get_image shows it."
    : "`file` and `od` can inspect it through execute.";
  return new PaddockError("not_text", `${path} is binary, not text.`, hint);
}

/** `bytes` begin at the start of line `firstLine`. */
export function notUtf8Error(bytes: Buffer, path: string, firstLine: number): PaddockError {
  const lines = bytes.toString("latin1").split("\n");
  const line = firstLine + lines.findIndex((text) => !isUtf8(Buffer.from(text, "latin1")));
  return new PaddockError("not_text", `${path} is not UTF-8: line ${line} has other bytes.`, NAME_THE_ENCODING);
}

/** Lets through all text that has ASCII's bytes for ASCII's characters. */
export function refuseUnlessText(content: Buffer, path: string): void {
  const start = content.subarray(0, SAMPLE_BYTES);
  const error = wideTextError(start, path) ?? (start.includes(0) ? binaryError(start, path) : undefined);
  if (error) throw error;
}
