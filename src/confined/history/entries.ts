import { closeSync, constants, lstatSync, openSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { unless } from "../../base/errors.ts";
import { digestOf } from "../../base/secrets.ts";
import { MAX_FILE_BYTES, type TreeEntry } from "../../protocol/checkpoints.ts";

type IsDenied = (path: string) => boolean;

/** A path with one character for each byte, as the file system calls take it. */
export const onDisk = (path: string): string | Buffer =>
  /[\x80-\xff]/.test(path) ? Buffer.from(path, "latin1") : path;

export const statOf = (path: string): Stats | undefined =>
  unless(["ENOTDIR", "ELOOP", "ENAMETOOLONG"], () => lstatSync(onDisk(path), { throwIfNoEntry: false }));

/** A running job can swap a folder on the way for a link, which could lead to a denied file under a harmless name. */
function isOpenAt(fd: number, path: string, isDenied: IsDenied): boolean {
  if (process.platform !== "linux") return true;
  const folder = dirname(readlinkSync(`/proc/self/fd/${fd}`, "latin1"));
  if (folder === dirname(path)) return true;
  // On a disk that ignores case, the kernel keeps the spelling that was used first.
  return folder.toLowerCase() === dirname(path).toLowerCase() && !isDenied(join(folder, basename(path)));
}

function contentOf(path: string, stats: Stats, isDenied: IsDenied): Buffer | undefined {
  if (stats.isSymbolicLink()) return readlinkSync(onDisk(path), "buffer");
  if (stats.size > MAX_FILE_BYTES) return undefined;
  const fd = openSync(onDisk(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    return isOpenAt(fd, path, isDenied) ? readFileSync(fd) : undefined;
  } finally {
    closeSync(fd);
  }
}

/** Undefined for what is neither file, link nor folder. */
export function readEntry(
  path: string,
  stats: Stats,
  isDenied: IsDenied = () => false,
): { entry: TreeEntry; content?: Buffer } | undefined {
  const mode = stats.mode & 0o7777;
  if (stats.isDirectory()) return { entry: { kind: "folder", mode, size: 0, hash: "" } };
  if (!stats.isFile() && !stats.isSymbolicLink()) return undefined;
  const content = unless(["EACCES", "EPERM", "ENOENT", "ELOOP", "EINVAL", "EISDIR", "EAGAIN", "ENXIO"], () =>
    contentOf(path, stats, isDenied),
  );
  if (!content)
    return { entry: { kind: "unkept", mode, size: stats.size, hash: digestOf(`${stats.size} ${stats.mtimeMs}`) } };
  return {
    entry: { kind: stats.isFile() ? "file" : "link", mode, size: content.length, hash: digestOf(content) },
    content,
  };
}
