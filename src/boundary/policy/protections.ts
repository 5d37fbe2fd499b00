// What stays read-only inside writable roots.
//
// Invariants:
// - Nothing is ever forgotten. The disk is the agent's to change, so it can add a protection but never end one.
// - What a root is, a project or a git folder, is decided once, before the agent can write to it.
// - A repository that the agent makes is its own, and stays writable. The session flags what it could run.
import { basename, dirname, join } from "node:path";
import { MIB } from "../../base/limits.ts";
import { ancestorsOf, isWithin } from "../../os/paths.ts";
import { lookUpFailed, type Disk } from "../../os/disk-view.ts";
import { readGitConfig, settingPath, type GitConfig } from "./git-config.ts";
import { submodulesIn } from "./git-index.ts";
import { GIT_HOOKS, gitFileTarget, gitFoldersOf, gitProgramPaths, isGitFolder, isInGitFolder } from "./git.ts";
import { hasProtectedName, type Profile } from "./profiles.ts";
import type { HostFacts } from "./resolve.ts";
import type { PathRule } from "./rules.ts";

export interface Protection {
  /** A name, which may pass through symlinks. It need not exist. */
  path: string;
  placeholder?: PathRule["placeholder"];
}

/** When something was found: before the agent could write there, or later, with or without a process of its running. */
export type Arrival = "at_start" | "by_person" | "maybe_by_agent";

// Each takes a mount, and so does every folder on the way. Past this, what the agent makes is flagged and not locked.
const MAX_MOUNTS_FOR_NEW_NAMES = 500;
const MAX_INDEX_BYTES = 256 * MIB;

export class Protections {
  readonly #profile: Profile;
  readonly #host: Pick<HostFacts, "workspace" | "home" | "gitConfigs">;
  readonly #held = new Map<string, Protection>();
  /** The roots that have held nothing so far, and so have no placeholders yet. */
  readonly #emptyRoots = new Set<string>();
  readonly #worktrees = new Set<string>();
  readonly #submodules = new Set<string>();
  /** The submodules of an index that the agent could not write. They are never its own, whoever checks them out. */
  readonly #personsSubmodules = new Set<string>();
  /** The version of each index whose submodules are known already. */
  readonly #indexes = new Map<string, string>();
  readonly #gitFolders = new Set<string>();
  /** The worktrees and bare repositories that are the agent's own, each with its identity. */
  readonly #agentRepositories = new Map<string, string | undefined>();
  #mountsForNewNames = 0;
  /** The repositories that appeared in a root after it became writable, whoever made them. */
  readonly newRepositories = new Set<string>();

  constructor(profile: Profile, host: Pick<HostFacts, "workspace" | "home" | "gitConfigs">) {
    this.#profile = profile;
    this.#host = host;
  }

  #hold(path: string, placeholder?: Protection["placeholder"]): void {
    if (!this.#held.get(path)?.placeholder) this.#held.set(path, { path, placeholder });
  }

