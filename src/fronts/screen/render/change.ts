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
/** A file's CRLF line ends are not shown, except after a backslash, where the CR ends a shell's command. */
export const visibleDiffText = (text: string): string => visibleLines(text.replace(/(?<!\\)\r$/, "")).join("\\n");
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
