// A session's past, read from the end of its audit log a page at a time, so that a long log stalls nothing.
import { closeSync, openSync, readSync, statSync } from "node:fs";
import { messageOf } from "../base/errors.ts";
import { parseJsonLines } from "../base/json-lines.ts";
import { KIB } from "../base/limits.ts";
import { clip } from "../base/text.ts";
import type { EventOf, NewEvent } from "../protocol/events.ts";
import type { Answer, LogCursor } from "../protocol/queries.ts";
import { fileOf, KEPT_FILES, lineSchema } from "./audit.ts";

const PAGE_BYTES = 128 * KIB;
const MAX_PAGES_FOR_REQUESTS = 16;

/** Newest first. */
function logFiles(folder: string): (LogCursor & { path: string })[] {
  return Array.from({ length: KEPT_FILES }, (_, age) => fileOf(folder, age)).flatMap((path) => {
    const stats = statSync(path, { throwIfNoEntry: false, bigint: true });
    return stats ? [{ path, file: String(stats.ino), end: Number(stats.size) }] : [];
  });
}

/** Whole lines that end at `end`: about a page of them, and at least one. */
function linesBefore(path: string, end: number): { text: string; start: number } {
  const fd = openSync(path, "r");
  try {
    for (let size = PAGE_BYTES; ; size *= 2) {
      const from = Math.max(0, end - size);
      const bytes = Buffer.alloc(end - from);
      readSync(fd, bytes, 0, bytes.length, from);
      const cut = from === 0 ? 0 : bytes.subarray(0, -1).indexOf("\n") + 1;
      if (from === 0 || cut > 0) return { text: bytes.toString("utf8", cut), start: from + cut };
    }
  } finally {
    closeSync(fd);
  }
}

export function readPast(folder: string, before?: LogCursor): Answer<"get_log"> {
  const files = logFiles(folder);
  const index = before ? files.findIndex(({ file }) => file === before.file) : 0;
  const [log, older] = [files[index], files[index + 1]];
  if (!log) return { events: [] };
  const { text, start } = linesBefore(log.path, Math.min(log.end, before?.end ?? Infinity));
  const events = parseJsonLines(text, log.path, lineSchema);
  if (start > 0) return { events, before: { file: log.file, end: start } };
  return { events, before: older && { file: older.file, end: older.end } };
}

/** The requests that nobody had answered when the log's last run ended. Oldest first. */
function unansweredRequests(folder: string): EventOf<"approval_requested">[] {
  const answered = new Set<string>();
  const lost: EventOf<"approval_requested">[] = [];
  let cursor: LogCursor | undefined;
  for (let page = 0; page < MAX_PAGES_FOR_REQUESTS; page++) {
    const { events, before } = readPast(folder, cursor);
    for (const event of events.toReversed()) {
      if (event.type === "session_started") return lost;
      if (event.type === "approval_resolved" && event.by !== "session") answered.add(event.approval_id);
      if (event.type === "approval_requested" && !answered.has(event.approval_id)) lost.unshift(event);
    }
    if (!before) break;
    cursor = before;
  }
  return lost;
}

/** What a session says of its id's last run. Call before the new run is logged. */
export function noticesOfLastRun(folder: string): NewEvent[] {
  try {
    return unansweredRequests(folder).map(({ approval_id, title, details }) => {
      const what = clip(`${title}: ${details[0]?.value ?? ""}`, 200);
      const text = `A request was lost when the session last ended, and nothing was done for it. ${what}`;
      return { type: "notice", level: "warning", text, lost_request: approval_id };
    });
  } catch (error) {
    return [{ type: "notice", level: "warning", text: `The log of the last run cannot be read: ${messageOf(error)}` }];
  }
}
