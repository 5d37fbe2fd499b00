// What stays read-only inside writable roots.
//
// Invariants:
// - Nothing is ever forgotten. The disk is the agent's to change, so it can add a protection but never end one.
// - What a root is, a project or a git folder, is decided once, before the agent can write to it.
// - A repository that the agent makes is its own, and stays writable. The session flags what it could run.
// - A submodule of a protected repository is never the agent's own, since the person's git enters it unasked.
import { basename, dirname, join } from "node:path";
import { unless } from "../../base/errors.ts";
import { lookUpFailed, type Disk } from "../../os/disk-view.ts";
import { ancestorsOf, isWithin } from "../../os/paths.ts";
import { readGitConfig, settingPath, type GitConfig } from "./git-config.ts";
import { MAX_INDEX_BYTES, SHA1_BYTES, SHA256_BYTES, submodulesIn } from "./git-index.ts";
import { GIT_HOOKS, gitFileTarget, gitFoldersOf, gitProgramPaths, isGitFolder, isInGitFolder } from "./git.ts";
import type { GitPlaces } from "./git-views.ts";
import type { HostFacts } from "./host-facts.ts";
import { GrantedGitFolders } from "./granted-git-folders.ts";
import { hookManagerFiles } from "./hook-managers.ts";
import { hasProtectedName, type Profile } from "./profiles.ts";
import type { PathRule } from "./rules.ts";

export interface Protection {
  /** A name, which may pass through symlinks. It need not exist. */
  path: string;
  placeholder?: PathRule["placeholder"];
  /** A grant has opened it. */
  isLifted?: boolean;
}

/** When something was found: before the agent could write there, or later, with or without a process of its running. */
export type Arrival = "at_start" | "by_person" | "maybe_by_agent";

// Each takes a mount, and so does every folder on the way. Past this, what the agent makes is flagged and not locked.
const MAX_MOUNTS_FOR_NEW_NAMES = 500;
// Each is looked into before every command. Past this, a new one is flagged unseen.
const MAX_NEW_REPOSITORIES = 200;
const BUILD_FOLDERS = ["build", "dist", "out", "target", "tmp"];

const hasGit = (disk: Disk, folder: string): boolean => disk.entry(join(folder, ".git")).kind !== "absent";

export class Protections {
  readonly #profile: Profile;
  readonly #host: Pick<HostFacts, "workspace" | "home" | "gitConfigs">;
  readonly #held = new Map<string, Protection>();
  /** The roots that have held nothing so far, and so have no placeholders yet. */
  readonly #emptyRoots = new Set<string>();
  readonly #worktrees = new Set<string>();
  /** The worktrees that the agent cannot have made. */
  readonly #personsWorktrees = new Set<string>();
  /** Each with the git folder whose index names it. */
  readonly #submodules = new Map<string, string>();
  readonly #granted = new GrantedGitFolders();
  /** The folders that git takes hooks from and a hook manager writes, each with its repository's shared git folder. */
  readonly #hookFolders = new Map<string, string>();
  /** The version of each index whose submodules are known already. */
  readonly #indexes = new Map<string, string>();
  readonly #gitFolders = new Set<string>();
  /** The `.git` entries and bare repositories that are the agent's own, each with its identity. */
  readonly #agentsOwn = new Map<string, string | undefined>();
  /** Where the agent's own repositories have submodules. git looks into those, even in `node_modules`. */
  readonly #agentSubmodules = new Set<string>();
  /** Of each `.git` and bare repository. They tell one that is seen again from a new one in its place. */
  readonly #identities = new Map<string, string | undefined>();
  #mountsForNewNames = 0;
  /** The repositories that appeared in a root after it became writable, whoever made them. */
  readonly newRepositories = new Set<string>();
  repositoriesAdded = 0;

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

  /** Holds what has appeared in a granted git folder, but for the entries of the agent's own linked worktrees. */
  #followGranted(disk: Disk, gitFolder: string, roots: readonly string[]): void {
    for (const { path, content } of gitProgramPaths(disk, gitFolder)) {
      const folder = dirname(path);
      const isEntry = basename(dirname(folder)) === "worktrees" && !this.#granted.isKnown(folder);
      if (isEntry) this.#noteNew(folder);
      if (isEntry && !this.#gitFolders.has(folder) && this.#granted.isAgentsEntry(disk, folder, roots)) continue;
      this.#granted.suspect(folder);
      this.#hold(path, { content });
    }
  }

