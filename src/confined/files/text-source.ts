// An open file as UTF-8 text, whatever encoding it is stored in.
import { isUtf8 } from "node:buffer";
import { PaddockError } from "../../base/errors.ts";
import { MAX_REQUEST_BYTES } from "../../base/limits.ts";
import { byteSize, shellQuote } from "../../base/text.ts";
import { withoutMark, type Encoding } from "./encoding.ts";
import { binaryFormat, pdfFormat, type Format } from "./formats.ts";
import type { OpenFile } from "./guard.ts";
import { binaryError, notUtf8Error, SAMPLE_BYTES, wideTextError } from "./not-text.ts";
import { readAt } from "./read-at.ts";

export interface TextSource {
  read(position: number, length: number): Buffer;
  /** Turns what was read into text. It begins at the start of line `firstLine`. */
  decode(bytes: Buffer, firstLine: number): { text: string; note: string | undefined };
  /** A command that gives all that lies after `position`. */
  commandForRest(position: number): string;
}

const formatError = ({ name, hint }: Format, path: string): PaddockError =>
  new PaddockError("not_text", `${path} is ${name}, not text.`, hint);

async function refuseBinary(file: OpenFile, start: Buffer): Promise<never> {
  const format = await binaryFormat(file);
  throw format ? formatError(format, file.path) : binaryError(start, file.path);
}

async function utf8Source(file: OpenFile): Promise<TextSource> {
  const { fd, path } = file;
  const start = readAt(fd, 0, SAMPLE_BYTES);
  const wide = wideTextError(start, path);
  if (wide) throw wide;
  if (start.includes(0)) return refuseBinary(file, start);
  const pdf = pdfFormat(start, path);
  return {
    read: (position, length) => readAt(fd, position, length),
    decode(bytes, firstLine) {
      if (isUtf8(bytes) && !bytes.includes(0))
        return { text: bytes.toString(), note: pdf && `This is the source of ${pdf.name}. ${pdf.hint}` };
      if (pdf) throw formatError(pdf, path);
      throw bytes.includes(0) ? binaryError(start, path) : notUtf8Error(bytes, path, firstLine);
    },
    commandForRest: (position) => `tail -c +${position + 1}`,
  };
}

async function encodedSource(file: OpenFile, named: Encoding): Promise<TextSource> {
  const { fd, path, stats } = file;
  if (stats.size > MAX_REQUEST_BYTES) {
    throw new PaddockError(
      "too_large",
      `${path} has ${byteSize(stats.size)}, and the limit with an encoding is ${byteSize(MAX_REQUEST_BYTES)}.`,
      `Through execute, \`iconv -f ${shellQuote(named.name)} -t utf-8\` converts it.`,
    );
  }
  const content = readAt(fd, 0, stats.size);
  const encoding = named.of(content, path);
  const utf8 = Buffer.from(withoutMark(encoding.decode(content)));
  if (utf8.subarray(0, SAMPLE_BYTES).includes(0)) {
    const wide = wideTextError(content, path);
    if (wide) throw wide;
    return refuseBinary(file, content);
  }
  return {
    read: (position, length) => utf8.subarray(position, position + length),
    decode(bytes, firstLine) {
      const text = bytes.toString();
      const index = text.split("\n").findIndex((line) => line.includes("\ufffd"));
      const note = `Line ${firstLine + index} shows U+FFFD, which stands for bytes that are no character in ${encoding.name}. The file's encoding may be another one.`;
      return { text, note: index === -1 ? undefined : note };
    },
    commandForRest: (position) => `iconv -f ${shellQuote(named.name)} -t utf-8 | tail -c +${position + 1}`,
  };
}

export function textSourceOf(file: OpenFile, encoding: Encoding | undefined): Promise<TextSource> {
  return encoding ? encodedSource(file, encoding) : utf8Source(file);
}
