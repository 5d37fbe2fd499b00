// What commands see in place of a repository's protected files, so that git works and the real files stay as they are.
import { basename, dirname, join, resolve } from "node:path";
import { digestOf } from "../../base/secrets.ts";
import type { Disk } from "../../os/disk-view.ts";
import { gitFileTarget } from "./git.ts";
import { showsHost, writesHost, type RuleSet } from "./rules.ts";

const MAX_HOOK_ENTRIES = 200;

/** Where private copies are kept. Commands can reach the first folder, since a link must lead there. */
export interface CopyFolders {
  settings: string;
  hooks: string;
}

export interface GitPlaces {
  /** The protected configuration files. */
  configs: readonly string[];
  /** The protected folders that a hook manager writes to, in repositories that are granted. */
  hookFolders: readonly string[];
  /** The worktrees of submodules. */
  submodules: readonly string[];
}

/** What a copy of a folder of hooks holds, parents first. Undefined when that is too much. */
export function hookEntries(folder: string, rules: RuleSet, disk: Disk): string[] | undefined {
  const entries = [folder];
  for (const path of entries) {
    if (disk.entry(path).kind !== "directory") continue;
    const children = disk.list(path).map((name) => join(path, name));
    // What has a rule of its own may be denied.
    entries.push(...children.filter((child) => !rules.at(child)).slice(0, MAX_HOOK_ENTRIES));
    if (entries.length > MAX_HOOK_ENTRIES) return undefined;
  }
  return entries;
}

/** Returns whether any configuration file has a copy. */
export function addPrivateCopies(rules: RuleSet, places: GitPlaces, folders: CopyFolders, disk: Disk): boolean {
  const nameFor = (text: string): string => digestOf(text).slice(0, 16);
  for (const path of places.hookFolders) {
    const entries = hookEntries(path, rules, disk);
    const rule = rules.ruleFor(path);
    if (!entries || rule.reason !== "protected" || disk.entry(path).kind !== "directory") continue;
    // The person's change to a hook gives a new copy, so nothing is ever written into one that the agent has had.
    const state = entries.map((entry) => (disk.isPlaceholder(entry) ? entry : `${entry} ${disk.version(entry)}`));
    const own = rules.at(path) ?? { ...rule, ...disk.entry(path), path };
    rules.set({ ...own, privateCopy: join(folders.hooks, nameFor(state.join("\0"))) });
  }

  // git writes a submodule's `.git` file anew, with the same text, at each checkout that enters the submodule.
  for (const folder of places.submodules) {
    const rule = rules.at(join(folder, ".git"));
    const target = rule?.kind === "file" && rule.reason === "protected" ? gitFileTarget(disk, folder) : undefined;
    if (!rule || !target || !writesHost(rules.ruleFor(disk.realPath(target)))) continue;
    rules.set({ ...rule, privateCopy: join(folders.hooks, nameFor(`${rule.path} ${disk.version(rule.path)}`)) });
  }

  const copied = places.configs.flatMap((path) => {
    const rule = rules.at(path);
    const isProtected = rule?.access === "read_only" && (rule.reason === "protected" || rule.reason === "secret");
    const isFile = rule?.kind === "file" || rule?.kind === "absent";
    return isProtected && isFile && writesHost(rules.ruleFor(dirname(path))) ? [rule] : [];
  });
  for (const rule of copied) rules.set({ ...rule, privateCopy: join(folders.settings, nameFor(rule.path)) });
  return copied.length > 0;
}

/**
 * Git LFS stores each file that it looks at, even for `git status`. Where nothing can be committed, it is given a
 * temporary store.
 */
export function addLfsStores(rules: RuleSet, { configs }: GitPlaces, store: string, disk: Disk): void {
  for (const path of configs.filter((config) => basename(config) === "config")) {
    const rule = rules.ruleFor(path);
    const lfs = join(dirname(path), "lfs");
    if (disk.entry(lfs).kind !== "directory" || rules.ruleFor(lfs).access !== "read_only") continue;
    const text = rule.access === "read_only" ? (rule.redacted ?? disk.read(path)) : undefined;
    if (text === undefined) continue;
    const redacted = `${text}\n# Paddock adds this while the repository is read-only.\n[lfs]\n\tstorage = ${JSON.stringify(store)}\n`;
    rules.set({ ...disk.entry(path), path, access: "read_only", reason: rule.reason, redacted });
  }
}

/** git would take a worktree that the sandbox cannot see for gone, and `git gc` would prune it. A lock prevents that. */
export function lockHiddenWorktrees(rules: RuleSet, { configs }: GitPlaces, disk: Disk): void {
  const folders = configs.filter((config) => basename(config) === "config").map((config) => dirname(config));
  for (const folder of folders.map((gitFolder) => join(gitFolder, "worktrees"))) {
    if (!writesHost(rules.ruleFor(folder)) || disk.entry(folder).kind !== "directory") continue;
    for (const entry of disk.list(folder).map((name) => join(folder, name))) {
      const pointer = resolve(entry, disk.read(join(entry, "gitdir"))?.trimEnd().replaceAll("\0", "") ?? "");
      const path = join(entry, "locked");
      if (showsHost(rules.ruleFor(pointer)) || disk.entry(pointer).kind !== "file") continue;
      if (disk.entry(path).kind !== "absent" && !disk.isPlaceholder(path)) continue;
      rules.set({ path, kind: "absent", access: "read_only", reason: "protected", placeholder: { content: "" } });
    }
  }
}
