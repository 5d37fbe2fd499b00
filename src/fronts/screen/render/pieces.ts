import { count } from "../../../base/text.ts";
import type { Line, Span, Tone } from "../style.ts";

export const INDENT: Span = ["plain", " ".repeat(6)];

export const indented = (...spans: Span[]): Line => ({ gutter: [INDENT], spans });
export const quoted = (tone: Tone, text: string): Line => ({
  gutter: [INDENT, ["dim", "│ "]],
  spans: [[tone, text]],
  cut: true,
});

/** A line of the timeline: the time, a verb, and what it was done to. */
export function entry(time: string, tone: Tone, verb: string, ...rest: Span[]): Line {
  return { spans: [["dim", `${new Date(time).toTimeString().slice(0, 5)} `], [tone, `${verb.padEnd(6)} `], ...rest] };
}

export function duration(milliseconds: number): string {
  if (milliseconds < 1000) return `${milliseconds} ms`;
  const seconds = Math.round(milliseconds / 1000);
  return seconds < 60 ? `${(milliseconds / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function capped(lines: Line[], limit: number): Line[] {
  return lines.length <= limit + 1
    ? lines
    : [...lines.slice(0, limit), indented(["dim", `… ${count(lines.length - limit, "more line")}`])];
}
