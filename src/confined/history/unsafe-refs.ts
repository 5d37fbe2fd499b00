// Finds the refs whose return would leave a repository broken.
import { join } from "node:path";
import { fromBytes } from "../../base/bytes.ts";
import type { Objects } from "../../history/objects.ts";
import type { TreeChange } from "../../protocol/history.ts";
import { headsOn, lacksAnyOf, stagedIds } from "./git-files.ts";
import type { StayReason } from "./plan.ts";

// Each is searched for in every pack.
const MAX_CHECKED_IDS = 200;

export const gitFolderOf = ({ before, after }: TreeChange): string | undefined => (before ?? after)?.gitFolder;

/** Each path that must stay as it is, with the reason. */
export function unsafeRefs(objects: Objects, changes: readonly TreeChange[]): Map<string, StayReason> {
  const refs = changes.filter((change) => gitFolderOf(change) !== undefined);
  const planned = new Set(refs.map(({ path }) => fromBytes(path)));
  const unsafe = new Map<string, StayReason>();
  for (const change of refs) {
    const { path, before, after } = change;
    const gitFolder = gitFolderOf(change) ?? "";
    const content = after && objects.get(after.hash);
    if (fromBytes(path) === join(gitFolder, "index")) {
      const present = stagedIds(gitFolder, before && objects.get(before.hash));
      const returning = [...stagedIds(gitFolder, content)].filter((id) => !present.has(id));
      if (lacksAnyOf(gitFolder, returning.slice(0, MAX_CHECKED_IDS))) unsafe.set(path, "lost_staged");
    } else if (!after) {
      if (headsOn(gitFolder, fromBytes(path)).some((head) => !planned.has(head))) unsafe.set(path, "checked_out");
    } else if (lacksAnyOf(gitFolder, content?.toString().match(/^[0-9a-f]{40,64}/gm) ?? [])) {
      // A repository's refs then all stay, so that they do not disagree.
      for (const other of refs) if (gitFolderOf(other) === gitFolder) unsafe.set(other.path, "lost_commit");
    }
  }
  return unsafe;
}
