// Text in an encoding that the caller names. Nothing is guessed, and no character is ever replaced by another.
import type Iconv from "iconv-lite";
import { markedEncoding } from "../../base/byte-order-mark.ts";
import { PaddockError } from "../../base/errors.ts";
import { clip, codePointName } from "../../base/text.ts";

const MARK = "\ufeff";
// iconv-lite knows these too, but they turn bytes into text and not text into bytes.
const NOT_FOR_TEXT = ["base64", "hex"];

const plainName = (name: string): string => name.toLowerCase().replace(/[^a-z\d]/g, "");

export const withoutMark = (text: string): string => (text.startsWith(MARK) ? text.slice(1) : text);

export class Encoding {
  readonly name: string;
  readonly #iconv: typeof Iconv;

  constructor(iconv: typeof Iconv, name: string) {
    this.#iconv = iconv;
    this.name = name;
  }

  /** `utf-16` and `utf-32` leave the byte order to the file's mark. */
  get #needsMark(): boolean {
    return /^utf(16|32)$|^ucs4$/.test(plainName(this.name));
  }

  /** With the byte order of a file's mark, or else little-endian. iconv-lite alone would guess it. */
  #orderedAs(marked: string | undefined): Encoding {
    if (!this.#needsMark) return this;
    return new Encoding(this.#iconv, this.name + (marked?.endsWith("be") ? "be" : "le"));
  }

  /** A byte order mark stays in the text. */
  decode(bytes: Buffer): string {
    return this.#iconv.decode(bytes, this.name, { stripBOM: false });
  }

  /** What the encoding cannot hold comes out as `?`, so `check` goes first. */
  encode(text: string): Buffer {
    return this.#iconv.encode(text, this.name, { addBOM: false });
  }

  #holds(text: string): boolean {
    // An encoding with unused bytes writes U+FFFD as one of those.
    const isUnicode = this.decode(this.encode(MARK)) === MARK;
    return this.decode(this.encode(text)) === text && (isUnicode || !text.includes("\ufffd"));
  }

  check(text: string, what: string): void {
    if (this.#holds(text)) return;
    const character = [...new Set(text)].find((each) => !this.#holds(each));
    const named = character === undefined ? "the text" : `${character} (${codePointName(character)})`;
    const line = text.slice(0, text.indexOf(character ?? "")).split("\n").length;
    throw new PaddockError(
      "invalid_argument",
      `The encoding ${this.name} cannot hold ${named}, at line ${line} of ${what}.`,
      "Nothing was changed. Use another character, or an escape of the file's own language.",
    );
  }

  /** The bytes of each character, or of each run that is none. Together they are all of `bytes`. */
  *characters(bytes: Buffer): Generator<{ text: string; bytes: Buffer }> {
    const decoder = this.#iconv.getDecoder(this.name, { stripBOM: false });
    let start = 0;
    for (let end = 1; end <= bytes.length; end++) {
      const text = decoder.write(bytes.subarray(end - 1, end));
      if (text === "" && end < bytes.length) continue;
      yield { text, bytes: bytes.subarray(start, end) };
      start = end;
    }
  }

  /** This encoding as it reads a file. The file's byte order mark must agree with it. */
  of(bytes: Buffer, path: string): Encoding {
    const marked = markedEncoding(bytes);
    if (marked === undefined && this.#needsMark && bytes.length > 0) {
      throw new PaddockError(
        "not_text",
        `${path} has no byte order mark, so ${this.name} does not say how to read it.`,
        `The encodings ${this.name}le and ${this.name}be name the byte order.`,
      );
    }
    const ordered = this.#orderedAs(marked);
    if (marked === undefined || ordered.decode(bytes.subarray(0, 4)).startsWith(MARK)) return ordered;
    throw new PaddockError(
      "not_text",
      `${path} starts with the byte order mark of ${marked}, so it is not ${this.name}.`,
      `Pass encoding: "${marked}".`,
    );
  }

  /** The bytes of a file that replaces `before`, whose byte order mark it keeps. */
  replacing(before: Buffer | undefined, text: string): { content: Buffer; encoding: Encoding } {
    const marked = before && markedEncoding(before);
    const encoding = this.#orderedAs(marked);
    const wantsMark = this.#needsMark || marked !== undefined || text.startsWith(MARK);
    const mark = wantsMark && encoding.#holds(MARK) ? MARK : "";
    encoding.check(withoutMark(text), "content");
    return { content: encoding.encode(mark + withoutMark(text)), encoding };
  }
}

/** None for UTF-8, which needs no conversion. */
export async function findEncoding(name: string | undefined): Promise<Encoding | undefined> {
  if (name === undefined || plainName(name) === "utf8") return undefined;
  const { default: iconv } = await import("iconv-lite");
  if (!NOT_FOR_TEXT.includes(plainName(name)) && iconv.encodingExists(name)) return new Encoding(iconv, name);
  throw new PaddockError(
    "invalid_argument",
    `There is no text encoding ${JSON.stringify(clip(name, 60))}.`,
    "Some are utf-8, utf-16le, utf-16be, windows-1252, latin1, shift_jis, euc-kr and gbk. Nothing was changed.",
  );
}
