// The sandbox's private copy of a folder of hooks, or of a submodule's `.git` file. Nothing is copied back.
import { existsSync, mkdirSync, readlinkSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { MIB } from "../../../base/limits.ts";
import { DiskSnapshot, readSmallFile } from "../../../os/disk.ts";
import { removeTree } from "../../../os/scratch.ts";
import { hookEntries } from "../../policy/git-views.ts";
import type { RuleSet } from "../../policy/rules.ts";

const MAX_HOOK_BYTES = 16 * MIB;
const MAX_COMPARED_HOOKS = 200;

/** Makes the copy unless it is there. No sandbox sees it until it is whole. */
export function ensureHooksCopy(folder: string, copy: string, rules: RuleSet): void {
  if (existsSync(copy)) return;
  const disk = new DiskSnapshot();
  const draft = `${copy}.draft`;
  removeTree(draft);
  mkdirSync(dirname(copy), { recursive: true });
  for (const path of hookEntries(folder, rules, disk) ?? [folder]) {
    const target = draft + path.slice(folder.length);
    const stats = disk.stats(path);
    const content = stats?.isFile() ? readSmallFile(path, MAX_HOOK_BYTES) : undefined;
    if (stats?.isDirectory() || (path === folder && !content)) mkdirSync(target);
    else if (stats?.isSymbolicLink()) symlinkSync(readlinkSync(path), target);
    else if (content) writeFileSync(target, content, { mode: stats?.mode });
  }
  renameSync(draft, copy);
}

/** The names of the hooks that the copy alone has, or has with other content. */
export function privateHooks(folder: string, copy: string): string[] {
  const disk = new DiskSnapshot();
  return disk
    .children(copy)
    .filter(({ name, kind }) => kind === "file" && !name.endsWith(".sample"))
    .slice(0, MAX_COMPARED_HOOKS)
    .map(({ name }) => name)
    .filter((name) => disk.read(`${copy}/${name}`) !== disk.read(`${folder}/${name}`));
}
