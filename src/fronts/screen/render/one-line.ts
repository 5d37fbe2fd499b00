// The events that read as one line, on a terminal and in the console alike.
import { byteSize, clip, count, visible } from "../../../base/text.ts";
import { formatEndpoint } from "../../../boundary/policy/hosts.ts";
import type { EventOf } from "../../../protocol/events.ts";
import type { Span, Tone } from "../style.ts";

export type OneLineEvent = EventOf<
  | "session_closed"
  | "notice"
  | "mode_changed"
  | "grant_changed"
  | "connection"
  | "credential_used"
  | "protected_path_changed"
  | "approval_skipped"
  | "file_read"
  | "image_read"
  | "directory_listed"
  | "searched"
  | "input_sent"
  | "browser_used"
  | "download_created"
  | "call_failed"
>;

export interface OneLine {
  tone: Tone;
  verb: string;
  spans: Span[];
}

const line = (tone: Tone, verb: string, ...spans: Span[]): OneLine => ({ tone, verb, spans });

function sourceOfGrant({ by, remembered }: EventOf<"grant_changed">): string {
  if (by === "configuration") return "  from the configuration";
  return remembered || by === "remembered" ? "  remembered for this project" : "";
}

export function oneLine(event: OneLineEvent, shorten: (path: string) => string): OneLine {
  const path = (target: string): Span => ["plain", visible(shorten(target))];
  switch (event.type) {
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
  }
}
