// The events from which a session's state can be told. A hub follows only these of each session that is not on show.
import type { TimelineEvent } from "./events.ts";

const STATE_EVENTS: TimelineEvent["type"][] = [
  "session_started",
  "sandbox_ready",
  "sandbox_failed",
  "session_closed",
  "mode_changed",
  "approval_requested",
  "approval_resolved",
  "command_started",
  "command_failed",
  "command_finished",
  "background_finished",
];

export function tellsState(event: TimelineEvent): boolean {
  if (event.type === "notice") return event.client !== undefined || event.lost_request !== undefined;
  return STATE_EVENTS.includes(event.type);
}