  #holdProgramPaths(disk: Disk, gitFolder: string, withPlaceholders: boolean): void {
    for (const { path, content } of gitProgramPaths(disk, gitFolder)) {
      this.#hold(path, withPlaceholders ? { content } : undefined);
    }
  }

  #isAgents(path: string): boolean {
    return this.#agentRepositories.has(path) && !this.#personsSubmodules.has(path);
  }

  /** Call before a folder becomes writable. */
  addRoot(disk: Disk, root: string): void {
    const folders = [root, ...ancestorsOf(root)].filter((folder) => !this.#isAgents(folder));
    const gitFolders = folders.filter((folder) => isGitFolder(disk, folder));
    for (const folder of gitFolders) this.#holdProgramPaths(disk, folder, true);
    for (const folder of folders) if (gitFoldersOf(disk, folder).length > 0) this.#worktrees.add(folder);

    // Placeholders would only litter a granted git folder, or a granted `.claude`.
    const { workspace } = this.#host;
    if (isInGitFolder(disk, root, workspace) || (root !== workspace && hasProtectedName(this.#profile, root))) return;
    for (const name of this.#profile.protectedNames) this.#hold(join(root, name));
    this.#emptyRoots.add(root);
  }

  /** Takes note of a worktree, or of a bare repository. */
  addRepository(disk: Disk, top: string, kind: "worktree" | "bare", arrival: Arrival): void {
    const wasProtected = this.#worktrees.has(top) || this.#held.has(join(top, "hooks"));
    if (arrival !== "at_start" && !this.#worktrees.has(top)) this.newRepositories.add(top);
    const { identity } = disk.entry(kind === "worktree" ? join(top, ".git") : top);
    if (arrival === "maybe_by_agent" && !wasProtected) this.#agentRepositories.set(top, identity);
    // The person may have put a repository of their own in the place of the agent's.
    if (this.#agentRepositories.get(top) !== identity) this.#agentRepositories.delete(top);
    if (this.#isAgents(top)) return;
    if (kind === "worktree") this.#worktrees.add(top);
    // It may be a test's fixture, where placeholders would show as new files.
    else this.#holdProgramPaths(disk, top, false);
  }

  /** Takes note of a protected name, or of a folder that may hide one. Returns whether it is news. */
  addName(root: string, path: string, arrival: Arrival): boolean {
    if (this.#held.has(path)) return false;
    if (arrival === "maybe_by_agent") {
      const way = ancestorsOf(path).filter((folder) => folder !== root && isWithin(folder, root));
      // The agent must be able to check out and delete what it has cloned.
      if (way.some((folder) => this.#isAgents(folder))) return true;
      if (this.#mountsForNewNames + way.length >= MAX_MOUNTS_FOR_NEW_NAMES) return true;
      this.#mountsForNewNames += way.length + 1;
    }
    this.#hold(path);
    return true;
  }

  #readSubmodules(disk: Disk, worktree: string, gitFolder: string, hashBytes: number, isGranted: boolean): void {
    const version = disk.version(join(gitFolder, "index"));
    if (version === undefined || version === this.#indexes.get(gitFolder)) return;
    // A split index keeps most of its entries in a second file.
    for (const name of disk.list(gitFolder).filter((file) => /^(index|sharedindex\.\w+)$/.test(file))) {
      const file = join(gitFolder, name);
      const paths = submodulesIn(disk.readWhole(file, MAX_INDEX_BYTES) ?? Buffer.alloc(0), hashBytes);
      if (!paths) throw lookUpFailed(file, "its format is newer than this Paddock");
      for (const path of paths) {
        this.#submodules.add(join(worktree, path));
        if (!isGranted) this.#personsSubmodules.add(join(worktree, path));
      }
    }
    this.#indexes.set(gitFolder, version);
  }

  #holdHooksAndIncludes(disk: Disk, worktree: string, { files, settings }: GitConfig): void {
    for (const file of files) this.#hold(file, this.#host.gitConfigs.includes(file) ? undefined : { content: "" });
    for (const { section, key, value } of settings) {
      const isHooksPath = section === "core" && key === "hookspath";
      const hooks = isHooksPath ? settingPath(value, { cwd: worktree, home: this.#host.home }) : undefined;
      if (hooks === undefined) continue;
      // Husky's generated hooks in `_` only call the scripts in the folder above.
      const folder = basename(hooks) === "_" ? dirname(hooks) : hooks;
      // A hooks path of `.` would freeze the whole project, so there the hooks are named one by one.
      if (disk.realPath(folder) === worktree) for (const name of GIT_HOOKS) this.#hold(join(worktree, name));
      else this.#hold(folder, {});
    }
  }

  #readRepository(disk: Disk, worktree: string, roots: readonly string[]): void {
    this.#hold(join(worktree, ".git"));
    const pointedTo = gitFileTarget(disk, worktree);
    if (pointedTo) this.#hold(pointedTo, {});
    const gitFolders = gitFoldersOf(disk, worktree);
    const [own, shared = own] = gitFolders;
    if (own === undefined || shared === undefined) return;
    for (const folder of gitFolders) {
      this.#hold(folder);
      this.#gitFolders.add(folder);
      if (roots.some((root) => isWithin(root, folder))) this.#holdProgramPaths(disk, folder, true);
    }

    const names = [...this.#host.gitConfigs, join(shared, "config"), join(own, "config.worktree")];
    const config = readGitConfig(disk, names, this.#host.home);
    const usesSha256 = config.settings.some(({ key, value }) => key === "objectformat" && value === "sha256");
    const isGranted = roots.some((root) => gitFolders.includes(root));
    this.#readSubmodules(disk, worktree, own, usesSha256 ? 32 : 20, isGranted);
    if (!this.#profile.protectsGitHooksPath) return;
    this.#hold(join(shared, "hooks"));
    this.#holdHooksAndIncludes(disk, worktree, config);
  }

  /** A hook or a settings file is often a link to a file in the project. */
  #holdLinkedFiles(disk: Disk): void {
    for (const { path } of Array.from(this.#held.values())) {
      const folder = disk.realPath(path);
      if (disk.entry(folder).kind !== "directory" || this.#gitFolders.has(folder)) continue;
      for (const { name, kind } of disk.children(folder)) {
        const isTrusted = GIT_HOOKS.includes(name) || /\.(json|toml)$/.test(name);
        if (kind === "symlink" && isTrusted) this.#hold(join(folder, name));
      }
    }
  }

  /** Adds what the disk says now, and returns all. `roots` are the folders that are writable. */
  update(disk: Disk, roots: readonly string[]): Protection[] {
    for (const root of this.#emptyRoots) {
      if (this.#profile.sparesEmptyRoots && disk.isEmpty(root)) continue;
      for (const name of this.#profile.placeholderNames) this.#hold(join(root, name), {});
      this.#emptyRoots.delete(root);
    }

    const isCheckedOut = (folder: string): boolean => disk.entry(join(folder, ".git")).kind !== "absent";
    // A set's loop also visits what is added meanwhile, so this reaches the submodules of submodules.
    for (const worktree of this.#worktrees) {
      this.#readRepository(disk, worktree, roots);
      for (const folder of this.#submodules) {
        if (!this.#isAgents(folder) && isCheckedOut(folder)) this.#worktrees.add(folder);
      }
    }
    this.#holdLinkedFiles(disk);

    // git fails on an empty `.git`, so a submodule that is not checked out is protected whole.
    const vacant = [...this.#submodules].filter((folder) => !this.#isAgents(folder) && !isCheckedOut(folder));
    const isAgentsGit = (path: string): boolean => basename(path) === ".git" && this.#isAgents(dirname(path));
    // The git folders of linked worktrees and submodules lie in the shared one, and are granted with it.
    const granted = roots.filter((root) => this.#gitFolders.has(root));
    const isGranted = (path: string): boolean =>
      this.#gitFolders.has(path) && granted.some((root) => isWithin(path, root));
    return [
      ...[...this.#held.values()].filter(({ path }) => !isAgentsGit(path) && !isGranted(disk.realPath(path))),
      ...vacant.map((path) => ({ path, placeholder: {} })),
    ];
  }

  /** The configuration files of the person's repositories, which may hold tokens. */
  gitConfigs(): string[] {
    return [...this.#gitFolders].map((folder) => join(folder, "config"));
  }
}
