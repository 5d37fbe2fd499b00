// Groups events into the timeline's entries: a command with all that came of it, and a request with its answer.
import type { EventOf, TimelineEvent } from "../../../../protocol/events.ts";

export interface CommandEntry {
  type: "command";
  time: string;
  job: string;
  label: string;
  /** Absent when its start lies before the loaded events. */
  start?: EventOf<"command_started" | "command_failed">;
  /** As much of its output as the log keeps. */
  output: EventOf<"command_output">[];
  endings: EventOf<"command_finished" | "background_finished" | "command_failed">[];
}

export interface RequestEntry {
  type: "request";
  time: string;
  request: EventOf<"approval_requested">;
  resolution?: EventOf<"approval_resolved">;
}

type Grouped =
  | CommandEntry["endings"][number]["type"]
  | "command_started"
  | "command_output"
  | `approval_${"requested" | "resolved"}`;
export type Entry = CommandEntry | RequestEntry | Exclude<TimelineEvent, { type: Grouped }>;

export function entriesOf(events: readonly TimelineEvent[]): Entry[] {
  const entries: Entry[] = [];
  const commands = new Map<string, CommandEntry>();
  const requests = new Map<string, RequestEntry>();

  function commandOf({ job_id: job, label, time }: { job_id: string; label: string; time: string }): CommandEntry {
    const known = commands.get(job);
    if (known) return known;
    const entry: CommandEntry = { type: "command", time, job, label, output: [], endings: [] };
    commands.set(job, entry);
    entries.push(entry);
    return entry;
  }

  for (const event of events) {
    switch (event.type) {
      case "command_started":
        commandOf(event).start = event;
        break;
      case "command_failed":
        commandOf(event).start ??= event;
        commandOf(event).endings.push(event);
        break;
      case "command_finished":
      case "background_finished":
        commandOf(event).endings.push(event);
        break;
      case "command_output":
        commands.get(event.job_id)?.output.push(event);
        break;
      case "approval_requested": {
        const entry: RequestEntry = { type: "request", time: event.time, request: event };
        requests.set(event.approval_id, entry);
        entries.push(entry);
        break;
      }
      case "approval_resolved": {
        const entry = requests.get(event.approval_id);
        if (entry) entry.resolution = event;
        break;
      }
      default:
        // Job ids start again with each run.
        if (event.type === "session_started") commands.clear();
        entries.push(event);
    }
  }
  return entries;
}
