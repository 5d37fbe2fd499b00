export const ERROR_CODES = [
  "unknown_session",
  "unknown_job",
  "invalid_argument",
  "not_found",
  "not_a_file",
  "not_text",
  "too_large",
  "no_match",
  "ambiguous_match",
  "denied_by_policy",
  "denied_by_user",
  "command_not_found",
  "sandbox_setup_failed",
  "limit_exceeded",
  "session_closed",
  "io_error",
] as const;

export type ErrorCode = (typeof ERROR_CODES)[number];

export interface Failure {
  code: ErrorCode;
  message: string;
  hint: string;
}

/** The one error type. The edges turn it into a tool result or an exit status. */
export class PaddockError extends Error {
  override readonly name = "PaddockError";
  readonly code: ErrorCode;
  readonly hint: string;

  constructor(code: ErrorCode, message: string, hint: string) {
    super(message);
    this.code = code;
    this.hint = hint;
  }

  static from({ code, message, hint }: Failure): PaddockError {
    return new PaddockError(code, message, hint);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `ENOENT`-style name of a failed system call. */
export function errnoOf(error: unknown): string | undefined {
  if (error instanceof PaddockError || !(error instanceof Error)) return undefined;
  return "code" in error && typeof error.code === "string" ? error.code : undefined;
}

// An error often quotes its input, which may be megabytes long.
const MAX_ERROR_TEXT = 4000;

function shorten(text: string): string {
  return text.length > MAX_ERROR_TEXT
    ? `${text.slice(0, MAX_ERROR_TEXT / 2)}…${text.slice(-MAX_ERROR_TEXT / 2)}`
    : text;
}

export function failureOf(error: unknown): Failure {
  const { code, hint } =
    error instanceof PaddockError ? error : { code: "io_error" as const, hint: "The message is the system's own." };
  return { code, message: shorten(messageOf(error)), hint: shorten(hint) };
}

export function sessionClosed(): PaddockError {
  return new PaddockError("session_closed", "The session has ended.", "The person can open a new one with `paddock`.");
}

/** The result of `call`, or undefined when it fails with one of `codes`. */
export function unless<Result>(codes: string[], call: () => Result): Result | undefined {
  try {
    return call();
  } catch (error) {
    if (error instanceof Error && "code" in error && codes.includes(String(error.code))) return undefined;
    throw error;
  }
}
