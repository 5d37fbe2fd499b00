// Edits a file in a named encoding. Decoding and encoding alone would not keep every byte: Windows-1252 has bytes with
// no character, and Shift_JIS has two codes for some characters. Such bytes go through the edit as stand-ins.
import { isAscii, isUtf8 } from "node:buffer";
import { PaddockError, unless } from "../../base/errors.ts";
import { withoutMark, type Encoding } from "./encoding.ts";
import type { Edit } from "./replacement.ts";

// One private-use character for each value of a byte.
const FIRST_STAND_IN = 0x10fe00;
const BLOCK_BYTES = 4096;
const STAND_INS = /([\u{10fe00}-\u{10feff}]+)/u;

/** Whether text still gives the same bytes after an edit, which works in UTF-8, has passed over it. */
const comesBack = (encoding: Encoding, text: string, bytes: Buffer): boolean =>
  encoding.encode(Buffer.from(text).toString()).equals(bytes);

/** Runs of whole lines, each of which can be decoded by itself. */
function* blocksOf(encoding: Encoding, content: Buffer): Generator<Buffer> {
  const newline = encoding.encode("\n");
  for (let start = 0, end = 0; start < content.length; start = end) {
    let at = content.indexOf(newline, start + BLOCK_BYTES);
    // In UTF-16, the same two bytes can also be the halves of two characters.
    while (at !== -1 && at % newline.length !== 0) at = content.indexOf(newline, at + 1);
    end = at === -1 ? content.length : at + newline.length;
    yield content.subarray(start, end);
  }
}

function decodeWithStandIns(encoding: Encoding, content: Buffer): string {
  const standInsFor = (bytes: Buffer): string =>
    String.fromCodePoint(...Array.from(bytes, (byte) => FIRST_STAND_IN + byte));
  // Going by character is slow, so it is kept for the blocks that need it.
  return Array.from(blocksOf(encoding, content), (block) => {
    const whole = encoding.decode(block);
    if (comesBack(encoding, whole, block)) return whole;
    return Array.from(encoding.characters(block), ({ text, bytes }) =>
      comesBack(encoding, text, bytes) ? text : standInsFor(bytes),
    ).join("");
  }).join("");
}

function encodeWithStandIns(encoding: Encoding, text: string): Buffer {
  const bytesOf = (standIns: string): Buffer =>
    Buffer.from(Array.from(standIns, (standIn) => (standIn.codePointAt(0) ?? 0) - FIRST_STAND_IN));
  const parts = text.split(STAND_INS).map((part, index) => (index % 2 === 1 ? bytesOf(part) : encoding.encode(part)));
  return Buffer.concat(parts);
}

/** Text in another encoding is hardly ever valid UTF-8 by chance, unless it is ASCII or UTF-16. */
function refuseMixture(encoding: Encoding, before: Buffer, edited: Buffer, path: string): void {
  const wasUtf8 = isUtf8(before) && !isAscii(before) && encoding.encode("\n").length === 1;
  if (!wasUtf8 || isUtf8(edited)) return;
  throw new PaddockError(
    "invalid_argument",
    `${path} is valid UTF-8, so an edit in ${encoding.name} would leave it with two encodings.`,
    "Nothing was changed. Leave out encoding. To convert the file, or if it is not UTF-8, write_file can write all of it.",
  );
}

/** `apply` makes the edits in UTF-8. */
export function editEncoded(
  encoding: Encoding,
  before: Buffer,
  edits: readonly Edit[],
  path: string,
  apply: (utf8: Buffer) => Buffer,
): Buffer {
  for (const [index, { new_text }] of edits.entries())
    encoding.check(withoutMark(new_text), edits.length > 1 ? `the new_text of edit ${index + 1}` : "new_text");
  const text = encoding.decode(before);
  const intended = apply(Buffer.from(text));
  const edited = comesBack(encoding, text, before)
    ? encoding.encode(intended.toString())
    : unless(["no_match", "ambiguous_match"], () =>
        encodeWithStandIns(encoding, apply(Buffer.from(decodeWithStandIns(encoding, before))).toString()),
      );
  if (edited && Buffer.from(encoding.decode(edited)).equals(intended)) {
    refuseMixture(encoding, before, edited, path);
    return edited;
  }
  throw new PaddockError(
    "not_text",
    `The edit takes in bytes of ${path} that ${encoding.name} cannot write back as they are.`,
    "Nothing was changed. The encoding may be another one; or else a shorter old_text can leave those characters out.",
  );
}
