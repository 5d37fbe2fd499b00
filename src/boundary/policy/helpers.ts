// The ways in which a helper's policy may differ from the commands'.
import { sep } from "node:path";
import type { Disk } from "../../os/disk-view.ts";
import { isWithin, pathKey } from "../../os/paths.ts";
import { gitProgramPaths, isGitFolder } from "./git.ts";
import type { HostFacts } from "./host-facts.ts";
import type { Policy } from "./resolve.ts";
import { writesHost, type PathRule } from "./rules.ts";

export interface HelperRights {
  /** A folder in Paddock's state that this helper alone can write. */
  store?: string;
  /** It takes back changes for the person, also under protected names. */
  restores?: boolean;
  /** It moves something back, which a mount on a repository inside would prevent. */
  moves?: boolean;
  /** Roots and git folders that a step has changed, and that the person's undo must write. */
  opens?: readonly string[];
}

export function policyForHelper(
  policy: Policy,
  { store, restores, moves, opens = [] }: HelperRights,
  { stateFolders }: Pick<HostFacts, "stateFolders">,
  disk: Disk,
): Policy {
  const rules = policy.rules.copy();
  if (store !== undefined) {
    if (!stateFolders.some((folder) => isWithin(store, folder))) throw new Error(`${store} is not in Paddock's state`);
    const backing = { source: store, isOverlay: false };
    rules.set({ path: store, kind: "directory", access: "read_write", reason: "private", backing });
  }
  // An undo may take back what appeared under a protected name. A repository's own data is opened only by need.
  for (const { path, reason } of restores ? policy.rules.sorted() : []) {
    if (reason === "protected" && (moves || !pathKey(path).split(sep).includes(".git"))) rules.delete(path);
  }
  for (const path of opens) {
    const { access, reason } = rules.ruleFor(path);
    if ((access === "deny" && reason !== "host") || reason === "mask") continue;
    if (moves && writesHost(rules.ruleFor(path))) continue;
    rules.set({ ...disk.entry(path), path, access: "read_write", reason: "grant" });
    for (const program of isGitFolder(disk, path) ? gitProgramPaths(disk, path) : []) {
      const rule: PathRule = {
        ...disk.entry(program.path),
        path: program.path,
        access: "read_only",
        reason: "protected",
      };
      if (!rules.at(program.path) && rule.kind !== "symlink") rules.set(rule);
    }
  }
  return { ...policy, rules };
}
