// git often reports a blocked write with no cause, or goes on with its work half done.
import { basename, dirname } from "node:path";
import { clip, shellQuote } from "../../base/text.ts";
import { enclosingWorktree, gitFoldersOf, isGitFolder, sharedGitFolder } from "../../boundary/policy/git.ts";
import type { PathRule } from "../../boundary/policy/rules.ts";
import { ancestorsOf, isWithin } from "../../os/paths.ts";
import { type Explanation, folderOf, realPathOf, type Scene } from "../scene.ts";

const MAX_NAMES = 10;
const NO_FOLDER = /unable to create directory for (.{1,1000})/g;
const PUSH_REFUSED =
  /unable to create temporary object directory[^]{0,2000}?failed to push some refs to '(?:file:\/\/)?(.{1,1000})'/g;
const WRITE_FAILED =
  /could not write index|unable to write (new.)?index|Cannot save the current|insufficient permission for adding|error trying to create local storage|lfs\/tmp/i;
/** It fails without a word when it cannot lock the index. */
const STASH = /\bgit\b[^;&|\n]{0,200} stash\b(?! +(list|show))/;
const LEFT_BEHIND =
  /unable to (?:unlink(?: old)? '(.{1,1000})'|create (?:file|symlink) (.{1,1000}?):)|cannot create directory at '(.{1,1000})'/g;
const IN_THE_WAY = /(?<=would be overwritten by \w+:\n(?:\t.{1,1000}\n){0,20})\t(.{1,1000})/g;
const UNREADABLE =
  /error: (.{1,1000}?): (?:unsupported file type|can only add regular files)|cannot hash (.{1,1000})|unable to (?:index file|unlink old) '(.{1,1000})'/g;
const NOT_REMOVED =
  /(?:could not remove(?: submodule work tree)?|failed to delete|failed to move|renaming) '([^'\n]{1,1000})'/gi;

function namesIn(output: string, pattern: RegExp): string[] {
  const names = Array.from(output.matchAll(pattern), (match) => match.slice(1).find(Boolean) ?? "");
  return [...new Set(names)].slice(0, MAX_NAMES);
}

/** The git folder that holds a path, or else that of the worktree around it. */
function repositoryOf(name: string, scene: Scene): string | undefined {
  const { disk } = scene;
  const path = realPathOf(name, scene);
  if (path === undefined) return undefined;
  const holder = [path, ...ancestorsOf(path)].find((folder) => isGitFolder(disk, folder));
  if (holder) return sharedGitFolder(disk, holder);
  const worktree = enclosingWorktree(disk, path);
  return worktree && gitFoldersOf(disk, worktree).at(-1);
}

export function blockedRepositories(output: string, hasFailed: boolean, scene: Scene): Explanation {
  const isUnnamed = WRITE_FAILED.test(output) || (hasFailed && output.trim() === "" && STASH.test(scene.script));
  const names = [
    ...namesIn(output, NO_FOLDER),
    ...namesIn(output, PUSH_REFUSED),
    ...(isUnnamed ? [folderOf(scene)] : []),
  ];
  const blocked = names
    .flatMap((name) => repositoryOf(name, scene) ?? [])
    .filter((folder) => scene.rules.ruleFor(folder).access !== "read_write" && scene.hostAllows("write", folder));
  return {
    denied: blocked.map((target) => {
      const request = { reason: `The sandbox blocked writing ${target}`, write: [target] };
      return { kind: "write", target, request: scene.isGrantable(target) ? request : undefined };
    }),
  };
}

/** A checkout, merge or rebase that could not change a protected file goes on without it. */
export function halfDoneHint(output: string, scene: Scene): Explanation {
  const isProtected = (name: string): boolean =>
    scene.rules.ruleFor(realPathOf(name, scene) ?? "/").reason === "protected";
  const left = namesIn(output, LEFT_BEHIND).filter(isProtected);
  if (left.length === 0) return { denied: [] };
  const paths = clip(left.map(shellQuote).join(" "), 600);
  const isGrantable = left.every((name) => scene.isGrantable(realPathOf(name, scene) ?? "/"));
  const wayOn = isGrantable
    ? "Make the request in denied. Then `git restore -- PATH` brings each one that git tracks up to date, and `rm PATH` removes each that it no longer does. If git stopped, run it again."
    : "No grant opens Paddock's own configuration, so it stays as it was. Leave it out of commits, and `git add` it before you go back.";
  return { denied: [], hint: `git's work is only half done: it could not change the protected ${paths}. ${wayOn}` };
}

/** git stops at a file of the worktree that it can neither read nor replace. */
export function stuckHint(output: string, scene: Scene): Explanation {
  const ruleOf = (name: string): PathRule => scene.rules.ruleFor(realPathOf(name, scene) ?? "/");
  const [denied] = namesIn(output, UNREADABLE).filter((name) => ruleOf(name).access === "deny");
  if (denied !== undefined) {
    const name = shellQuote(denied);
    const hint = `The sandbox hides ${name}, so git cannot read it. End the command with \`-- . ${shellQuote(`:!${denied}`)}\`. If git tracks it, \`git update-index --skip-worktree ${name}\` ends this for every command. If not, add it to .git/info/exclude.`;
    return { denied: [], hint };
  }
  const [kept] = namesIn(output, IN_THE_WAY).filter((name) => ruleOf(name).reason === "protected");
  if (kept !== undefined) {
    const hint = `An earlier checkout could not change the protected ${shellQuote(kept)}. If it is as it should be where you are going, \`git add\` it and try again.`;
    return { denied: [], hint };
  }
  const isGlobal = /\blfs +install\b/.test(scene.script) && /could not lock config file/.test(output);
  return { denied: [], hint: isGlobal ? "The person's own git settings stay as they are. Add --local." : undefined };
}

/** Removing or moving a submodule, a worktree or any folder fails at the first protected path in it. */
export function pinnedHint(output: string, scene: Scene): Explanation {
  const pinned = scene.rules.sorted().filter(({ reason, kind }) => reason === "protected" && kind !== "absent");
  for (const name of scene.usesMounts ? namesIn(output, NOT_REMOVED) : []) {
    const folder = realPathOf(name, scene);
    const inside = folder && pinned.find(({ path }) => isWithin(path, folder));
    if (!inside) continue;
    const hint = `${name} cannot be moved or removed in the sandbox, since ${inside.path} is protected. git may have done part of its work, so see \`git status\`. without_sandbox can ask to run this one command.`;
    return { denied: [], hint };
  }
  return { denied: [] };
}

/** For a write to what makes git run programs. Such a grant is as good as no sandbox, so it is never suggested. */
export function gitProgramHint(
  rule: PathRule,
  isRemoval: boolean,
  { rules, disk, usesMounts }: Scene,
): string | undefined {
  if (rule.reason !== "protected" && rule.privateCopy === undefined) return undefined;
  const isOpen = (folder: string): boolean => rules.ruleFor(folder).access === "read_write";
  const isPointer =
    basename(rule.path) === ".git" && (isRemoval || gitFoldersOf(disk, dirname(rule.path)).some(isOpen));
  if (!isPointer && (isGitFolder(disk, rule.path) || !isGitFolder(disk, dirname(rule.path)))) return undefined;
  if (rule.privateCopy && usesMounts && !isPointer)
    return `${rule.path} cannot be replaced or removed. \`git config\` changes settings, and hooks can be written in their folder.`;
  return `${rule.path} stays as it is, since the person's git runs or trusts it. \`git -c\` gives one command a setting, and without_sandbox can ask to run one command.`;
}