  #isAgentsWorktree(folder: string): boolean {
    return this.#agentsOwn.has(join(folder, ".git")) && !this.#submodules.has(folder);
  }

  /** Call before a folder becomes writable. */
  addRoot(disk: Disk, root: string): void {
    const folders = [root, ...ancestorsOf(root)].filter((folder) => !this.#isAgentsWorktree(folder));
    const gitFolders = folders.filter((folder) => isGitFolder(disk, folder));
    for (const folder of gitFolders.filter((other) => !this.#granted.isOpen(other))) {
      this.#granted.vouchFor(disk, folder);
      this.#holdProgramPaths(disk, folder, true);
    }
    for (const folder of folders.filter((other) => gitFoldersOf(disk, other).length > 0)) {
      if (!this.#worktrees.has(folder)) this.#personsWorktrees.add(folder);
      this.#worktrees.add(folder);
    }

    // Placeholders would only litter a granted git folder, or a granted `.claude`.
    const { workspace } = this.#host;
    if (isInGitFolder(disk, root, workspace) || (root !== workspace && hasProtectedName(this.#profile, root))) return;
    for (const name of this.#profile.protectedNames) this.#hold(join(root, name));
    this.#emptyRoots.add(root);
  }

  #noteNew(top: string): boolean {
    if (this.newRepositories.has(top)) return true;
    if (this.newRepositories.size >= MAX_NEW_REPOSITORIES) return false;
    this.newRepositories.add(top);
    this.repositoriesAdded++;
    return true;
  }

  /** Takes note of a worktree, or of a bare repository. Returns false for a new one that nobody will look into. */
  addRepository(disk: Disk, top: string, kind: "worktree" | "bare", arrival: Arrival): boolean {
    const path = kind === "worktree" ? join(top, ".git") : top;
    const { identity } = disk.entry(path);
    const wasReplaced = this.#identities.has(path) && this.#identities.get(path) !== identity;
    this.#identities.set(path, identity);
    const isProtected = kind === "worktree" ? this.#worktrees.has(top) : this.#held.has(join(top, "hooks"));
    if (isProtected) return !wasReplaced || this.#noteNew(top);
    if (arrival === "maybe_by_agent") this.#agentsOwn.set(path, identity);
    // The person may have put a repository of their own in the place of the agent's.
    if (this.#agentsOwn.get(path) !== identity) this.#agentsOwn.delete(path);
    if (kind === "worktree" && !this.#isAgentsWorktree(top)) this.#worktrees.add(top);
    if (!this.#agentsOwn.has(path)) this.#personsWorktrees.add(top);
    // A bare one may be a test's fixture, where placeholders would show as new files.
    if (kind === "bare" && !this.#agentsOwn.has(top)) {
      this.#granted.vouchFor(disk, top);
      this.#holdProgramPaths(disk, top, false);
    }
    return arrival === "at_start" || this.#noteNew(top);
  }

  /** Forgets the agent's repositories that are gone, and finds the submodules of the others. */
  #followAgentsOwn(disk: Disk): void {
    for (const top of this.newRepositories) {
      const [gitFolder] = this.#worktrees.has(top) ? [] : gitFoldersOf(disk, top);
      // The hash's length is not known here, and an index that cannot be read must not stop the session.
      const read = (): string[] => this.#newSubmodules(disk, top, gitFolder ?? "", [SHA1_BYTES, SHA256_BYTES]);
      const found = gitFolder === undefined ? [] : (unless(["sandbox_setup_failed"], read) ?? []);
      for (const folder of found.slice(0, MAX_NEW_REPOSITORIES)) this.#agentSubmodules.add(folder);
      if (disk.entry(top).kind === "absent") this.newRepositories.delete(top);
    }
    // An index can name any folder, so this never makes one the agent's own.
    for (const folder of this.#agentSubmodules) if (hasGit(disk, folder)) this.#noteNew(folder);
  }

  /** Takes note of a protected name, or of a folder that may hide one. Returns whether it is news. */
  addName(root: string, path: string, arrival: Arrival): boolean {
    if (this.#held.has(path)) return false;
    if (arrival === "maybe_by_agent") {
      const way = ancestorsOf(path).filter((folder) => folder !== root && isWithin(folder, root));
      // The agent must be able to check out and delete what it has cloned, and to clean what it has built.
      if (way.some((folder) => this.#isAgentsWorktree(folder) || BUILD_FOLDERS.includes(basename(folder)))) return true;
      if (this.#mountsForNewNames + way.length >= MAX_MOUNTS_FOR_NEW_NAMES) return true;
      this.#mountsForNewNames += way.length + 1;
    }
    this.#hold(path);
    return true;
  }

  /** The submodules in a worktree's index, unless this version of it has been read before. */
  #newSubmodules(disk: Disk, worktree: string, gitFolder: string, hashLengths: readonly number[]): string[] {
    const version = disk.version(join(gitFolder, "index"));
    const key = `${worktree}\0${gitFolder}`;
    if (version === undefined || version === this.#indexes.get(key)) return [];
    // A split index keeps most of its entries in a second file.
    const names = disk.list(gitFolder).filter((file) => /^(index|sharedindex\.\w+)$/.test(file));
    const found = names.flatMap((name) => {
      const index = disk.readWhole(join(gitFolder, name), MAX_INDEX_BYTES) ?? Buffer.alloc(0);
      return hashLengths.flatMap((hashBytes) => {
        const paths = submodulesIn(index, hashBytes);
        if (!paths) throw lookUpFailed(join(gitFolder, name), "its format is newer than this Paddock");
        return paths.filter((path) => !path.includes("\0")).map((path) => join(worktree, path));
      });
    });
    this.#indexes.set(key, version);
    return found;
  }

  #holdHooksAndIncludes(disk: Disk, worktree: string, shared: string, { files, settings }: GitConfig): void {
    for (const file of files) this.#hold(file, this.#host.gitConfigs.includes(file) ? undefined : { content: "" });
    for (const { section, key, value } of settings) {
      const isHooksPath = section === "core" && key === "hookspath";
      const hooks = isHooksPath ? settingPath(value, { cwd: worktree, home: this.#host.home }) : undefined;
      if (hooks === undefined) continue;
      // Husky's generated hooks in `_` only call the scripts in the folder above.
      const folder = basename(hooks) === "_" ? dirname(hooks) : hooks;
      if (folder !== hooks) this.#hookFolders.set(disk.realPath(hooks), shared);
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
    const mayHaveNews = this.#gitFolders.has(own) || this.newRepositories.has(worktree);
    const superproject = this.#personsWorktrees.has(worktree) ? undefined : this.#submodules.get(worktree);
    const mayBeAgents = superproject !== undefined && this.#granted.isOpen(superproject);
    for (const folder of gitFolders) {
      if (mayBeAgents && !this.#gitFolders.has(folder)) this.#granted.suspect(folder);
      this.#hold(folder);
      this.#gitFolders.add(folder);
      if (roots.some((root) => isWithin(root, folder))) this.#followGranted(disk, folder, roots);
    }
    this.#hookFolders.set(join(shared, "hooks"), shared);

    const names = [...this.#host.gitConfigs, join(shared, "config"), join(own, "config.worktree")];
    const config = readGitConfig(disk, names, this.#host.home);
    const usesSha256 = config.settings.some(({ key, value }) => key === "objectformat" && value === "sha256");
    const submodules = this.#newSubmodules(disk, worktree, own, [usesSha256 ? SHA256_BYTES : SHA1_BYTES]);
    for (const folder of submodules) {
      // No scan has seen it if it lies in `node_modules`, and `git status` now runs git in it.
      if (mayHaveNews && !this.#submodules.has(folder) && !this.#worktrees.has(folder)) this.#noteNew(folder);
      this.#submodules.set(folder, own);
    }
    if (!this.#profile.protectsGitHooksPath) return;
    this.#hold(join(shared, "hooks"));
    this.#holdHooksAndIncludes(disk, worktree, shared, config);
    for (const name of hookManagerFiles(disk, join(shared, "hooks"))) this.#hold(join(worktree, name));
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
      // `git stash -u` and `git clean -d` fail on an untracked folder that they cannot remove.
      const isInWorktree = [root, ...ancestorsOf(root)].some((folder) => this.#worktrees.has(folder));
      for (const name of this.#profile.placeholderNames) {
        this.#hold(join(root, name), isInWorktree && name !== ".git" ? { isIgnored: true } : {});
      }
      this.#emptyRoots.delete(root);
    }

    this.#followAgentsOwn(disk);
    this.#granted.roots = roots.filter((root) => this.#gitFolders.has(root));
    // A set's loop also visits what is added meanwhile, so this reaches the submodules of submodules.
    for (const worktree of this.#worktrees) {
      this.#readRepository(disk, worktree, roots);
      for (const folder of this.#submodules.keys()) {
        if (this.#worktrees.has(folder) || !hasGit(disk, folder)) continue;
        // The agent has made it, or may have, since no scan looks into `node_modules`.
        this.#worktrees.add(folder);
        if (roots.some((root) => isWithin(folder, root))) this.#noteNew(folder);
      }
    }
    this.#holdLinkedFiles(disk);

    // The git folders of linked worktrees and submodules lie in the shared one, and are granted with it.
    this.#granted.roots = roots.filter((root) => this.#gitFolders.has(root));
    const isGranted = (path: string): boolean => this.#gitFolders.has(path) && this.#granted.isOpen(path);
    // git fails on an empty `.git`, so a submodule that is not checked out is protected whole, until it can be checked out.
    const vacant = [...this.#submodules].filter(([folder]) => !hasGit(disk, folder));
    return [
      ...[...this.#held.values()].filter(
        ({ path }) =>
          !(basename(path) === ".git" && this.#isAgentsWorktree(dirname(path))) && !isGranted(disk.realPath(path)),
      ),
      ...vacant.map(([path, superproject]) => ({ path, placeholder: {}, isLifted: isGranted(superproject) })),
    ];
  }

  /** The git folders that the agent may have made, and that the person's git enters. */
  get unvetted(): string[] {
    return [...this.#granted.suspects];
  }

  /** The configuration files of the person's repositories, which may hold tokens. */
  gitConfigs(): string[] {
    return [...this.#gitFolders].map((folder) => join(folder, "config"));
  }

  gitPlaces(): GitPlaces {
    const granted = [...this.#gitFolders].filter((folder) => this.#granted.isOpen(folder));
    const hookFolders = [...this.#hookFolders].filter(([, shared]) => this.#granted.roots.includes(shared));
    return {
      configs: [...this.gitConfigs(), ...granted.map((folder) => join(folder, "config.worktree"))],
      hookFolders: hookFolders.map(([folder]) => folder),
      submodules: [...this.#submodules.keys()],
    };
  }
}
