// How each event reads. In this folder, all text from the agent or from a program passes through `visible`.
import { formatEndpoint } from "../../../boundary/policy/hosts.ts";
import { displayPath, type Origin } from "../../../os/paths.ts";
import type { EventOf, TimelineEvent } from "../../../protocol/events.ts";
import { byteSize, clip, count, visible } from "../../../base/text.ts";
import type { Line, Span, Tone } from "../style.ts";
import { MAX_DIFF_LINES, renderChange } from "./change.ts";
import { renderCommand, renderOutcome } from "./command.ts";
import { entry, indented } from "./pieces.ts";
import { renderResolution } from "./question.ts";

function sourceOfGrant({ by, remembered }: EventOf<"grant_changed">): string {
  if (by === "configuration") return "  from the configuration";
  return remembered || by === "remembered" ? "  remembered for this project" : "";
}

/** The lines for any event but a command's output, and a request, whose moment the screen chooses. */
export function renderEvent(event: TimelineEvent, origin: Origin): Line[] {
  const path = (target: string): Span => ["plain", visible(displayPath(target, origin))];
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
    case "session_closed":
      return line("dim", "end", ["dim", "the session has ended"]);
    case "notice":
      return event.level === "warning"
        ? line("alert", "warn", ["yellow", visible(event.text)])
        : line("dim", "note", ["plain", visible(event.text)]);
    case "mode_changed":
      return line("alert", "mode", [
        "plain",
        event.mode === "yolo"
          ? "yolo: every request is allowed unasked, until the session ends"
          : "ask: requests wait for your answer",
      ]);
    case "grant_changed":
      return line(
        "yellow",
        event.action === "granted" ? "grant" : "revoke",
        ["plain", `${event.kind} `],
        path(event.target),
        ["dim", sourceOfGrant(event)],
      );
    case "connection":
      return event.blocked === undefined
        ? line("blue", "net", ["plain", visible(formatEndpoint(event))])
        : line("red", "block", ["plain", visible(formatEndpoint(event))], ["dim", `  ${visible(event.blocked)}`]);
    case "credential_used": {
      const request: Span = [
        "plain",
        visible(`${event.method} ${formatEndpoint(event).replace(/:443$/, "")}${event.path}`),
      ];
      const again = event.repeats === undefined ? "" : `, ${count(event.repeats, "more time")}`;
      return event.blocked === undefined
        ? line("blue", "token", request, ["dim", `  with ${visible(event.name)}${again}`])
        : line("red", "block", request, ["dim", `  ${visible(event.blocked)}`]);
    }
    case "protected_path_changed":
      return line("alert", "warn", path(event.path), ["yellow", ` ${visible(event.text)}`]);
    case "approval_skipped":
      return line("alert", "yolo", ["plain", visible(`${event.title}: ${clip(event.details[0]?.value ?? "", 200)}`)]);
    case "approval_resolved":
      return event.by === "yolo" ? [] : renderResolution(event);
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
      return [
        indented([
          "dim",
          `■ ${event.status === "exited" ? "ended" : event.status.replace("_", " ")}${event.note ? ` · ${visible(event.note)}` : ""}`,
        ]),
      ];
    case "file_read": {
      const range =
        event.complete && event.first_line === 1
          ? count(event.lines, "line")
          : `lines ${event.first_line}–${event.first_line + event.lines - 1}`;
      return line("blue", "read", path(event.path), ["dim", `  ${range}`]);
    }
    case "image_read":
      return line("blue", "image", path(event.path), [
        "dim",
        `  ${visible(event.format)} ${event.width}×${event.height}`,
      ]);
    case "directory_listed":
      return line("blue", "list", path(event.path), ["dim", `  ${count(event.entries, "entry", "entries")}`]);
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
    case "searched": {
      const what = [event.pattern, event.glob].filter(Boolean).map((text) => `${visible(text ?? "")} `);
      const found = event.pattern === undefined ? count(event.count, "file") : count(event.count, "match", "matches");
      return line(
        "blue",
        event.pattern === undefined ? "find" : "search",
        ["plain", what.join("")],
        ["dim", "in "],
        path(event.path),
        ["dim", `  ${found}`],
      );
    }
    case "input_sent":
      return line(
        "cyan",
        "type",
        ["bold", visible(event.text)],
        ["dim", `${event.close ? " (end of input)" : ""}  ${event.job_id}`],
      );
    case "browser_used":
      return line("blue", "browse", ["plain", `${visible(event.action)} ${visible(event.detail)}`]);
    case "download_created":
      return line("yellow", "link", path(event.path), [
        "dim",
        `  ${byteSize(event.bytes)}, until ${new Date(event.expires).toLocaleString()}`,
      ]);
    case "call_failed":
      return line(
        "red",
        "fail",
        ["plain", `${visible(event.tool)} `],
        ["red", `${event.error.code}: `],
        ["dim", visible(clip(event.error.message, 300))],
      );
    case "approval_requested":
    case "command_output":
      return [];
  }
}
