import { settles } from "../../base/async.ts";
import { clip } from "../../base/text.ts";
import type { Session } from "../../session/session.ts";
import { exit, FAILURE_STATUS, markFailed, printNote } from "./exit.ts";

// The error may have broken the very code that closes the session. The sandbox ends with this process in any case.
const CLOSE_MS = 20_000;
const MAX_TEXT_LENGTH = 2000;
const MAX_REPORTS = 10;

/** After an error that nothing handled, the session's state cannot be trusted. It is logged, and the session ends. */
export function endOnUnexpectedError(session: Session): void {
  let reports = 0;

  function report(error: unknown): void {
    const cause = (error instanceof Error && error.stack) || String(error);
    const text = `An unexpected error ends the session: ${clip(cause, MAX_TEXT_LENGTH).replace(/\n\s*/g, " ")}`;
    try {
      // The audit log is the timeline's first listener, so it has the text even if a screen fails on it.
      session.timeline.warn(text);
    } catch {
      printNote(text);
    }
  }

  function end(error: unknown): void {
    // Reporting one error may cause the next.
    if (++reports > MAX_REPORTS) return;
    markFailed();
    report(error);
    // The front sees the session close and exits as usual. This is for when it does not.
    void settles(CLOSE_MS, session.close()).then(() => setTimeout(() => exit(FAILURE_STATUS), 1000));
  }

  process.on("uncaughtException", end).on("unhandledRejection", end);
}
