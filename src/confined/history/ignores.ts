// Which paths checkpoints leave out. The rules are read once, in the first walk, so that an agent which edits
// .gitignore can neither hide a file from undo nor expose an ignored one to it.
import { basename, dirname, join, relative, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { enclosingWorktree, gitFoldersOf } from "../../boundary/policy/git.ts";
import { ancestorsOf } from "../../os/paths.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { fromBytes } from "../../base/bytes.ts";

// A new project has no .gitignore yet when these first fill up.
const ALWAYS = /^(\.git|node_modules|__pycache__|\.venv|\.paddock-[0-9a-f]{12}\.tmp)$/;

export class Ignores {
  readonly #rules = new Map<string, Ignore>();
  readonly #chains = new Map<string, [string, Ignore][]>();
  readonly #exclude: ReadonlySet<string>;

  /** Paths have one character for each byte. */
  constructor(root: string, exclude: readonly string[]) {
    this.#exclude = new Set(exclude);
    const disk = new DiskSnapshot();
    const worktree = enclosingWorktree(disk, fromBytes(root));
    if (!worktree) return;
    const local = disk.read(join(gitFoldersOf(disk, worktree).at(-1) ?? "", "info/exclude"));
    if (local) this.#rules.set(worktree, ignore({ ignorecase: false }).add(local));
    for (const folder of ancestorsOf(fromBytes(root)).filter((above) => above.length >= worktree.length))
      this.#learn(folder);
    // A root that its repository ignores is still the person's project.
    if (this.#isIgnored(fromBytes(root), true)) this.#rules.clear();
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

  #isIgnored(path: string, isFolder: boolean): boolean {
    for (const [folder, rules] of this.#chainOf(dirname(path))) {
      const name = relative(folder, path).replaceAll(sep, "/") + (isFolder ? "/" : "");
      const verdict = ignore.isPathValid(name) ? rules.test(name) : undefined;
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
    }
    return false;
  }

  has(path: string, isFolder: boolean): boolean {
    return ALWAYS.test(basename(path)) || this.#exclude.has(path) || this.#isIgnored(fromBytes(path), isFolder);
  }
}
