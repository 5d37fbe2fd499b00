// Which paths git ignores. The rules are read once, in a session's first walk, so that an agent which edits .gitignore
// cannot hide its files from review.
import { dirname, join, relative, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { fromBytes } from "../../base/bytes.ts";
import { enclosingWorktree, gitFoldersOf } from "../../boundary/policy/git.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { ancestorsOf } from "../../os/paths.ts";
import { committedPaths } from "./git-files.ts";

export class Ignores {
  readonly #rules = new Map<string, Ignore>();
  readonly #chains = new Map<string, [string, Ignore][]>();
  readonly #worktree: string | undefined;
  #committed: Set<string> | undefined;

  /** Paths have one character for each byte. */
  constructor(root: string) {
    const disk = new DiskSnapshot();
    const worktree = enclosingWorktree(disk, fromBytes(root));
    this.#worktree = worktree;
    if (!worktree) return;
    const local = disk.read(join(gitFoldersOf(disk, worktree).at(-1) ?? "", "info/exclude"));
    if (local) this.#rules.set(worktree, ignore({ ignorecase: false }).add(local));
    for (const folder of ancestorsOf(fromBytes(root)).filter((above) => above.length >= worktree.length))
      this.#learn(folder);
    // A root that its repository ignores is still the person's project.
    if (this.#matches(fromBytes(root), true)) this.#rules.clear();
    this.#chains.clear();
  }

  #learn(folder: string): void {
    const text = new DiskSnapshot().read(join(folder, ".gitignore"));
    if (text) this.#rules.set(folder, (this.#rules.get(folder) ?? ignore({ ignorecase: false })).add(text));
  }

  learn(folder: string): void {
    this.#learn(fromBytes(folder));
  }

  /** The rules that count in a folder, the nearest first. */
  #chainOf(folder: string): [string, Ignore][] {
    const known = this.#chains.get(folder);
    if (known) return known;
    const own = this.#rules.get(folder);
    const above = dirname(folder) === folder ? [] : this.#chainOf(dirname(folder));
    const chain: [string, Ignore][] = own ? [[folder, own], ...above] : above;
    this.#chains.set(folder, chain);
    return chain;
  }

  #matches(path: string, isFolder: boolean): boolean {
    for (const [folder, rules] of this.#chainOf(dirname(path))) {
      const name = relative(folder, path).replaceAll(sep, "/") + (isFolder ? "/" : "");
      const verdict = ignore.isPathValid(name) ? rules.test(name) : undefined;
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
    }
    return false;
  }

  matches(path: string, isFolder: boolean): boolean {
    return this.#matches(fromBytes(path), isFolder);
  }

  /** Whether git tracks the file, or one in the folder. No rule makes git ignore that. */
  isCommitted(path: string): boolean {
    this.#committed ??= this.#worktree === undefined ? new Set() : committedPaths(this.#worktree);
    return this.#committed.has(path);
  }
}
