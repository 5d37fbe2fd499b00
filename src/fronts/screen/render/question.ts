import type { EventOf, Question } from "../../../protocol/events.ts";
import { clip, count, visible } from "../../../base/text.ts";
import type { Line, Span, Tone } from "../style.ts";
import { exactLines, exactSpans } from "./exact.ts";

const BAR: Span = ["yellow", "┃ "];
const LABEL_COLUMNS = 8;
const MAX_REASON = { lines: 3, length: 400 };

const margin = (label: string, tone: Tone = "dim"): Span[] => [BAR, [tone, `${label.padEnd(LABEL_COLUMNS)} `]];

/** Only the screen writes in the labels' column, so no value can pass for a row of its own. */
function labelled(label: string, lines: Span[][], tone?: Tone): Line[] {
  return lines.map((spans, index) => ({
    gutter: index === 0 ? margin(clip(visible(label), LABEL_COLUMNS), tone) : margin("  ┆"),
    continuation: margin("  ↳"),
    spans,
  }));
}

/** A reason is only the agent's word and has no effect, so it gets little room. */
function reasonLines(reason: string): Span[][] {
  const all = reason.split(/\r?\n/).map((line) => line.replace(/[ \t]+/g, " ").trim());
  const whole = all.filter(Boolean).join("\n");
  const shown = clip(whole, MAX_REASON.length).split("\n").slice(0, MAX_REASON.lines).join("\n");
  const lines = exactLines(shown, "plain");
  if (shown !== whole) lines.push([["dim", `⟨${count(whole.length - shown.length, "more character")}⟩`]]);
  return lines;
}

export interface QuestionRow {
  label: string;
  lines: Span[][];
  tone?: Tone;
}

/** The reason comes first, so that what will take effect is nearest to the answer. */
export function questionRows({ details, warnings }: Question): QuestionRow[] {
  const reasons = details.filter(({ label }) => label === "reason");
  const effects = details.filter(({ label }) => label !== "reason");
  return [
    ...reasons.map(({ label, value }) => ({ label, lines: reasonLines(value) })),
    ...effects.map(({ label, value }) => ({ label, lines: exactLines(value, "bold") })),
    ...warnings.map((text): QuestionRow => ({ label: "warning", lines: [exactSpans(text, "red")], tone: "red" })),
  ];
}

export function renderQuestion(question: Question): Line[] {
  return [
    { gutter: [["yellow", "┏ "]], continuation: [BAR], spans: exactSpans(question.title, "alert") },
    ...questionRows(question).flatMap(({ label, lines, tone }) => labelled(label, lines, tone)),
    { spans: [["yellow", "┗"]] },
  ];
}

const DECISIONS: Record<EventOf<"approval_resolved">["decision"], [Tone, string]> = {
  allowed: ["green", "✓ allowed"],
  denied: ["red", "✗ denied"],
  withdrawn: ["dim", "withdrawn"],
  expired: ["red", "✗ denied: no answer in 10 minutes"],
};

export function renderResolution({ decision, reason }: EventOf<"approval_resolved">): Span[] {
  return [DECISIONS[decision], ["dim", reason ? ` · ${visible(reason)}` : ""]];
}
