import { clip, count } from "../../base/text.ts";
import type { FileChange } from "../../protocol/events.ts";
import { hideValues, isEnvFile, withoutTag } from "../env-files.ts";
import { diffTexts, firstLines, type TextDiff } from "./text.ts";

const MAX_DIFF_LINES = 400;
const MAX_LINE_LENGTH = 400;

interface ContentDiff extends TextDiff {
  isBinary: boolean;
  hidesValues: boolean;
}

/** Every diff of a file comes from here, so that none shows a `.env`'s values. `deadline` is that of `diffTexts`. */
export function diffContents(
  holdsValues: boolean,
  before: Buffer | undefined,
  after: Buffer | undefined,
  deadline?: number,
): ContentDiff {
  const isBinary = [before, after].some((bytes) => bytes?.includes(0));
  const [old = "", next = ""] = isBinary ? [] : [before?.toString(), after?.toString()];
  if (!holdsValues || old === next) return { ...diffTexts(old, next, deadline), isBinary, hidesValues: false };
  const diff = diffTexts(hideValues(old), hideValues(next), deadline);
  return { ...diff, lines: Array.from(diff.lines, withoutTag), isBinary, hidesValues: true };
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
  const { added, removed, lineCount, lines, isBinary } = diffContents(holdsValues, before, after, deadline);
  const diff = firstLines(lines, MAX_DIFF_LINES).map((line) => clip(line, MAX_LINE_LENGTH));
  if (lineCount > diff.length) diff.push(`\\ ${count(lineCount - diff.length, "more line")}`);
  if (isBinary) diff.unshift("\\ binary content");
  return { path, action, added, removed, diff };
}
