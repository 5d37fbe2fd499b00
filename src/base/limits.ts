export const KIB = 1024;
export const MIB = 1024 * KIB;

export const MAX_REQUEST_BYTES = 32 * MIB;
export const DEFAULT_RESULT_BYTES = 48 * KIB;
export const MAX_RUNNING_JOBS = 64;
export const MAX_OPEN_REQUESTS = 32;
export const MAX_KEPT_OUTPUT_BYTES = 256 * MIB;

export const MAX_IMAGE_PIXELS = 100_000_000;
export const MAX_MODEL_IMAGE_EDGE = 2000;
export const MAX_MODEL_IMAGE_BYTES = 3_500_000;

export const DEFAULT_WAIT_SECONDS = 30;
/** Clients give up at 60 seconds, and the promise is 50: this leaves room to build the result. */
export const MAX_WAIT_SECONDS = 49;
/** By then a call to a session that has stopped answering gets an error. */
export const SILENT_SESSION_MS = 48_000;
export const APPROVAL_TIMEOUT_MS = 10 * 60_000;
/** Input that follows a request's appearance this closely was not meant for it. */
export const ANSWER_GUARD_MS = 300;

/** How long a process has between SIGTERM and SIGKILL. */
export const STOP_GRACE_MS = 2000;
/** The start of each stream that the log keeps. A flood of output must not rotate the decisions away. */
export const LOGGED_OUTPUT_BYTES = 32 * KIB;
