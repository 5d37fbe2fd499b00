import { setImmediate as yieldToOthers } from "node:timers/promises";
import { PaddockError } from "../../base/errors.ts";
import type { FileInputs, FileOutput } from "../../protocol/file-operations.ts";
import { MIB } from "../../base/limits.ts";
import { byteSize, count } from "../../base/text.ts";
import { trimPartialEnd } from "../../base/utf8.ts";
import { contentDigest, MAX_DIGESTED_BYTES } from "./digest.ts";
import { findEncoding, withoutMark } from "./encoding.ts";
import type { Guard, OpenFile } from "./guard.ts";
import { readAt } from "./read-at.ts";
import { textSourceOf, type TextSource } from "./text-source.ts";

const NEWLINE = 0x0a;
const NOTE_BYTES = 256;
const MAX_SCAN_BYTES = 2048 * MIB;

/** The byte at which a line begins. */
async function seekLine(source: TextSource, path: string, wanted: number): Promise<number> {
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
    const chunk = source.read(position, MIB);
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

const numberFor = (line: number): string => `${line}\t`;

function withNumbers(text: string, firstLine: number): string {
  const lines = withoutMark(text).match(/[^\n]*\n|[^\n]+/g) ?? [];
  return lines.map((line, index) => numberFor(firstLine + index) + line).join("");
}

/** The length and number of the whole lines that fit, with their line numbers if those are wanted. */
function takeLines(
  bytes: Buffer,
  { offset, limit = Infinity, lineNumbers }: FileInputs["read"],
  maxBytes: number,
): { end: number; lines: number } {
  let end = 0;
  let lines = 0;
  let numberBytes = 0;
  for (; lines < limit && end < bytes.length; lines++) {
    const next = bytes.indexOf(NEWLINE, end) + 1 || bytes.length;
    if (lineNumbers) numberBytes += numberFor(offset + lines).length;
    if (next + numberBytes > maxBytes) break;
    end = next;
  }
  return { end, lines };
}

interface Page {
  bytes: Buffer;
  lines: number;
  /** The last line of a page that is not the file's last. */
  cut?: string;
}

async function readPage(source: TextSource, { path, stats }: OpenFile, input: FileInputs["read"]): Promise<Page> {
  const { offset, budget } = input;
  const start = await seekLine(source, path, offset);
  const bytes = source.read(start, budget + 1);
  const whole = takeLines(bytes, input, budget);
  if (whole.end === bytes.length) return { bytes, lines: whole.lines };

  const { end, lines } = takeLines(bytes, input, budget - NOTE_BYTES);
  if (lines > 0) {
    const cut = `[Cut: the file has ${byteSize(stats.size)}. It goes on at offset=${offset + lines}]`;
    return { bytes: bytes.subarray(0, end), lines, cut };
  }
  const part = trimPartialEnd(bytes.subarray(0, budget - NOTE_BYTES - numberFor(offset).length));
  const command = source.commandForRest(start + part.length);
  const cut = `\n[Cut inside a long line: \`${command}\` gives its rest. The next line is at offset=${offset + 1}]`;
  return { bytes: part, lines: 1, cut };
}

export async function readText(guard: Guard, input: FileInputs["read"]): Promise<FileOutput<"read">> {
  const encoding = await findEncoding(input.encoding);
  return guard.withFile(input.path, async (file) => {
    const { fd, path, stats } = file;
    const digest = stats.size <= MAX_DIGESTED_BYTES ? contentDigest(readAt(fd, 0, stats.size)) : undefined;
    const source = await textSourceOf(file, encoding);
    const { bytes, lines, cut = "" } = await readPage(source, file, input);
    const { text, note } = source.decode(bytes, input.offset);
    const shown = input.lineNumbers ? withNumbers(text, input.offset) : text;
    return { path, text: shown + cut, lines, complete: cut === "", digest, note };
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
