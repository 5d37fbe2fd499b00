import { join, resolve } from "node:path";
import type { Disk } from "./disk.ts";
import { ancestorsOf } from "../../os/paths.ts";

export function isGitFolder(disk: Disk, path: string): boolean {
  const has = (name: string): boolean => disk.entry(join(path, name)).kind !== "absent";
  return has("HEAD") && (has("objects") || has("commondir"));
}

/** The folders that hold a worktree's repository: its own first, then the one it shares with other worktrees. */
export function gitFoldersOf(disk: Disk, worktree: string): string[] {
  const dotGit = disk.realPath(join(worktree, ".git"));
  const pointer = /^gitdir: (.+)/.exec(disk.read(dotGit) ?? "")?.[1];
  const own = pointer ? disk.realPath(resolve(worktree, pointer.trim())) : dotGit;
  if (!isGitFolder(disk, own)) return [];
  return [...new Set([own, sharedGitFolder(disk, own)])];
}

/** The folder that holds a linked worktree's objects and branches. For any other, itself. */
export function sharedGitFolder(disk: Disk, own: string): string {
  const common = disk.realPath(resolve(own, disk.read(join(own, "commondir"))?.trim() ?? "."));
  return isGitFolder(disk, common) ? common : own;
}

/** The top of the worktree that git would find from `folder`. */
export function enclosingWorktree(disk: Disk, folder: string): string | undefined {
  return [folder, ...ancestorsOf(folder)].find((candidate) => gitFoldersOf(disk, candidate).length > 0);
}

export interface GitProgramPath {
  path: string;
  /** A placeholder's content, chosen so that git behaves as if the file were absent. None: a folder. */
  content?: string;
}

function nestedGitFolders(disk: Disk, folder: string, depth: number): string[] {
  if (depth === 0 || disk.entry(folder).kind !== "directory") return [];
  if (isGitFolder(disk, folder)) return [folder];
  // A submodule's name may hold slashes.
  return disk.list(folder).flatMap((name) => nestedGitFolders(disk, join(folder, name), depth - 1));
}

/** All in a git folder that can make git run a program. */
export function gitProgramPaths(disk: Disk, gitFolder: string): GitProgramPath[] {
  const isLinkedWorktree = disk.entry(join(gitFolder, "objects")).kind === "absent";
  const own = [
    { path: join(gitFolder, "commondir"), content: "./\n" },
    { path: join(gitFolder, "config.worktree"), content: "" },
    // A linked worktree takes these from the folder that its `commondir` names.
    ...(isLinkedWorktree ? [] : [{ path: join(gitFolder, "hooks") }, { path: join(gitFolder, "config"), content: "" }]),
  ];
  const nested = ["modules", "worktrees"].flatMap((name) => nestedGitFolders(disk, join(gitFolder, name), 8));
  return [...own, ...nested.flatMap((folder) => gitProgramPaths(disk, folder))];
}
