// The two ways in which a helper's policy may differ from the commands'.
import { sep } from "node:path";
import { isWithin, pathKey } from "../../os/paths.ts";
import type { HostFacts, Policy } from "./resolve.ts";

export function policyForHelper(
  policy: Policy,
  { store, restores }: { store?: string; restores?: boolean },
  { stateFolders }: Pick<HostFacts, "stateFolders">,
): Policy {
  const rules = policy.rules.copy();
  if (store !== undefined) {
    if (!stateFolders.some((folder) => isWithin(store, folder))) throw new Error(`${store} is not in Paddock's state`);
    const backing = { source: store, isOverlay: false };
    rules.set({ path: store, kind: "directory", access: "read_write", reason: "private", backing });
  }
  // An undo may take back what appeared under a protected name. It never writes a repository's own data.
  for (const { path, reason } of restores ? policy.rules.sorted() : []) {
    if (reason === "protected" && !pathKey(path).split(sep).includes(".git")) rules.delete(path);
  }
  return { ...policy, rules };
}
