import { dirname, join, relative, sep } from "node:path";
import { MAX_INDEX_BYTES, SHA1_BYTES, SHA256_BYTES, visitIndex } from "../../boundary/policy/git-index.ts";
import { enclosingWorktree, gitFoldersOf } from "../../boundary/policy/git.ts";
import type { DiskSnapshot } from "../../os/disk.ts";

/** Read from the index, since running git would run what the project's settings name. */
export function trackedPaths(disk: DiskSnapshot, top: string): Set<string> {
  const paths = new Set<string>();
  const [gitFolder] = gitFoldersOf(disk, top);
  const index = gitFolder && disk.readWhole(join(gitFolder, "index"), MAX_INDEX_BYTES);
  if (!index) return paths;
  // The index does not say which hash it uses, and the wrong length gives no real names.
  for (const hashBytes of [SHA1_BYTES, SHA256_BYTES])
    visitIndex(index, hashBytes, (entry) => paths.add(entry.name("utf8")));
  return paths;
}

/** Those of these files that their nearest repository tracks. */
export function trackedAmong(disk: DiskSnapshot, files: readonly string[]): string[] {
  const indexes = new Map<string, Set<string>>();
  return files.filter((file) => {
    const top = enclosingWorktree(disk, dirname(file));
    if (top === undefined) return false;
    const tracked = indexes.get(top) ?? trackedPaths(disk, top);
    indexes.set(top, tracked);
    return tracked.has(relative(top, file).replaceAll(sep, "/"));
  });
}
