// Where a repository keeps its parts, and which of them can make git run a program.
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { ancestorsOf, isWithin, pathKey } from "../../os/paths.ts";
import type { Disk, EntryKind } from "../../os/disk-view.ts";

const MAX_MODULE_DEPTH = 16;

/**
 * A folder that holds a repository's data. Each test is enough by itself, so renaming HEAD or `objects` does not make
 * a repository into an ordinary folder.
 */
export function isGitFolder(disk: Disk, path: string): boolean {
  const kindOf = (name: string): EntryKind => disk.entry(join(path, name)).kind;
  if (pathKey(basename(path)) === ".git") return disk.entry(path).kind === "directory" && !disk.isPlaceholder(path);
  if (/^\s*repositoryformatversion\s*=/im.test(disk.read(join(path, "config")) ?? "")) return true;
  if (kindOf("HEAD") === "absent") return false;
  return kindOf("commondir") === "file" || (kindOf("refs") === "directory" && kindOf("objects") !== "absent");
}

/** Whether a root is a git folder, or a part of one. The workspace is a project, whatever it holds. */
export function isInGitFolder(disk: Disk, root: string, workspace: string): boolean {
  return [root, ...ancestorsOf(root)].some((folder) => !isWithin(workspace, folder) && isGitFolder(disk, folder));
}

/** The path in a file that only points elsewhere. git reads it up to a NUL, if there is one. */
function pointerIn(disk: Disk, file: string, prefix: string): string | undefined {
  const [text = ""] = (disk.read(file) ?? "").split("\0");
  const target = text.startsWith(prefix) ? text.slice(prefix.length).replace(/[\r\n]+$/, "") : "";
  if (target === "") return undefined;
  return isAbsolute(target) ? target : dirname(file) + sep + target;
}

/** The name that a worktree's `.git` file gives for its git folder. */
export function gitFileTarget(disk: Disk, worktree: string): string | undefined {
  return pointerIn(disk, disk.realPath(join(worktree, ".git")), "gitdir: ");
}

/** The folder that holds a linked worktree's objects and branches. For any other, itself. */
export function sharedGitFolder(disk: Disk, own: string): string {
  const common = disk.realPath(pointerIn(disk, join(own, "commondir"), "") ?? own);
  return isGitFolder(disk, common) ? common : own;
}

/** The folders that hold a worktree's repository: its own first, then the one that it shares with other worktrees. */
export function gitFoldersOf(disk: Disk, worktree: string): string[] {
  const own = disk.realPath(gitFileTarget(disk, worktree) ?? join(worktree, ".git"));
  return isGitFolder(disk, own) ? [...new Set([own, sharedGitFolder(disk, own)])] : [];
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

function subfolders(disk: Disk, folder: string): string[] {
  if (disk.entry(folder).kind !== "directory") return [];
  return disk.children(folder).flatMap(({ name, kind }) => (kind === "directory" ? [join(folder, name)] : []));
}

/** A submodule's name may hold slashes, so its git folder lies at any depth. */
function moduleFolders(disk: Disk, folder: string, depth: number): string[] {
  if (depth === 0) return [];
  return subfolders(disk, folder).flatMap((path) =>
    isGitFolder(disk, path) ? [path] : moduleFolders(disk, path, depth - 1),
  );
}

function redirectionsIn(gitFolder: string): GitProgramPath[] {
  return [
    { path: join(gitFolder, "commondir"), content: "./\n" },
    { path: join(gitFolder, "config.worktree"), content: "" },
  ];
}

/** All in a git folder that can make git run a program, with its linked worktrees' and submodules' share. */
export function gitProgramPaths(disk: Disk, gitFolder: string, depth: number = MAX_MODULE_DEPTH): GitProgramPath[] {
  // A linked worktree takes the rest from the folder that its `commondir` names.
  if (sharedGitFolder(disk, gitFolder) !== gitFolder) return redirectionsIn(gitFolder);
  const modules = moduleFolders(disk, join(gitFolder, "modules"), depth);
  return [
    ...redirectionsIn(gitFolder),
    { path: join(gitFolder, "hooks") },
    { path: join(gitFolder, "config"), content: "" },
    ...subfolders(disk, join(gitFolder, "worktrees")).flatMap(redirectionsIn),
    ...modules.flatMap((folder) => gitProgramPaths(disk, folder, depth - 1)),
  ];
}

/** The hooks that git runs in a worktree, from githooks(5). */
// prettier-ignore
export const GIT_HOOKS = [
  "applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg",
  "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "reference-transaction",
  "pre-auto-gc", "post-rewrite", "sendemail-validate", "fsmonitor-watchman", "post-index-change",
];
