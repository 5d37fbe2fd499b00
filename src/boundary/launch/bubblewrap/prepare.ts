// What a launch needs of the host besides the policy.
import { lstatSync, mkdirSync, unlinkSync } from "node:fs";
import type { Policy } from "../../policy/resolve.ts";
import { showsHost } from "../../policy/rules.ts";
import { DiskSnapshot } from "../../../os/disk.ts";
import { boundSocketPaths } from "../../../os/linux.ts";
import type { Setting } from "../backend.ts";
import { type MountPlan, planMounts } from "./plan.ts";

/** A read-only mount does not stop connect(), so each socket that the host listens on is masked. */
export function socketsToMask({ rules }: Policy, { unixSockets }: Setting): string[] {
  const disk = new DiskSnapshot();
  return (unixSockets === "own" ? boundSocketPaths() : [])
    .map((path) => disk.realPath(path))
    .filter(
      (path) => showsHost(rules.ruleFor(path)) && !path.startsWith("/dev/") && disk.entry(path).kind === "socket",
    );
}

// The agent may have left a symlink where a mount is to go.
function makeMountPoint(path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) return;
  if (stats) unlinkSync(path);
  mkdirSync(path);
}

export function preparePlan(policy: Policy, placeholders: boolean, hostSockets: readonly string[]): MountPlan {
  const plan = planMounts(policy, { placeholders, hostSockets });
  for (const path of plan.mountPoints) makeMountPoint(path);
  return plan;
}
