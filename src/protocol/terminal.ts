// Between a session and the terminal emulator, which is confined. One request is open at a time.
import { KIB, MIB } from "../base/limits.ts";

export const MAX_TERMINAL_REQUEST_BYTES = 16 * KIB;
export const MAX_TERMINAL_TEXT_LENGTH = 4 * MIB;
export const MAX_TERMINAL_REPORTS_LENGTH = KIB;

export interface TerminalRequest {
  /** What the program wrote, in base64. */
  bytes: string;
  /** The session has put the last reply's `pending` into the job's output. */
  flushed: boolean;
}

export interface TerminalReply {
  /** Text that has scrolled away, and can no longer change. */
  text: string;
  /** What the screen shows beyond that. The program may still draw over it. */
  pending: string;
  /** The terminal's answers to the program's queries. */
  reports: string;
}
