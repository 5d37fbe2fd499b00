import { PaddockError } from "../base/errors.ts";

export function isSessionId(id: string): boolean {
  return /^[A-Za-z0-9._-]{1,64}$/.test(id) && id !== "." && id !== "..";
}

export function checkSessionId(id: string): string {
  if (isSessionId(id)) return id;
  throw new PaddockError(
    "invalid_argument",
    `${JSON.stringify(id)} is not a session id.`,
    'An id is 1 to 64 letters, digits, "-", "_" or ".", and not "." or "..".',
  );
}
