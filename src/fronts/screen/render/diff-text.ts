import { visibleLines } from "../../../base/text.ts";
import type { Tone } from "../style.ts";

const DIFF_TONES: Record<string, Tone> = { "+": "green", "-": "red", "@": "cyan", "\\": "dim" };

export const diffTone = (text: string): Tone =>
  /^(--- |\+\+\+ |# )/.test(text) ? "bold" : (DIFF_TONES[text.charAt(0)] ?? "dim");
/** A file's CRLF line ends are not shown, except after a backslash, where the CR ends a shell's command. */
export const visibleDiffText = (text: string): string => visibleLines(text.replace(/(?<!\\)\r$/, "")).join("\\n");
