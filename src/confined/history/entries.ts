// Reads one entry of a tree from the disk.
import {
  closeSync,
  constants,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  type Stats,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { isAscii } from "../../base/bytes.ts";
import { errnoOf, unless } from "../../base/errors.ts";
import { digestOf } from "../../base/secrets.ts";
import type { IsDenied } from "../../explain/denied-paths.ts";
import type { TreeEntry, UnkeptReason } from "../../protocol/history.ts";

const UNREADABLE = ["EACCES", "EPERM", "ENOENT", "ENOTDIR", "ELOOP", "EINVAL", "EISDIR", "EAGAIN", "ENXIO"];

/** A path with one character for each byte, as the file system calls take it. */
export const onDisk = (path: string): string | Buffer => (isAscii(path) ? path : Buffer.from(path, "latin1"));

/** `closed` when a folder on the way cannot be searched, or Seatbelt hides the path. */
export function statOf(path: string): Stats | "absent" | "closed" {
  try {
    return lstatSync(onDisk(path), { throwIfNoEntry: false }) ?? "absent";
  } catch (error) {
    const errno = errnoOf(error) ?? "";
    if (errno === "EACCES" || errno === "EPERM") return "closed";
    if (["ENOTDIR", "ELOOP", "ENAMETOOLONG"].includes(errno)) return "absent";
    throw error;
  }
}

export const modeOf = (stats: Stats): number => stats.mode & 0o7777;

/** It has no device number, which can change with a restart. File systems reuse inode numbers at once. */
export const lastingIdentity = (stats: Stats): string => `${stats.ino}:${stats.birthtimeMs}`;

export const folderEntry = (mode: number): TreeEntry => ({ kind: "folder", mode, size: 0, hash: "" });

export function unkeptEntry(stats: Stats, why: UnkeptReason): TreeEntry {
  const entry = { kind: "unkept", mode: modeOf(stats), why, identity: lastingIdentity(stats) } as const;
  if (stats.isDirectory()) return { ...entry, size: 0, hash: "", isFolder: true };
  return { ...entry, size: stats.size, hash: digestOf(`${stats.size} ${stats.mtimeMs}`) };
}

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
  const fd = openSync(onDisk(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    return isOpenAt(fd, path, isDenied) ? readFileSync(fd) : undefined;
  } finally {
    closeSync(fd);
  }
}

/** Of a file or a link. Undefined when it cannot be read. */
export function readEntry(
  path: string,
  stats: Stats,
  isDenied: IsDenied,
): { entry: TreeEntry; content: Buffer } | undefined {
  const content = unless(UNREADABLE, () => contentOf(path, stats, isDenied));
  if (!content) return undefined;
  const kind = stats.isFile() ? "file" : "link";
  return { entry: { kind, mode: modeOf(stats), size: content.length, hash: digestOf(content) }, content };
}

/** Undefined when the folder cannot be listed. */
export function listNames(folder: string): string[] | undefined {
  return unless(["EACCES", "EPERM", "ENOENT", "ENOTDIR", "ELOOP"], () => readdirSync(onDisk(folder), "latin1"));
}

/** Begins the name under which an undo holds what it is moving back. */
export const PARKING_PREFIX = ".paddock-moved-";
