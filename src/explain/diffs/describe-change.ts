import { clip, count } from "../../base/text.ts";
import type { FileChange } from "../../protocol/events.ts";
import { diffTexts, firstLines } from "./text.ts";

const MAX_DIFF_LINES = 400;
const MAX_LINE_LENGTH = 400;

/** A change as the timeline shows it. `deadline` is that of `diffTexts`. */
export function describeChange(
  path: string,
  before: Buffer | undefined,
  after: Buffer | undefined,
  deadline?: number,
): FileChange {
  const action = !before ? "created" : after ? "changed" : "deleted";
  const text = (bytes: Buffer | undefined): string => (!bytes || bytes.includes(0) ? "" : bytes.toString());
  const { added, removed, lineCount, lines } = diffTexts(text(before), text(after), deadline);
  const diff = firstLines(lines, MAX_DIFF_LINES).map((line) => clip(line, MAX_LINE_LENGTH));
  if (lineCount > diff.length) diff.push(`\\ ${count(lineCount - diff.length, "more line")}`);
  if (before?.includes(0) || after?.includes(0)) diff.unshift("\\ binary content");
  return { path, action, added, removed, diff };
}
