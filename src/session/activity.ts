// The part of the timeline that tools and jobs may write: what the agent did. Questions, answers and grants are not
// among these events, so a screen shows only those that the authority made.
import type { NewEvent } from "../protocol/events.ts";
import type { Client } from "../protocol/messages.ts";
import type { Timeline } from "./timeline.ts";

const ACTIVITY_TYPES = [
  "notice",
  "call_failed",
  "command_started",
  "command_failed",
  "command_output",
  "command_finished",
  "background_finished",
  "input_sent",
  "file_read",
  "image_read",
  "directory_listed",
  "searched",
  "browser_used",
  "download_created",
] as const;

export type Activity = Extract<NewEvent, { type: (typeof ACTIVITY_TYPES)[number] }>;
export type Report = (activity: Activity, client?: Client) => void;

export function reportTo(timeline: Timeline): Report {
  return (activity, client) => {
    if (!ACTIVITY_TYPES.includes(activity.type)) throw new Error(`A tool cannot report ${activity.type}.`);
    timeline.emit(activity, client);
  };
}
