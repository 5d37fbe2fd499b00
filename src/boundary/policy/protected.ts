// What stays read-only inside writable roots. Nothing here can widen access: a protected name may be the agent's own
// symlink to a secret.
import { basename, join } from "node:path";
import type { Disk } from "./disk.ts";
import { gitFoldersOf, gitProgramPaths, isGitFolder } from "./git.ts";
import { isWithin } from "../../os/paths.ts";
import type { Profile } from "./profiles.ts";
import { type PathRule, type RuleSet, writesHost } from "./rules.ts";

interface Protection {
  path: string;
  placeholder?: PathRule["placeholder"];
}

function protectionsInFolder(disk: Disk, root: string, profile: Profile): Protection[] {
  const spared = profile.sparesEmptyRoots && disk.isEmpty(root);
  const names = profile.protectedNames.map((name) => ({
    path: join(root, name),
    placeholder: !spared && profile.placeholderNames.includes(name) ? {} : undefined,
  }));
  const gitFolders = gitFoldersOf(disk, root);
  const trusted = profile.protectsGitHooksPath && gitFolders[0] ? disk.gitTrustedPaths(gitFolders[0], root) : [];
  // A hooks path of `.` would freeze the whole root.
  const others = [...gitFolders, ...trusted].filter((path) => !isWithin(root, disk.realPath(path)));
  return [...names, ...others.map((path) => ({ path }))];
}

function protectionsIn(disk: Disk, root: string, profile: Profile): Protection[] {
  if (isGitFolder(disk, root)) {
    return gitProgramPaths(disk, root).map(({ path, content }) => ({ path, placeholder: { content } }));
  }
  // A granted protected folder is no project: placeholders would only litter it.
  return profile.protectedNames.includes(basename(root)) ? [] : protectionsInFolder(disk, root, profile);
}

/** Adds the protected paths of every writable root. Returns the names that they were found by. */
export function protectRoots(rules: RuleSet, disk: Disk, profile: Profile): string[] {
  const roots = rules.sorted().filter((rule) => writesHost(rule) && rule.kind === "directory");
  const names: string[] = [];
  for (const root of roots) {
    for (const { path: name, placeholder } of protectionsIn(disk, root.path, profile)) {
      const path = disk.realPath(name);
      // A rule at this very path is the person's own choice.
      if (rules.at(path) && path === name) continue;
      names.push(name);
      const above = rules.ruleFor(path);
      if (rules.at(path) || !writesHost(above)) continue;
      // A linked worktree's folder lies in the shared one, and is granted with it.
      if (isGitFolder(disk, path) && isGitFolder(disk, above.path)) continue;
      rules.set({ path, access: "read_only", reason: "protected", ...disk.entry(path), placeholder });
    }
  }
  return names;
}
