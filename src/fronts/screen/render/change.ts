import { displayPath, type Origin } from "../../../os/paths.ts";
import type { FileChange } from "../../../protocol/events.ts";
import { visible } from "../../../base/text.ts";
import type { Line, Span } from "../style.ts";
import { diffTone, visibleDiffText } from "./diff-text.ts";
import { capped, entry, indented } from "./pieces.ts";

export const MAX_DIFF_LINES = 40;
const CHANGE_VERBS: Record<FileChange["action"], string> = { created: "create", changed: "edit", deleted: "delete" };

export const diffLine = (text: string): Line => ({
  ...indented([diffTone(text), visibleDiffText(text)]),
  cut: true,
});

export function renderChange(time: string, change: FileChange, origin: Origin, limit: number = MAX_DIFF_LINES): Line[] {
  const counts: Span[] = [
    ["green", ` +${change.added}`],
    ["red", ` -${change.removed}`],
  ];
  const diff = change.diff.map(diffLine);
  return [
    entry(
      time,
      "magenta",
      CHANGE_VERBS[change.action],
      ["plain", visible(displayPath(change.path, origin))],
      ...counts,
    ),
    ...capped(diff, limit),
  ];
}
