// How each event reads. In this folder, all text from the agent or from a program passes through `visible`.
import { displayPath, type Origin } from "../../../os/paths.ts";
import type { TimelineEvent } from "../../../protocol/events.ts";
import { count, visible } from "../../../base/text.ts";
import type { Line, Span, Tone } from "../style.ts";
import { MAX_DIFF_LINES, renderChange } from "./change.ts";
import { renderCommand } from "./command.ts";
import { oneLine } from "./one-line.ts";
import { renderBackgroundEnd, renderOutcome } from "./outcome.ts";
import { entry, indented } from "./pieces.ts";
import { renderResolution } from "./question.ts";

/** The lines for any event but a command's output, and a request, whose moment the screen chooses. */
export function renderEvent(event: TimelineEvent, origin: Origin): Line[] {
  const line = (tone: Tone, verb: string, ...rest: Span[]): Line[] => [entry(event.time, tone, verb, ...rest)];
  switch (event.type) {
    case "session_started":
      return [
        {
          spans: [
            ["bold", "paddock "],
            ["plain", `session ${event.id} `],
            ["dim", `in ${visible(displayPath(event.cwd, { ...origin, cwd: "/" }))}`],
          ],
        },
        {
          spans: event.run
            ? [["dim", "The agent runs inside, on a terminal of its own."]]
            : [
                ["dim", "Tell your agent: "],
                ["cyan", `Use Paddock with session_id ${event.id}`],
              ],
        },
      ];
    case "sandbox_ready":
      return [
        {
          spans: [
            ["dim", `Sandbox: ${event.backend}`],
            ["alert", event.gaps.length > 0 ? `, with gaps: ${event.gaps.join(", ")}` : ""],
          ],
        },
        ...event.notes.map((note): Line => ({ spans: [["yellow", visible(note)]] })),
      ];
    case "sandbox_failed":
      return [
        ...line("red", "error", ["red", `${event.error.code}: ${visible(event.error.message)}`]),
        indented(["plain", visible(event.error.hint)]),
      ];
    case "approval_resolved":
      return event.by === "yolo" ? [] : [indented(...renderResolution(event))];
    case "command_started":
      return renderCommand(event, origin);
    case "command_failed":
      return [
        ...renderCommand(event, origin),
        indented(["red", `✗ ${event.error.code}: ${visible(event.error.message)}`]),
      ];
    case "command_finished":
      return [indented(...renderOutcome(event))];
    case "background_finished":
      return [indented(renderBackgroundEnd(event))];
    case "file_written":
      return renderChange(event.time, event, origin);
    case "files_changed":
      return [
        ...event.files.flatMap((file) =>
          renderChange(event.time, file, origin, Math.floor(MAX_DIFF_LINES / event.files.length)),
        ),
        ...(event.more > 0 ? [indented(["dim", `… and ${count(event.more, "more path")}; /diff shows all`])] : []),
        ...(event.overlapping ? [indented(["dim", "another job, or you, may have made some of these meanwhile"])] : []),
      ];
    case "undone":
      return line(
        "yellow",
        "undo",
        ["plain", `${count(event.steps, "step")}, ${count(event.paths, "path")}`],
        ["dim", "  /undo takes this back"],
      );
    case "approval_requested":
    case "command_output":
      return [];
    default: {
      const { tone, verb, spans } = oneLine(event, (path) => displayPath(path, origin));
      return line(tone, verb, ...spans);
    }
  }
}
