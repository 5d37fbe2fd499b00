import { PaddockError } from "../base/errors.ts";

export type EntryKind = "absent" | "directory" | "file" | "socket" | "device" | "symlink";

export interface Entry {
  kind: EntryKind;
  /** Changes when the entry is replaced. */
  identity?: string;
}

export interface Child {
  name: string;
  kind: EntryKind;
}

export interface Link {
  path: string;
  target: string;
}

export interface FileContent {
  bytes: Buffer;
  isExecutable: boolean;
}

export interface HostMount {
  id: string;
  device: string;
  /** The folder of the file system that is mounted. */
  root: string;
  path: string;
}

/** What the policy needs to know of a file system, at one moment. */
export interface Disk {
  /** What is at a real path, itself unfollowed. */
  entry(path: string): Entry;
  /** Follows every symlink, dangling ones too. The rest of a path that does not exist is kept. */
  realPath(path: string): string;
  /** The symlinks that `realPath` passes through. */
  linksOn(path: string): Link[];
  /** The text of a small regular file. */
  read(path: string): string | undefined;
  /** A small regular file at a real path, and never one that a symlink swapped in meanwhile leads to. Linux only. */
  readExactly(path: string, maxBytes: number): FileContent | undefined;
  list(folder: string): string[];
  /** Like `list`, with the kind of each entry at no extra cost. */
  children(folder: string): Child[];
  /** Whether a folder holds nothing but placeholders. */
  isEmpty(folder: string): boolean;
  /** Whether a path holds what Paddock puts in the place of an absent one. That is never anything that could run. */
  isPlaceholder(path: string): boolean;
  /** A file's bytes, for a decision. Undefined when there is no file; one that cannot be read whole is an error. */
  readWhole(path: string, maxBytes: number): Buffer | undefined;
  /** Changes when a file's content, or a folder's list of names, may have. */
  version(path: string): string | undefined;
  /** The folder of this user's that cannot be searched, and so keeps `path` from being looked up. */
  lockedFolderAbove(path: string): string | undefined;
  /** Later ones lie on top. Only Linux tells. */
  mounts(): HostMount[];
}

export function lookUpFailed(path: string, cause: string): PaddockError {
  return new PaddockError(
    "sandbox_setup_failed",
    `Paddock must read ${path} to know what to protect, and cannot: ${cause}.`,
    "Nothing runs until the person has mended or removed it.",
  );
}
