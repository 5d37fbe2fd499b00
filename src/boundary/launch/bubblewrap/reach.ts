// Root in the sandbox has no power over other users' folders, and neither has bwrap. Root outside sees into them.
import type { DiskSnapshot } from "../../../os/disk.ts";
import { ancestorsOf } from "../../../os/paths.ts";
import type { MountPlan } from "./plan.ts";

const [GROUP_SEARCH, OTHERS_SEARCH] = [0o010, 0o001];

export function isReachable(disk: DiskSnapshot, path: string): boolean {
  if (process.getuid?.() !== 0) return true;
  return ancestorsOf(path).every((folder) => {
    const { uid = 0, gid = 0, mode = 0 } = disk.stats(folder) ?? {};
    const isInGroup = gid === 0 || process.getgroups?.().includes(gid);
    return uid === 0 || (mode & (isInGroup ? GROUP_SEARCH : OTHERS_SEARCH)) !== 0;
  });
}

/** What lies in a closed folder needs no mount. A root that was asked for stays, so that the launch fails by its name. */
export function withinReach(plan: MountPlan, disk: DiskSnapshot): MountPlan {
  if (process.getuid?.() !== 0) return plan;
  const isAskedFor = (reason: string): boolean => reason === "workspace" || reason === "grant";
  return {
    ...plan,
    mounts: plan.mounts.filter(
      ({ path, reason, inPrivateFolder }) => isReachable(disk, path) || isAskedFor(reason) || inPrivateFolder,
    ),
    placeholders: plan.placeholders.filter(({ path }) => isReachable(disk, path)),
  };
}
