// A quick look at the names in a project, for advice. No protection rests on it, so it may stop early.
import { join } from "node:path";
import type { Disk } from "../os/disk-view.ts";

/** Folders of other people's code, and of what a build makes. */
const SKIPPED =
  /^(\.git|node_modules|site-packages|vendor|\.?venv|\.tox|\.cache|\.next|\.terraform|target|__pycache__)$/;

export interface ProjectFiles {
  /** All but folders, the shallowest first. No symlink is followed. */
  paths: string[];
  isComplete: boolean;
}

export function projectFiles(tops: readonly string[], maxFolders: number, disk: Disk): ProjectFiles {
  const folders = new Set(tops);
  const paths: string[] = [];
  let isComplete = true;
  for (const folder of folders) {
    for (const { name, kind } of disk.children(folder)) {
      if (kind !== "directory") paths.push(join(folder, name));
      else if (SKIPPED.test(name)) continue;
      else if (folders.size < maxFolders) folders.add(join(folder, name));
      else isComplete = false;
    }
  }
  return { paths, isComplete };
}
