// Which repository a folder belongs to. Anybody can write a `.git` file, so one counts only if the repository that it
// names points back at the folder.
import { dirname, join, resolve } from "node:path";
import type { Disk } from "../../os/disk-view.ts";
import { parseGitConfig } from "./git-config.ts";
import { gitFoldersOf } from "./git.ts";

function isLinkedWorktree(disk: Disk, top: string, own: string, shared: string): boolean {
  // A folder elsewhere can name any repository as the one that it shares.
  if (dirname(own) !== join(shared, "worktrees")) return false;
  const pointer = disk.read(join(own, "gitdir"))?.replace(/[\r\n]+$/, "");
  return pointer !== undefined && resolve(own, pointer) === join(top, ".git");
}

function isSubmodule(disk: Disk, top: string, own: string): boolean {
  const settings = parseGitConfig(disk.read(join(own, "config")) ?? "");
  const worktree = settings.findLast(({ section, key }) => section === "core" && key === "worktree");
  return worktree !== undefined && resolve(own, worktree.value) === top;
}

/** The git folder that all worktrees of the repository share, given the real path of the top of one of them. */
export function confirmedRepository(disk: Disk, top: string): string | undefined {
  const dotGit = join(top, ".git");
  const { kind } = disk.entry(dotGit);
  const [own, shared] = gitFoldersOf(disk, top);
  if (own === undefined) return undefined;
  if (kind === "directory") return dotGit;
  if (kind !== "file") return undefined;
  if (shared === undefined) return isSubmodule(disk, top, own) ? own : undefined;
  return isLinkedWorktree(disk, top, own, shared) ? shared : undefined;
}
