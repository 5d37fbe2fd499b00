import { isUtf8 } from "node:buffer";
import { readSync } from "node:fs";
import { setImmediate as yieldToOthers } from "node:timers/promises";
import { PaddockError } from "../../base/errors.ts";
import type { FileInputs, FileOutput } from "../../protocol/file-operations.ts";
import { MIB } from "../../base/limits.ts";
import { byteSize, count } from "../../base/text.ts";
import { trimPartialEnd } from "../../base/utf8.ts";
import type { Guard, OpenFile } from "./guard.ts";
import { imageFormatOf } from "./image-format.ts";

const NEWLINE = 0x0a;
const NOTE_BYTES = 256;
const MAX_SCAN_BYTES = 2048 * MIB;

export function readAt(fd: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  let filled = 0;
  // Files in /proc come a page at a time.
  for (let got = -1; got !== 0 && filled < length; filled += got)
    got = readSync(fd, bytes, filled, length - filled, position + filled);
  return bytes.subarray(0, filled);
}

export function refuseBinary(bytes: Buffer, path: string): void {
  if (!bytes.includes(0)) return;
  if (["fffe", "feff"].includes(bytes.toString("hex", 0, 2))) {
    throw new PaddockError("not_text", `${path} is UTF-16, not UTF-8.`, "`iconv -f utf-16 -t utf-8` converts it.");
  }
  const hint = imageFormatOf(bytes)
    ? "It is an image: get_image shows it."
    : "`file` and `od` can inspect it through execute.";
  throw new PaddockError("not_text", `${path} is binary, not text.`, hint);
}

function decode(bytes: Buffer, path: string, firstLine: number): string {
  if (isUtf8(bytes)) return bytes.toString();
  const line =
    firstLine +
    bytes
      .toString("latin1")
      .split("\n")
      .findIndex((text) => !isUtf8(Buffer.from(text, "latin1")));
  throw new PaddockError(
    "not_text",
    `${path} is not UTF-8: line ${line} has other bytes.`,
    "`iconv -f ENCODING -t utf-8` shows it, as with -f latin1.",
  );
}

/** The byte at which a line begins. */
async function seekLine({ fd, path }: OpenFile, wanted: number): Promise<number> {
  let line = 1;
  let lineStart = 0;
  for (let position = 0; line < wanted; position += MIB) {
    if (position >= MAX_SCAN_BYTES) {
      throw new PaddockError(
        "too_large",
        `Line ${wanted} lies more than ${byteSize(MAX_SCAN_BYTES)} into ${path}.`,
        "`tail` or `sed -n` reach it through execute.",
      );
    }
    const chunk = readAt(fd, position, MIB);
    if (position === 0) refuseBinary(chunk.subarray(0, 8192), path);
    for (let at = chunk.indexOf(NEWLINE); at !== -1 && line < wanted; at = chunk.indexOf(NEWLINE, at + 1)) {
      line++;
      lineStart = position + at + 1;
    }
    if (line < wanted && chunk.length < MIB) {
      const lines = lineStart === position + chunk.length ? line - 1 : line;
      throw new PaddockError(
        "invalid_argument",
        `offset ${wanted} is past the end of ${path}.`,
        `It has ${count(lines, "line")}.`,
      );
    }
    await yieldToOthers();
  }
  return lineStart;
}

/** The length and number of the whole lines that fit. */
function takeLines(bytes: Buffer, limit: number, maxBytes: number): { end: number; lines: number } {
  let end = 0;
  let lines = 0;
  for (; lines < limit && end < bytes.length; lines++) {
    const next = bytes.indexOf(NEWLINE, end) + 1 || bytes.length;
    if (next > maxBytes) break;
    end = next;
  }
  return { end, lines };
}

export function readText(
  guard: Guard,
  { path: name, offset, limit = Infinity, budget }: FileInputs["read"],
): Promise<FileOutput<"read">> {
  return guard.withFile(name, async (file) => {
    const { fd, path, stats } = file;
    const start = offset === 1 ? 0 : await seekLine(file, offset);
    const bytes = readAt(fd, start, budget + 1);
    refuseBinary(bytes, path);
    const whole = takeLines(bytes, limit, budget);
    if (whole.end === bytes.length)
      return { path, text: decode(bytes, path, offset), lines: whole.lines, complete: true };

    const { end, lines } = takeLines(bytes, limit, budget - NOTE_BYTES);
    if (lines > 0) {
      const note = `[Cut: the file has ${byteSize(stats.size)}. It goes on at offset=${offset + lines}]`;
      return { path, text: decode(bytes.subarray(0, end), path, offset) + note, lines, complete: false };
    }
    const part = trimPartialEnd(bytes.subarray(0, budget - NOTE_BYTES));
    const note = `[Cut inside a long line: \`tail -c +${start + part.length + 1}\` gives its rest. The next line is at offset=${offset + 1}]`;
    return { path, text: `${decode(part, path, offset)}\n${note}`, lines: 1, complete: false };
  });
}

/** A piece of a file, whatever it holds. `version` differs once the file has changed. */
export function readChunk(guard: Guard, { path, offset, length }: FileInputs["chunk"]): Promise<FileOutput<"chunk">> {
  return guard.withFile(path, ({ fd, path: real, stats }) => ({
    path: real,
    size: stats.size,
    version: `${stats.ino} ${stats.size} ${stats.mtimeMs}`,
    data: readAt(fd, offset, Math.max(0, Math.min(length, stats.size - offset))).toString("base64"),
  }));
}
