// Reads and writes in folders that the agent can change. No link is followed, and nothing waits on a FIFO.
import {
  closeSync,
  constants,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { basename, dirname } from "node:path";
import { unless } from "../../../base/errors.ts";
import { KIB } from "../../../base/limits.ts";
import { O_PATH, pathOf } from "../../../os/linux.ts";

const { O_RDONLY, O_WRONLY, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_DIRECTORY } = constants;
const MAX_CONFIG_BYTES = 512 * KIB;

/** Runs `action` on a spelling of `path` that no symlink can redirect. */
export function pinned<Result>(path: string, action: (pinnedPath: string) => Result): Result {
  const folder = openSync(dirname(path), O_PATH | O_DIRECTORY);
  try {
    if (pathOf(folder) !== dirname(path)) throw new Error(`${dirname(path)} has been moved.`);
    return action(`/proc/self/fd/${folder}/${basename(path)}`);
  } finally {
    closeSync(folder);
  }
}

/** The text of a small regular file in UTF-8. An absent file is empty, and anything else is undefined. */
export function readText(path: string): string | undefined {
  const open = (at: string): number | "absent" =>
    unless(["ENOENT"], () => openSync(at, O_RDONLY | O_NOFOLLOW | O_NONBLOCK)) ?? "absent";
  const fd = unless(
    ["ELOOP", "EACCES", "EPERM", "ENXIO"],
    () => unless(["ENOENT"], () => pinned(path, open)) ?? "absent",
  );
  if (typeof fd !== "number") return fd && "";
  try {
    const stats = fstatSync(fd);
    const text = stats.isFile() && stats.size <= MAX_CONFIG_BYTES ? readFileSync(fd, "utf8") : undefined;
    return text === undefined || /[\0\uFFFD]/.test(text) ? undefined : text;
  } finally {
    closeSync(fd);
  }
}

function overwrite(path: string, text: string): void {
  const fd = openSync(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o644);
  try {
    const [bytes, size] = [Buffer.from(text), fstatSync(fd).size];
    // Blank lines mean nothing to git. They claim the room first, so a full disk or a crash leaves a whole file.
    const padded = Buffer.alloc(Math.max(size, bytes.length), "\n");
    if (writeSync(fd, padded, size, padded.length - size, size) < padded.length - size)
      throw new Error("The disk is full.");
    bytes.copy(padded);
    writeSync(fd, padded, 0, padded.length, 0);
    ftruncateSync(fd, bytes.length);
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/**
 * Changes a file under git's own lock, if it still holds `before`. It is written in place, since a rename would drop the
 * mount that protects it. Returns false when the lock is taken or the file has changed.
 */
export function rewrite(path: string, before: string | undefined, after: string): boolean {
  return pinned(path, (at) => {
    const isLocked = unless(["EEXIST"], () => writeFileSync(`${at}.lock`, "", { flag: "wx" }) ?? true);
    if (!isLocked) return false;
    try {
      if (readText(path) !== before) return false;
      overwrite(at, after);
      return true;
    } finally {
      rmSync(`${at}.lock`, { force: true });
    }
  });
}
