// How a command's end reads.
import { visible } from "../../../base/text.ts";
import type { EventOf } from "../../../protocol/events.ts";
import type { Span } from "../style.ts";
import { duration } from "./pieces.ts";

export function renderOutcome({
  status,
  exit_code,
  duration_ms,
  background,
  note,
  job_id,
}: EventOf<"command_finished">): Span[] {
  const verdict: Span =
    status === "exited"
      ? exit_code === 0
        ? ["green", "✓ exit 0"]
        : ["red", `✗ exit ${exit_code}`]
      : ["yellow", status === "stopped" ? "■ stopped" : "■ timed out"];
  const rest = [
    duration(duration_ms),
    ...(background ? [`goes on in the background as ${job_id}`] : []),
    ...(note ? [visible(note)] : []),
  ];
  return [verdict, ["dim", ` · ${rest.join(" · ")}`]];
}

export function renderBackgroundEnd({ status, note }: EventOf<"background_finished">): Span {
  const how = status === "exited" ? "ended" : status.replace("_", " ");
  return ["dim", `■ ${how}${note ? ` · ${visible(note)}` : ""}`];
}
