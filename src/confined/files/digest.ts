import { MIB } from "../../base/limits.ts";
import { digestOf } from "../../base/secrets.ts";

// Each page of a file costs one digest of all of it.
export const MAX_DIGESTED_BYTES = 4 * MIB;

/** What lets the session tell whether a file still holds what a client saw. A large file has none. */
export const contentDigest = (content: Buffer | undefined): string | undefined =>
  content && content.length <= MAX_DIGESTED_BYTES ? digestOf(content) : undefined;
