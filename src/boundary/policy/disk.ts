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

/** What the policy needs to know of a file system, at one moment. A placeholder counts as absent. */
export interface Disk {
  /** What is at a real path, itself unfollowed. */
  entry(path: string): Entry;
  /** Follows every symlink, dangling ones too. The rest of a path that does not exist is kept. */
  realPath(path: string): string;
  /** The symlinks that `realPath` passes through. */
  linksOn(path: string): Link[];
  /** The text of a small regular file. */
  read(path: string): string | undefined;
  list(folder: string): string[];
  /** Like `list`, with the kind of each entry at no extra cost. Placeholders are included. */
  children(folder: string): Child[];
  /** Whether a folder holds nothing but placeholders. */
  isEmpty(folder: string): boolean;
  /** What a repository's configuration makes git run or read: `core.hooksPath` and included files. */
  gitTrustedPaths(gitFolder: string, worktree: string): string[];
}
