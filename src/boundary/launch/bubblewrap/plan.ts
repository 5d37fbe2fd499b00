// A policy becomes an ordered list of mounts, by a pure function.
//
// Invariants:
// - A mount comes after every mount above it, so the narrower rule lies on top.
// - Between a writable mount and a mount below it, each folder is pinned: bound onto itself. A mount point cannot be
//   renamed, so nothing can be moved out from under its rule.
// - A rule that changes nothing gets no mount, since a mount point also stops an atomic replace.
import { basename, dirname } from "node:path";
import { ancestorsOf, isWithin } from "../../../os/paths.ts";
import type { Policy } from "../../policy/resolve.ts";
import { backingPath, RuleSet, showsHost, writesHost, type PathRule, type Reason } from "../../policy/rules.ts";

export type MountAction =
  | { type: "bind"; source: string; writable: boolean }
  /** An empty, read-only folder. One that is not listable says that something is hidden there. */
  | { type: "mask_folder"; listable: boolean }
  | { type: "mask_file" }
  | { type: "device" }
  /** A read-only file with this content. */
  | { type: "data"; content: string; isExecutable?: boolean }
  /** A read-only folder that holds only a `.gitignore` of everything. */
  | { type: "ignored_folder" }
  /** A symlink over a file. git follows it, and takes its lock beside the target. Only the keeper can mount one. */
  | { type: "redirect"; target: string }
  /** A new symlink, in a masked folder. */
  | { type: "symlink"; target: string }
  /** Keeps a symlink of the host's from being replaced. Only the keeper can mount on one. */
  | { type: "pin_link" };

export type Mount = MountAction & {
  path: string;
  reason: Reason | "pin" | "socket";
  isFolder: boolean;
  /** Of the host's entry. A mount falls off when the host replaces that. */
  identity?: string;
  /** It lies in a folder that only the sandbox sees, where a missing mount point can be made. */
  inPrivateFolder: boolean;
};

export interface Placeholder {
  path: string;
  /** A file's content. None: a folder. */
  content?: string;
}

export interface MountPlan {
  mounts: Mount[];
  /** Absent paths, and the folders on the way to them, that must be there while a command runs. */
  placeholders: Placeholder[];
  /** Folders to make in private areas, to mount on. */
  mountPoints: string[];
}

export interface PlanOptions {
  placeholders: boolean;
  /** Sockets that host programs listen on. */
  hostSockets: readonly { path: string; identity?: string }[];
  /** Given for a running sandbox, which is also shown private copies: the paths of mounts that only another can override. */
  mounted?: ReadonlySet<string>;
}

function changesNothing(rule: PathRule, parent: PathRule): boolean {
  if (rule.backing || rule.privateCopy || rule.redacted !== undefined || isWithin(rule.path, "/dev")) return false;
  if (rule.access === "deny") return !showsHost(parent);
  return rule.access === parent.access && !parent.backing;
}

function actionFor(rule: PathRule, isFolder: boolean): MountAction {
  const { path, access, redacted, isExecutable, privateCopy } = rule;
  if (privateCopy !== undefined) {
    // git replaces a settings file, and writes a `.git` file in place.
    const isReplaced = !isFolder && basename(path) !== ".git";
    return isReplaced
      ? { type: "redirect", target: privateCopy }
      : { type: "bind", source: privateCopy, writable: true };
  }
  if (rule.kind === "absent" && rule.placeholder?.isIgnored && access === "read_only")
    return { type: "ignored_folder" };
  if (redacted !== undefined) return { type: "data", content: redacted, isExecutable };
  if (access === "deny")
    return isFolder ? { type: "mask_folder", listable: rule.reason === "host" } : { type: "mask_file" };
  if (access === "read_write" && isWithin(path, "/dev") && !isWithin(path, "/dev/shm")) return { type: "device" };
  return { type: "bind", source: backingPath(rule, path), writable: access === "read_write" };
}

class Planner {
  readonly plan: MountPlan = { mounts: [], placeholders: [], mountPoints: [] };
  /** The rules that have a mount so far. */
  readonly mounted = new RuleSet();

  isPrivate(path: string): boolean {
    const parent = this.mounted.ruleFor(dirname(path));
    return parent.access === "deny" || parent.backing !== undefined || isWithin(path, "/dev");
  }

