import { closeSync, constants, lstatSync, openSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { unless } from "../../base/errors.ts";
import { digestOf } from "../../base/secrets.ts";
import { MAX_FILE_BYTES, type TreeEntry } from "../../protocol/checkpoints.ts";

/** A path with one character for each byte, as the file system calls take it. */
export const onDisk = (path: string): string | Buffer =>
  /[\x80-\xff]/.test(path) ? Buffer.from(path, "latin1") : path;

export const statOf = (path: string): Stats | undefined =>
  unless(["ENOTDIR", "ELOOP", "ENAMETOOLONG"], () => lstatSync(onDisk(path), { throwIfNoEntry: false }));

function contentOf(path: string, stats: Stats): Buffer | undefined {
  if (stats.isSymbolicLink()) return readlinkSync(onDisk(path), "buffer");
  if (stats.size > MAX_FILE_BYTES) return undefined;
  const fd = openSync(onDisk(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** Undefined for what is neither file, link nor folder. */
export function readEntry(path: string, stats: Stats): { entry: TreeEntry; content?: Buffer } | undefined {
  const mode = stats.mode & 0o7777;
  if (stats.isDirectory()) return { entry: { kind: "folder", mode, size: 0, hash: "" } };
  if (!stats.isFile() && !stats.isSymbolicLink()) return undefined;
  const content = unless(["EACCES", "EPERM", "ENOENT", "ELOOP", "EINVAL", "EISDIR", "EAGAIN", "ENXIO"], () =>
    contentOf(path, stats),
  );
  if (!content)
    return { entry: { kind: "unkept", mode, size: stats.size, hash: digestOf(`${stats.size} ${stats.mtimeMs}`) } };
  return {
    entry: { kind: stats.isFile() ? "file" : "link", mode, size: content.length, hash: digestOf(content) },
    content,
  };
}
