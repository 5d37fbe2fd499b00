// The paths that a history neither reads, shows nor restores.
import { fromBytes } from "../base/bytes.ts";
import { denyingEntry } from "../boundary/policy/settings.ts";
import { isWithin } from "../os/paths.ts";
import type { TrackedRoot } from "../protocol/history.ts";

/** The path has one character for each byte. */
export type IsDenied = (path: string) => boolean;

/** Whether a path is denied in the narrowest of `roots` that holds it. */
export function deniedIn(roots: readonly TrackedRoot[]): IsDenied {
  const narrowestFirst = roots.toSorted((a, b) => b.path.length - a.path.length);
  const hasDenies = roots.some(({ denies }) => denies.filesystem.deny.length + denies.denyGlobs.length > 0);
  if (!hasDenies) return () => false;
  return (bytes) => {
    const path = fromBytes(bytes);
    const root = narrowestFirst.find((candidate) => isWithin(path, candidate.path));
    return root !== undefined && denyingEntry(root.denies, path) !== undefined;
  };
}
