// Tells the parts that a git folder had when it was granted from those that have appeared in it since.
import { dirname, join, resolve } from "node:path";
import type { Disk } from "../../os/disk-view.ts";
import { isWithin } from "../../os/paths.ts";
import { gitFoldersOf, gitProgramPaths } from "./git.ts";

export class GrantedGitFolders {
  /** The git folders that are writable now. */
  roots: readonly string[] = [];
  /** The git folders that the agent may have made. */
  readonly suspects = new Set<string>();
  readonly #known = new Set<string>();
  /** The identity of each entry in `worktrees/` that is the agent's own. */
  readonly #agentsEntries = new Map<string, string | undefined>();

  isOpen(gitFolder: string): boolean {
    return this.roots.some((root) => isWithin(gitFolder, root));
  }

  isKnown(gitFolder: string): boolean {
    return this.#known.has(gitFolder);
  }

  /** Call while the agent cannot write to it. It covers the folders of its submodules and linked worktrees. */
  vouchFor(disk: Disk, gitFolder: string): void {
    for (const { path } of gitProgramPaths(disk, gitFolder)) this.#known.add(dirname(path));
  }

  suspect(gitFolder: string): void {
    if (!this.#known.has(gitFolder)) this.suspects.add(gitFolder);
    this.#known.add(gitFolder);
  }

  /**
   * Whether a new entry in `worktrees/` can stay writable, so that `git worktree remove` works. It can unless its
   * worktree is one that the agent could not have made. A false claim gains little: what the entry can run is flagged.
   */
  isAgentsEntry(disk: Disk, entry: string, roots: readonly string[]): boolean {
    const { identity } = disk.entry(entry);
    if (this.#agentsEntries.get(entry) === identity) return true;
    // git writes this file last, and reads nothing else of an entry that lacks it.
    if (disk.entry(join(entry, "commondir")).kind === "absent") return true;
    const top = dirname(resolve(entry, disk.read(join(entry, "gitdir"))?.trimEnd() ?? ""));
    const isPersons = gitFoldersOf(disk, top)[0] === entry && !roots.some((root) => isWithin(top, root));
    if (!isPersons) this.#agentsEntries.set(entry, identity);
    return !isPersons;
  }
}
