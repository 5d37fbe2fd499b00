import { errnoOf, messageOf, PaddockError } from "../../base/errors.ts";

/** A failed system call, as the error that tells the agent what to do next. */
export function fileError(error: unknown, path: string): PaddockError {
  if (error instanceof PaddockError) return error;
  switch (errnoOf(error)) {
    case "ENOENT":
      return new PaddockError("not_found", `${path} does not exist.`, "list_directory shows what is there.");
    case "ENOTDIR":
      return new PaddockError(
        "not_found",
        `A part of ${path} is a file, not a folder.`,
        "list_directory shows what is there.",
      );
    case "ELOOP":
      return new PaddockError(
        "io_error",
        `${path} is a loop of symbolic links.`,
        "`ls -l` shows where each link points.",
      );
    case "EROFS":
      return new PaddockError(
        "denied_by_policy",
        `The sandbox cannot write ${path}: it is read-only there.`,
        "session_info lists the writable directories.",
      );
    case "EACCES":
    case "EPERM":
      return new PaddockError(
        "io_error",
        `Permission denied for ${path}.`,
        "The file's own mode or owner forbids it; `ls -l` shows both.",
      );
    case "ENOSPC":
    case "EDQUOT":
      return new PaddockError("io_error", `No space is left on the disk for ${path}.`, "Nothing was changed.");
    case "ENAMETOOLONG":
      return new PaddockError("invalid_argument", `A name in ${path} is too long.`, "A name can have 255 bytes.");
    default:
      return new PaddockError("io_error", `${path}: ${messageOf(error)}`, "The message is the system's own.");
  }
}
