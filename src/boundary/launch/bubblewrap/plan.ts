// A policy becomes an ordered list of mounts, by a pure function.
//
// Invariants:
// - A mount comes after every mount above it, so the narrower rule lies on top.
// - Between a writable mount and a mount below it, each folder is bound onto itself. A mount point cannot be renamed,
//   so nothing can be moved out from under its rule.
// - A rule that changes nothing gets no mount, since a mount point also stops an atomic replace.
import type { EntryKind } from "../../policy/disk.ts";
import { ancestorsOf, isWithin } from "../../../os/paths.ts";
import type { Policy } from "../../policy/resolve.ts";
import { backingPath, type PathRule, RuleSet, showsHost, writesHost } from "../../policy/rules.ts";

export type Mount =
  | { type: "bind"; path: string; source: string; writable: boolean }
  /** An empty, read-only folder. One that is not listable says that something is hidden there. */
  | { type: "mask_folder"; path: string; listable: boolean }
  | { type: "device"; path: string }
  /** bwrap waits here until the descriptor has given it the whole file. */
  | { type: "awaited_file"; path: string; fd: string }
  | { type: "mask_file"; path: string }
  | { type: "data"; path: string; content: string }
  | { type: "symlink"; path: string; target: string };

export interface Placeholder {
  path: string;
  /** A file's content. None: a folder. */
  content?: string;
}

export interface MountPlan {
  mounts: Mount[];
  /** Folders inside writable roots, and absent paths, that must stay in place while the command runs. */
  placeholders: Placeholder[];
  /** Folders to make in private areas, to mount on. */
  mountPoints: string[];
}

export interface PlanOptions {
  placeholders: boolean;
  /** Sockets that host programs listen on, by real path. */
  hostSockets: readonly string[];
}

function changesNothing(rule: PathRule, parent: PathRule): boolean {
  if (rule.standIn || rule.redacted !== undefined) return false;
  if (rule.access === "deny") return !showsHost(parent);
  return rule.access === parent.access && !parent.standIn;
}

function mountFor(rule: PathRule, kind: EntryKind): Mount {
  const { path } = rule;
  if (rule.redacted !== undefined) return { type: "data", path, content: rule.redacted };
  if (rule.access === "read_write" && isWithin(path, "/dev") && !isWithin(path, "/dev/shm"))
    return { type: "device", path };
  if (rule.access !== "deny")
    return { type: "bind", path, source: backingPath(rule, path), writable: rule.access === "read_write" };
  return kind === "directory"
    ? { type: "mask_folder", path, listable: rule.reason === "host" }
    : { type: "mask_file", path };
}

function rulesWithSockets({ rules }: Policy, hostSockets: readonly string[]): readonly PathRule[] {
  const masks = hostSockets
    .filter((path) => !rules.at(path))
    .map((path): PathRule => ({ path, access: "deny", reason: "host", kind: "socket" }));
  return new RuleSet([
    ...rules.sorted().filter((rule) => rule.kind !== "absent" || rule.placeholder),
    ...masks,
  ]).sorted();
}

export function planMounts(policy: Policy, options: PlanOptions): MountPlan {
  const plan: MountPlan = { mounts: [], placeholders: [], mountPoints: [] };
  const mounted = new RuleSet();

  function add(rule: PathRule, kind: EntryKind): void {
    plan.mounts.push(mountFor(rule, kind));
    mounted.set(rule);
  }

  /** Makes the way from the nearest mount down to `path` safe to mount on. */
  function prepareWayTo(path: string, absent: boolean): void {
    const parent = mounted.ruleFor(path);
    const way = ancestorsOf(path)
      .filter((folder) => folder !== parent.path && isWithin(folder, parent.path))
      .toReversed();
    if (parent.standIn?.seeded === false) {
      // The host's folders are not there. A read-only frame makes a write beside the workspace fail, not vanish.
      const frame = way[0];
      if (!frame) return;
      plan.mountPoints.push(backingPath(parent, frame));
      add({ path: frame, access: "deny", reason: "host", kind: "directory" }, "directory");
    } else if (parent.access === "read_write") {
      for (const folder of way) {
        if (absent) plan.placeholders.push({ path: folder });
        const standIn = parent.standIn && { ...parent.standIn, source: backingPath(parent, folder) };
        add({ ...parent, path: folder, standIn }, "directory");
      }
    }
  }

  for (const rule of rulesWithSockets(policy, options.hostSockets)) {
    const parent = mounted.ruleFor(rule.path);
    // bwrap makes /dev and /proc afresh, and cannot mount on a symlink: one that is left here is a loop.
    const unmountable = rule.kind === "symlink" || (isWithin(rule.path, "/proc") && rule.access !== "deny");
    if (rule.path === "/" && rule.access === "read_write") mounted.set(rule);
    if (rule.path === "/" || unmountable || (changesNothing(rule, parent) && !isWithin(rule.path, "/dev"))) continue;

    const absent = rule.kind === "absent";
    if (absent && !(options.placeholders && rule.placeholder && writesHost(parent))) continue;
    prepareWayTo(rule.path, absent);
    if (absent) plan.placeholders.push({ path: rule.path, ...rule.placeholder });
    add(rule, absent ? (rule.placeholder?.content === undefined ? "directory" : "file") : rule.kind);
  }

  for (const { path, target } of policy.links) {
    prepareWayTo(path, false);
    if (mounted.ruleFor(path).access === "deny") plan.mounts.push({ type: "symlink", path, target });
  }
  return plan;
}
