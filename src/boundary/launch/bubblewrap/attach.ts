// Adds mounts to a running sandbox. It runs in the keeper, whose main thread moves between mount namespaces.
//
// Invariants:
// - A mount and all below it are put together where no sandbox can see, and attached in one step. So a granted folder
//   is never there without its protections.
// - No path is followed through a symlink, and each is opened once and then used by its descriptor.
// - Mount points are made only in folders that the sandbox alone sees.
import { closeSync, fstatSync, openSync } from "node:fs";
import { basename, dirname, relative } from "node:path";
import { unless } from "../../../base/errors.ts";
import {
  addAttributes,
  attachMount,
  cloneMounts,
  cloneWritable,
  copyMountNamespace,
  enterMountNamespace,
  isMountRoot,
  makeFileAt,
  makeFolderAt,
  makeSymlinkAt,
  MOUNT_ATTR_NODEV,
  MOUNT_ATTR_NOSUID,
  MOUNT_ATTR_RDONLY,
  newTmpfs,
  openEntry,
} from "../../../os/mounts.ts";
import { ancestorsOf } from "../../../os/paths.ts";
import type { AttachOrder } from "./keeper.ts";
import type { Mount } from "./plan.ts";
import type { FirstProcess } from "./tree.ts";

// The disk has changed since the plan was made.
const OUTDATED = ["ENOENT", "ENOTDIR", "ELOOP", "EINVAL", "EEXIST"];
const READ_ONLY = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;

const home = openSync("/proc/self/ns/mnt", "r");
/** What one order has opened. */
const opened: number[] = [];

function keep(fd: number): number {
  opened.push(fd);
  return fd;
}

function cloneWith(path: string, attributes: number): number {
  const clone = keep(cloneMounts(keep(openEntry(path))));
  addAttributes(clone, attributes, "with_those_below");
  return clone;
}

/** The mount, attached nowhere yet. A new symlink needs none. */
function detached(mount: Mount): number | undefined {
  switch (mount.type) {
    case "bind":
      return cloneWith(mount.source, mount.writable ? MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV : READ_ONLY);
    case "pin_link":
      return cloneWith(mount.path, READ_ONLY);
    case "redirect":
      return cloneWith(mount.target, READ_ONLY);
    case "device":
      return cloneWith(mount.path, MOUNT_ATTR_NOSUID);
    case "mask_file":
      return cloneWith("/dev/null", READ_ONLY);
    case "mask_folder": {
      const folder = keep(newTmpfs(mount.listable ? "0755" : "0111"));
      addAttributes(folder, READ_ONLY, "alone");
      return folder;
    }
    case "symlink":
      return undefined;
    case "data":
    case "ignored_folder":
      throw new Error("A file's content must come as a file.");
  }
}

const tryToOpen = (path: string): number | undefined => unless(["ENOENT"], () => keep(openEntry(path)));

/** A mask is read-only, so the entry is made through a second, writable view of it. */
function makeEntry(mount: Mount, path: string): void {
  const existing = ancestorsOf(path).find((folder) => tryToOpen(folder) !== undefined) ?? "/";
  let folder = keep(cloneWritable(keep(openEntry(existing))));
  for (const name of relative(existing, dirname(path)).split("/").filter(Boolean)) {
    makeFolderAt(folder, name);
    folder = keep(openEntry(name, folder));
  }
  if (mount.type === "symlink") makeSymlinkAt(folder, basename(path), mount.target);
  else if (mount.isFolder) makeFolderAt(folder, basename(path));
  else makeFileAt(folder, basename(path));
}

function attachAt(mount: Mount, source: number | undefined, path: string): void {
  if (mount.inPrivateFolder && tryToOpen(path) === undefined) makeEntry(mount, path);
  if (source === undefined) return;
  const target = keep(openEntry(path));
  // A mount on a link that the agent has swapped in would leave the real entry open.
  const isLink = fstatSync(target).isSymbolicLink();
  if (mount.type === "pin_link" ? !isLink : isLink && !isMountRoot(target))
    throw Object.assign(new Error(`${path} is not what was planned.`), { code: "ELOOP" });
  attachMount(source, target);
}

/** One mount with those below it, as a whole that is attached nowhere yet. */
function assemble([top, ...below]: readonly Mount[], stage: string): number | undefined {
  const source = top && detached(top);
  if (!top || source === undefined || below.length === 0) return source;
  const sources = below.map((mount) => unless(mount.reason === "socket" ? OUTDATED : [], () => detached(mount)));
  copyMountNamespace();
  try {
    attachMount(source, keep(openEntry(stage)));
    for (const [index, mount] of below.entries()) {
      const attach = (): void => attachAt(mount, sources[index], stage + mount.path.slice(top.path.length));
      // A socket that has gone needs no mask.
      unless(mount.reason === "socket" ? OUTDATED : [], attach);
    }
    return keep(cloneMounts(keep(openEntry(stage))));
  } finally {
    enterMountNamespace(home);
  }
}

function openSandbox({ pid, mountNamespace }: FirstProcess): number {
  const namespace = keep(openSync(`/proc/${pid}/ns/mnt`, "r"));
  if (fstatSync(namespace).ino !== mountNamespace) throw new Error("The sandbox has ended.");
  return namespace;
}

/** Returns for each tree whether it is attached. */
export function attachAll({ sandbox, trees, readOnly, stage }: AttachOrder): boolean[] {
  try {
    const namespace = openSandbox(sandbox);
    const assembled = trees.map((tree) => unless(OUTDATED, () => ({ source: assemble(tree, stage) })));
    enterMountNamespace(namespace);
    for (const path of readOnly) {
      unless([...OUTDATED, "EACCES"], () => addAttributes(keep(openEntry(path)), READ_ONLY, "alone"));
    }
    return trees.map(([top], index) => {
      const whole = assembled[index];
      if (!top || !whole) return false;
      const attach = (): boolean => {
        attachAt(top, whole.source, top.path);
        return true;
      };
      return unless(OUTDATED, attach) ?? false;
    });
  } finally {
    enterMountNamespace(home);
    for (const fd of opened.splice(0)) closeSync(fd);
  }
}