  add(rule: PathRule, isFolder: boolean, reason: Mount["reason"] = rule.reason): void {
    const { path, identity } = rule;
    const inPrivateFolder = this.isPrivate(path);
    this.plan.mounts.push({ path, reason, isFolder, identity, inPrivateFolder, ...actionFor(rule, isFolder) });
    this.mounted.set(rule);
  }

  /** Makes the way from the nearest mount down to `path` safe to mount on. */
  prepareWayTo(path: string, isAbsent: boolean): void {
    const parent = this.mounted.ruleFor(path);
    if (parent.access !== "read_write") return;
    const way = ancestorsOf(path)
      .filter((folder) => folder !== parent.path && isWithin(folder, parent.path))
      .toReversed();
    if (parent.backing?.isOverlay === false) {
      // The host's folders are not there. A read-only frame makes a write beside the workspace fail, not vanish.
      const [frame] = way;
      if (!frame) return;
      this.plan.mountPoints.push(backingPath(parent, frame));
      return this.add({ path: frame, access: "deny", reason: "host", kind: "directory" }, true);
    }
    for (const folder of way) {
      if (isAbsent) this.plan.placeholders.push({ path: folder });
      const backing = parent.backing && { ...parent.backing, source: backingPath(parent, folder) };
      this.add({ path: folder, access: "read_write", reason: parent.reason, kind: "directory", backing }, true, "pin");
    }
  }
}

export function planMounts(policy: Policy, { placeholders, hostSockets, mounted }: PlanOptions): MountPlan {
  const planner = new Planner();
  const { plan } = planner;
  const sockets = hostSockets
    .filter(({ path }) => !policy.rules.at(path))
    .map((socket): PathRule => ({ ...socket, access: "deny", reason: "host", kind: "socket" }));
  const present = policy.rules
    .sorted()
    .filter((rule) => rule.kind !== "absent" || (placeholders && rule.placeholder))
    .map((rule) => (rule.privateCopy && !mounted ? { ...rule, privateCopy: undefined } : rule));
  const links = policy.protectedLinks.map((path): PathRule => ({
    path,
    access: "read_only",
    reason: "protected",
    kind: "symlink",
  }));

  for (const rule of new RuleSet([...present, ...sockets, ...links]).sorted()) {
    const { path, kind } = rule;
    const parent = planner.mounted.ruleFor(path);
    if (path === "/") planner.mounted.set(rule);
    // The sandbox has a /proc of its own.
    if (path === "/" || (isWithin(path, "/proc") && rule.access !== "deny")) continue;
    if (changesNothing(rule, parent) && !(rule.reason === "grant" && mounted?.has(path))) continue;
    if (kind === "absent" && !writesHost(parent)) continue;
    // Any other symlink that is left here is a loop.
    if (kind === "symlink" && !links.includes(rule)) continue;

    planner.prepareWayTo(path, kind === "absent");
    if (kind === "absent") plan.placeholders.push({ path, content: rule.placeholder?.content });
    const isFolder = kind === "absent" ? rule.placeholder?.content === undefined : kind === "directory";
    if (kind === "symlink")
      plan.mounts.push({ type: "pin_link", path, reason: "protected", isFolder, inPrivateFolder: false });
    else planner.add(rule, isFolder, sockets.includes(rule) ? "socket" : rule.reason);
  }

  for (const { path, target } of policy.neededLinks) {
    planner.prepareWayTo(path, false);
    if (planner.mounted.ruleFor(path).access !== "deny") continue;
    plan.mounts.push({ type: "symlink", path, target, reason: "needed", isFolder: false, inPrivateFolder: true });
  }
  return plan;
}

/** The mounts that a running sandbox lacks. Each list is one mount and all below it, which it will cover. */
export function missingMounts(mounts: readonly Mount[], holds: (mount: Mount) => boolean): Mount[][] {
  const trees = new Map<string, Mount[]>();
  for (const mount of mounts) {
    const above = trees.size > 0 ? ancestorsOf(mount.path).find((folder) => trees.has(folder)) : undefined;
    if (above !== undefined) trees.get(above)?.push(mount);
    else if (!holds(mount)) trees.set(mount.path, [mount]);
  }
  return [...trees.values()];
}
