// Looks at what programs outside the sandbox would run, so that the person can be told. It decides nothing.
import { basename, dirname, join } from "node:path";
import { PaddockError } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import { isHarmless, readGitConfig } from "../boundary/policy/git-config.ts";
import { GIT_HOOKS, gitFoldersOf, gitProgramPaths, isGitFolder, sharedGitFolder } from "../boundary/policy/git.ts";
import { writesHost, type RuleSet } from "../boundary/policy/rules.ts";
import { DiskSnapshot } from "../os/disk.ts";

const MAX_STAMPS_A_RULE = 5000;
const MAX_OTHER_HOOKS = 50;
const MAX_NAMED_SETTINGS = 5;

export interface Finding {
  path: string;
  what: string;
}

function settingsThatRun(disk: DiskSnapshot, path: string, home: string): Finding[] {
  try {
    const risky = readGitConfig(disk, [path], home).settings.filter((setting) => !isHarmless(setting));
    const names = [...new Set(risky.map(({ section, key }) => clip(`${section}.${key}`, 60)))];
    if (names.length === 0) return [];
    const more = names.length > MAX_NAMED_SETTINGS ? ` and ${names.length - MAX_NAMED_SETTINGS} more` : "";
    const what = `sets ${names.slice(0, MAX_NAMED_SETTINGS).join(", ")}${more}, with which git may run a program`;
    return [{ path, what }];
  } catch (error) {
    if (!(error instanceof PaddockError)) throw error;
    return [{ path, what: "cannot be read, so it may make git run a program" }];
  }
}

function hooksIn(disk: DiskSnapshot, folder: string): Finding[] {
  const hooks = GIT_HOOKS.map((name) => join(folder, name));
  // The hooks of a server run when the person pushes to a local repository.
  const others = disk
    .list(folder)
    .filter((name) => !/\.(sample|disabled)$/.test(name))
    .slice(0, MAX_OTHER_HOOKS);
  return [...new Set([...hooks, ...others.map((name) => join(folder, name))])]
    .filter((path) => disk.entry(disk.realPath(path)).kind !== "absent")
    .map((path) => ({ path, what: "is a hook that git runs" }));
}

/** The hooks of a worktree or a bare repository, and its settings that are not known to be harmless. */
export function programsIn(disk: DiskSnapshot, top: string, home: string, rules: RuleSet): Finding[] {
  const gitFolders = new Set([...gitFoldersOf(disk, top).slice(0, 1), ...(isGitFolder(disk, top) ? [top] : [])]);
  for (const folder of gitFolders) {
    const shared = sharedGitFolder(disk, folder);
    // A new worktree of a granted repository has the person's own hooks.
    if (rules.at(shared)?.reason !== "grant") gitFolders.add(shared);
  }
  return [...gitFolders]
    .flatMap((folder) => gitProgramPaths(disk, folder))
    .flatMap(({ path }) => {
      if (basename(path) === "hooks") return hooksIn(disk, path);
      return basename(path) === "commondir" ? [] : settingsThatRun(disk, path, home);
    });
}

/** The state of all under the read-only paths that lie inside writable roots. Of a repository: what runs programs. */
export function protectedStamps(rules: RuleSet): Map<string, string> {
  const disk = new DiskSnapshot();
  const stamps = new Map<string, string>();
  const inRoots = rules
    .sorted()
    .filter((rule) => rule.access === "read_only" && writesHost(rules.ruleFor(dirname(rule.path))));
  for (const rule of inRoots) {
    const isRepository = basename(rule.path) === ".git" && rule.kind === "directory";
    const pending = isRepository ? gitProgramPaths(disk, rule.path).map(({ path }) => path) : [rule.path];
    for (const path of pending) {
      const stats = disk.stats(path);
      // Past the bound, a folder's own stamp at least shows that a name in it has come or gone.
      if (stats?.isDirectory() && pending.length < MAX_STAMPS_A_RULE) {
        for (const name of disk.list(path)) if (name !== "node_modules") pending.push(join(path, name));
      } else if (stats) {
        stamps.set(path, `${stats.ino} ${stats.ctimeMs} ${stats.size}`);
      }
    }
  }
  return stamps;
}
