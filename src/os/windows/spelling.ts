// Windows opens one file under many spellings. The history and a rename need the one that the disk has.
import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { unless } from "../../base/errors.ts";

// Some files of the system cannot be opened, and some drives cannot say what a file is called.
const UNANSWERED = ["ENOENT", "EPERM", "EACCES", "EBUSY", "EISDIR", "EINVAL", "UNKNOWN"];

/** `path` exists, and is no link. Only its last name is corrected. */
export function storedSpelling(path: string): string {
  const name = basename(path);
  // GIT~1 is another name for .git, so an error here must not be passed over.
  if (name.includes("~")) return realpathSync.native(path);
  // The rest of the answer is not used, since on a mapped drive it starts with the share.
  const stored = basename(unless(UNANSWERED, () => realpathSync.native(path)) ?? path);
  return stored.toLowerCase() === name.toLowerCase() ? join(dirname(path), stored) : path;
}
