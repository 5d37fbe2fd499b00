// The escape sequences by which a program colours its text. With them count two that programs print as part of a
// colour: grep and gcc add "erase to the end of the line", and `tput sgr0` adds "use the ASCII character set".

/** No code is longer than this. */
export const MAX_CODE_BYTES = 67;

/** Its group holds the parameters of a colour or style. */
export const COLOUR_CODE = /\x1b(?:\[([\d;:]{0,64})m|\[K|\(B)/g;
const PARTIAL_CODE = /\x1b(?:\[[\d;:]{0,64}|\()?$/;
const ESCAPE = 0x1b;

export function withoutColours(bytes: Buffer): Buffer {
  if (!bytes.includes(ESCAPE)) return bytes;
  // Latin-1 has one character for each byte, so every other byte stays as it is.
  return Buffer.from(bytes.toString("latin1").replace(COLOUR_CODE, ""), "latin1");
}

/** Where the byte at `plainOffset` of `withoutColours(bytes)` lies in `bytes`. */
export function offsetWithColours(bytes: Buffer, plainOffset: number): number {
  let offset = plainOffset;
  for (const { 0: code, index } of bytes.toString("latin1").matchAll(COLOUR_CODE)) {
    if (index > offset) break;
    offset += code.length;
  }
  return offset;
}

/** The length of a last code that is only partly there, or 0. */
export function partialCodeLength(text: Buffer | string): number {
  const end =
    typeof text === "string" ? text.slice(-MAX_CODE_BYTES) : text.subarray(-MAX_CODE_BYTES).toString("latin1");
  return PARTIAL_CODE.exec(end)?.[0].length ?? 0;
}
