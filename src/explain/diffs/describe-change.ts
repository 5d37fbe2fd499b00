import { isUtf8 } from "node:buffer";
import { markedEncoding } from "../../base/byte-order-mark.ts";
import { clip, count } from "../../base/text.ts";
import type { FileChange } from "../../protocol/events.ts";
import { hideValues, isEnvFile, withoutTag } from "../env-files.ts";
import { diffTexts, firstLines, type TextDiff } from "./text.ts";

const MAX_DIFF_LINES = 400;
const MAX_LINE_LENGTH = 400;
const ESCAPED = "not UTF-8, so bytes beyond ASCII show as \\xNN";

export interface ContentDiff extends TextDiff {
  isBinary: boolean;
  hidesValues: boolean;
  /** Set when the lines are not the file's own bytes. */
  encodingRemark: string | undefined;
}

/** None for a binary file. */
function readable(bytes: Buffer | undefined): { text: string; remark?: string } | undefined {
  if (!bytes) return { text: "" };
  const marked = markedEncoding(bytes);
  if (marked === "utf-16le" || marked === "utf-16be") {
    const text = new TextDecoder(marked, { ignoreBOM: true }).decode(bytes);
    return text.includes("\0") ? undefined : { text, remark: marked.toUpperCase() };
  }
  if (bytes.includes(0)) return undefined;
  if (isUtf8(bytes)) return { text: bytes.toString() };
  // U+FFFD for each of them would hide a change from one such byte to another.
  const text = bytes.toString("latin1").replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
  return { text, remark: ESCAPED };
}

/** Every diff of a file comes from here, so that none shows a `.env`'s values. `deadline` is that of `diffTexts`. */
export function diffContents(
  holdsValues: boolean,
  before: Buffer | undefined,
  after: Buffer | undefined,
  deadline?: number,
): ContentDiff {
  const [first, second] = [readable(before), readable(after)];
  const isBinary = !first || !second;
  const [old, next] = isBinary ? ["", ""] : [first.text, second.text];
  const hidesValues = holdsValues && old !== next;
  const diff = hidesValues ? diffTexts(hideValues(old), hideValues(next), deadline) : diffTexts(old, next, deadline);
  const remark = isBinary ? undefined : (second.remark ?? first.remark);
  if (!hidesValues && remark === undefined) return { ...diff, isBinary, hidesValues, encodingRemark: undefined };
  const lines = hidesValues ? Array.from(diff.lines, withoutTag) : [...diff.lines];
  const isAllAscii = remark === ESCAPED && !lines.some((line) => /\\x[89a-f]/.test(line));
  return { ...diff, lines, isBinary, hidesValues, encodingRemark: isAllAscii ? undefined : remark };
}

/** A change as the timeline shows it. */
export function describeChange(
  path: string,
  before: Buffer | undefined,
  after: Buffer | undefined,
  deadline?: number,
  holdsValues: boolean = isEnvFile(path),
): FileChange {
  const action = !before ? "created" : after ? "changed" : "deleted";
  const { added, removed, lineCount, lines, isBinary, encodingRemark } = diffContents(
    holdsValues,
    before,
    after,
    deadline,
  );
  const diff = firstLines(lines, MAX_DIFF_LINES).map((line) => clip(line, MAX_LINE_LENGTH));
  if (lineCount > diff.length) diff.push(`\\ ${count(lineCount - diff.length, "more line")}`);
  if (encodingRemark) diff.unshift(`\\ ${encodingRemark}`);
  if (isBinary) diff.unshift("\\ binary content");
  return { path, action, added, removed, diff };
}
