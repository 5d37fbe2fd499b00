import { displayPath, type Origin } from "../../../os/paths.ts";
import type { FileChange } from "../../../protocol/events.ts";
import { visible, visibleLines } from "../../../base/text.ts";
import type { Line, Span, Tone } from "../style.ts";
import { capped, entry, indented } from "./pieces.ts";

export const MAX_DIFF_LINES = 40;
const DIFF_TONES: Record<string, Tone> = { "+": "green", "-": "red", "@": "cyan", "\\": "dim" };
const CHANGE_VERBS: Record<FileChange["action"], string> = { created: "create", changed: "edit", deleted: "delete" };

export const diffTone = (text: string): Tone =>
  /^(--- |\+\+\+ |# )/.test(text) ? "bold" : (DIFF_TONES[text.charAt(0)] ?? "dim");
export const diffLine = (text: string): Line => ({
  ...indented([diffTone(text), visibleLines(`${text}\n`)[0] ?? ""]),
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
