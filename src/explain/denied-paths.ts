// The paths that a history neither reads, shows nor restores.
import { fromBytes } from "../base/bytes.ts";
import { matchesWhole } from "../boundary/policy/globs.ts";
import { denyingEntry } from "../boundary/policy/settings.ts";
import { isWithin } from "../os/paths.ts";
import type { TrackedRoot, TreeChange } from "../protocol/history.ts";

/** The path has one character for each byte. A masked path counts as denied, unless it is known to be a folder. */
export type IsDenied = (path: string, isFolder?: boolean) => boolean;

export function isDeniedChange({ path, before, after }: TreeChange, isDenied: IsDenied): boolean {
  const isFolder = [before, after].every((entry) => !entry || entry.kind === "folder" || entry.isFolder);
  return isDenied(path, isFolder);
}

/** Whether a path is denied in the narrowest of `roots` that holds it. */
export function deniedIn(roots: readonly TrackedRoot[]): IsDenied {
  const narrowestFirst = roots.toSorted((a, b) => b.path.length - a.path.length);
  const hasDenies = roots.some(
    ({ denies }) => denies.filesystem.deny.length + denies.denyGlobs.length > 0 || denies.masks,
  );
  if (!hasDenies) return () => false;
  return (bytes, isFolder = false) => {
    const path = fromBytes(bytes);
    const root = narrowestFirst.find((candidate) => isWithin(path, candidate.path));
    if (!root) return false;
    const isMasked = !isFolder && (root.denies.masks ?? []).some((glob) => matchesWhole(glob, path));
    return isMasked || denyingEntry(root.denies, path) !== undefined;
  };
}
