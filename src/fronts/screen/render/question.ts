import type { EventOf } from "../../../protocol/events.ts";
import { visible, visibleLines } from "../../../base/text.ts";
import type { Line, Span, Tone } from "../style.ts";
import { indented } from "./pieces.ts";

export function renderQuestion({ title, details, warnings }: EventOf<"approval_requested">): Line[] {
  const gutter: Span[] = [["yellow", "┃ "]];
  const rows = details.flatMap(({ label, value }) =>
    visibleLines(value).map((text, index): Line => ({
      gutter: [...gutter],
      spans: [
        ["dim", (index === 0 ? label : "  ┆").padEnd(9)],
        [label === "reason" ? "plain" : "bold", text],
      ],
    })),
  );
  return [
    {
      spans: [
        ["yellow", "┏ "],
        ["alert", visible(title)],
      ],
    },
    ...rows,
    ...warnings.map((text): Line => ({ gutter, spans: [["red", `warning  ${visible(text)}`]] })),
    { spans: [["yellow", "┗"]] },
  ];
}

const DECISIONS: Record<EventOf<"approval_resolved">["decision"], [Tone, string]> = {
  allowed: ["green", "✓ allowed"],
  denied: ["red", "✗ denied"],
  withdrawn: ["dim", "withdrawn"],
  expired: ["red", "✗ denied: no answer in 10 minutes"],
};

export function renderResolution({ decision, reason }: EventOf<"approval_resolved">): Line[] {
  return [indented(DECISIONS[decision], ["dim", reason ? ` · ${visible(reason)}` : ""])];
}
