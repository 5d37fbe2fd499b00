// Which folders may hold a project's configuration. An agent can plant a `.git` in any subfolder, so the nearest one
// ends only the search for what widens access. The search for denies goes on to the outermost.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { unless } from "../../base/errors.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { ancestorsOf } from "../../os/paths.ts";

export const PROJECT_FILE = ".agents/paddock/config.yaml";

/** Each list has the nearest folder first. */
export interface ProjectFolders {
  /** From the launch folder up to the top of its repository. Outside a repository, the launch folder alone. */
  own: string[];
  /** From there up to the top of the outermost repository. */
  enclosing: string[];
  /** Outside a repository, the folders above the launch folder. Their files are not read. */
  unread: string[];
}

/** A dangling link counts, so that it is reported and not skipped. */
export function exists(path: string): boolean {
  return unless(["ENOENT", "ENOTDIR"], () => lstatSync(path, { throwIfNoEntry: false })) !== undefined;
}

export function projectFolders(cwd: string): ProjectFolders {
  const disk = new DiskSnapshot();
  const folders = [cwd, ...ancestorsOf(cwd)];
  const isTop = (folder: string): boolean => disk.entry(join(folder, ".git")).kind !== "absent";
  const nearest = folders.findIndex(isTop);
  if (nearest === -1) return { own: [cwd], enclosing: [], unread: folders.slice(1) };
  const outermost = folders.findLastIndex(isTop);
  return { own: folders.slice(0, nearest + 1), enclosing: folders.slice(nearest + 1, outermost + 1), unread: [] };
}

export function holdsProjectFile(folder: string): boolean {
  return exists(join(folder, PROJECT_FILE));
}
