// A granted repository lets the agent make a submodule's git folder, which the person's `git status` enters unasked.
// Before it is protected like the others, all in it that could run a program is switched off. Nothing is deleted.
import { renameSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { DiskSnapshot } from "../../../os/disk.ts";
import { keyOf } from "../../policy/git-config-edit.ts";
import { parseGitConfig, scanGitConfig, type GitSetting } from "../../policy/git-config.ts";
import { isSafeSetting, type Surroundings } from "../../policy/git-copy-back.ts";
import { gitFoldersOf } from "../../policy/git.ts";
import { pinned, readText, rewrite } from "./files.ts";

const MAX_HOOKS = 200;
// Git LFS installs these by itself, and a push without them would leave the large files behind.
const LFS_HOOK =
  /^#!\/bin\/sh\ncommand -v git-lfs >\/dev\/null 2>&1 \|\| \{ (echo|printf) >&2( "([^"$`\\\n]|\\n)*")+; exit 2; \}\ngit lfs [a-z-]+ "\$@"\n?$/;

export interface Disarmed {
  path: string;
  what: string;
}

function setAside(path: string, what: string): Disarmed {
  const suffix = `.${Date.now()}.disabled`;
  pinned(path, (at) => renameSync(at, at + suffix));
  return { path: path + suffix, what: `${what}, and was renamed so that git does not use it` };
}

function disarmConfig(path: string, surroundings: Surroundings): Disarmed[] {
  const { disk } = surroundings;
  const gitFolder = dirname(path);
  const text = readText(path);
  if (text === undefined) return [setAside(path, "could not be checked")];
  function isSafe(setting: GitSetting): boolean {
    if (keyOf(setting) !== "core.worktree") return isSafeSetting(setting, gitFolder, surroundings);
    // git writes this before the worktree points back. One that is another's would be overwritten by a checkout.
    const top = resolve(gitFolder, setting.value);
    return gitFoldersOf(disk, top)[0] === gitFolder || disk.isEmpty(top);
  }
  const risky = scanGitConfig(text).filter(({ setting }) => setting && !isSafe(setting));
  if (risky.length === 0) return [];

  let commented = "";
  let at = 0;
  for (const { start, end } of risky) {
    commented += `${text.slice(at, start)}# ${text.slice(start, end).replaceAll("\n", "\n# ")}`;
    at = end;
  }
  commented += text.slice(at);
  const keys = new Set(risky.flatMap(({ setting }) => (setting ? [keyOf(setting)] : [])));
  const what = `set ${[...keys].slice(0, 5).join(", ")}, with which git may run a program`;
  const isDone = parseGitConfig(commented).every(isSafe) && rewrite(path, text, commented);
  return [isDone ? { path, what: `${what}. That is now a comment` } : setAside(path, what)];
}

function disarmHooks(folder: string): Disarmed[] {
  const disk = new DiskSnapshot();
  const { kind } = disk.entry(folder);
  if (kind === "absent") return [];
  const names = disk.list(folder).filter((name) => !/\.(sample|disabled)$/.test(name));
  // A folder that cannot be listed may still hold hooks.
  const isListed = kind === "directory" && (disk.list(folder).length > 0 || disk.isEmpty(folder));
  if (!isListed || names.length > MAX_HOOKS) return [setAside(folder, "could not be checked")];
  return names
    .map((name) => join(folder, name))
    .filter((path) => !LFS_HOOK.test(readText(path) ?? ""))
    .map((path) => setAside(path, "is a hook that appeared in a new git folder"));
}

export function disarm(gitFolder: string, surroundings: Surroundings): Disarmed[] {
  return [
    ...disarmConfig(join(gitFolder, "config"), surroundings),
    ...disarmConfig(join(gitFolder, "config.worktree"), surroundings),
    ...disarmHooks(join(gitFolder, "hooks")),
  ];
}
