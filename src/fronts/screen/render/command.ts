import { displayPath, type Origin } from "../../../os/paths.ts";
import type { EventOf } from "../../../protocol/events.ts";
import { clip, shellQuote, visible } from "../../../base/text.ts";
import type { Line, Span } from "../style.ts";
import { exactLines } from "./exact.ts";
import { capped, entry, INDENT, indented } from "./pieces.ts";

const MAX_SCRIPT_LINES = 12;
const MAX_LABEL_LENGTH = 20_000;

export function renderCommand(event: EventOf<"command_started" | "command_failed">, origin: Origin): Line[] {
  const [first = [], ...script] = exactLines(clip(event.label.trimEnd(), MAX_LABEL_LENGTH), "bold");
  const where = event.cwd === origin.cwd ? "" : `  in ${visible(displayPath(event.cwd, origin))}`;
  const outside: Span[] = event.sandboxed ? [] : [["alert", "  outside the sandbox"]];
  const head = entry(event.time, "cyan", "run", ...first, ["dim", `${where}  ${event.job_id}`], ...outside);
  const inputs =
    event.type === "command_failed"
      ? []
      : [
          ...Object.entries(event.env ?? {}).map(([name, value]) => `env ${name}=${shellQuote(value)}`),
          ...(event.stdin === undefined ? [] : [`stdin ${JSON.stringify(event.stdin)}`]),
        ];
  return [
    head,
    ...capped(
      script.map((spans) => ({ gutter: [INDENT, ["dim", "┆      "]], spans })),
      MAX_SCRIPT_LINES,
    ),
    ...capped(
      inputs.map((text) => ({ ...indented(["dim", visible(clip(text, 400))]), cut: true })),
      MAX_SCRIPT_LINES,
    ),
  ];
}

export const shortLabel = (label: string): string => clip(visible(clip(label, 200)), 60);
