// Linux's mount calls that work on descriptors, so that no path can be swapped between a check and a mount. They need
// Linux 5.12. The numbers are the same on x86-64 and arm64, but for statx.
import { closeSync, constants } from "node:fs";
import { unless } from "../base/errors.ts";
import { O_PATH } from "./linux.ts";
import { native, systemCall } from "./native.ts";

const openTree = systemCall("open_tree", 428, "int, const char *, unsigned int");
const moveMount = systemCall("move_mount", 429, "int, const char *, int, const char *, unsigned int");
const fsopen = systemCall("fsopen", 430, "const char *, unsigned int");
const fsconfig = systemCall("fsconfig", 431, "int, unsigned int, const char *, const char *, int");
const fsmount = systemCall("fsmount", 432, "int, unsigned int, unsigned int");
const openat2 = systemCall("openat2", 437, "int, const char *, void *, size_t");
const mountSetattr = systemCall("mount_setattr", 442, "int, const char *, unsigned int, void *, size_t");
const statx = systemCall("statx", process.arch === "arm64" ? 291 : 332, "int, const char *, int, unsigned int, void *");
const mkdirat = native("int mkdirat(int, const char *, unsigned int)");
const symlinkat = native("int symlinkat(const char *, int, const char *)");
const setns = native("int setns(int, int)");
const unshare = native("int unshare(int)");

const AT_FDCWD = -100;
const AT_SYMLINK_NOFOLLOW = 0x100;
const AT_NO_AUTOMOUNT = 0x800;
const AT_EMPTY_PATH = 0x1000;
const AT_RECURSIVE = 0x8000;
const O_CLOEXEC = 0x80000;
const RESOLVE_NO_SYMLINKS = 0x04;
const OPEN_TREE_CLONE = 0x01;
const MOVE_MOUNT_F_EMPTY_PATH = 0x04;
const MOVE_MOUNT_T_EMPTY_PATH = 0x40;
const FSOPEN_CLOEXEC = 0x01;
const FSMOUNT_CLOEXEC = 0x01;
const FSCONFIG_SET_STRING = 1;
const FSCONFIG_CMD_CREATE = 6;
const STATX_ATTR_MOUNT_ROOT = 0x2000;
const STATX_ATTRIBUTES_OFFSET = 8;
const CLONE_FS = 0x200;
const CLONE_NEWNS = 0x20000;

export const MOUNT_ATTR_RDONLY = 0x01;
export const MOUNT_ATTR_NOSUID = 0x02;
export const MOUNT_ATTR_NODEV = 0x04;

function open(folder: number, path: string, flags: number, mode: number): number {
  const how = BigUint64Array.from([flags | O_CLOEXEC, mode, RESOLVE_NO_SYMLINKS], BigInt);
  return openat2(folder, path, how, how.byteLength);
}

/** A handle on the entry itself, even a symlink. It fails with ELOOP when a folder on the way is a symlink. */
export function openEntry(path: string, folder: number = AT_FDCWD): number {
  return open(folder, path, O_PATH | constants.O_NOFOLLOW, 0);
}

export function makeFolderAt(folder: number, name: string): void {
  mkdirat(folder, name, 0o755);
}

export function makeFileAt(folder: number, name: string): void {
  closeSync(open(folder, name, constants.O_CREAT | constants.O_EXCL | constants.O_WRONLY, 0o444));
}

export function makeSymlinkAt(folder: number, name: string, target: string): void {
  symlinkat(target, folder, name);
}

/** A copy of the mounts at and below an entry, attached nowhere yet. */
export function cloneMounts(entry: number): number {
  return openTree(entry, "", OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
}

/** A second, writable view of a folder, without the mounts below it. */
export function cloneWritable(folder: number): number {
  const clone = openTree(folder, "", OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH);
  changeAttributes(clone, 0, MOUNT_ATTR_RDONLY, 0);
  return clone;
}

/** An empty file system in memory, attached nowhere yet. */
export function newTmpfs(mode: string): number {
  const context = fsopen("tmpfs", FSOPEN_CLOEXEC);
  try {
    fsconfig(context, FSCONFIG_SET_STRING, "mode", mode, 0);
    fsconfig(context, FSCONFIG_CMD_CREATE, null, null, 0);
    return fsmount(context, FSMOUNT_CLOEXEC, 0);
  } finally {
    closeSync(context);
  }
}

function changeAttributes(mount: number, set: number, clear: number, flags: number): void {
  const attributes = BigUint64Array.from([set, clear, 0, 0], BigInt);
  mountSetattr(mount, "", AT_EMPTY_PATH | flags, attributes, attributes.byteLength);
}

export function addAttributes(mount: number, attributes: number, depth: "alone" | "with_those_below"): void {
  changeAttributes(mount, attributes, 0, depth === "alone" ? 0 : AT_RECURSIVE);
}

export function attachMount(mount: number, target: number): void {
  moveMount(mount, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

/** Moves the calling thread alone. Threads share their root folder, and the kernel refuses until this one has its own. */
export function enterMountNamespace(namespace: number): void {
  unshare(CLONE_FS);
  setns(namespace, CLONE_NEWNS);
}

/** Gives the calling thread a copy of its mounts, which goes when the thread leaves it. */
export function copyMountNamespace(): void {
  unshare(CLONE_NEWNS);
}

const statxBuffer = Buffer.allocUnsafeSlow(256);

function hasMountAt(folder: number, path: string): boolean {
  const flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH;
  const found = unless(["ENOENT", "ENOTDIR", "ELOOP"], () => statx(folder, path, flags, 0, statxBuffer));
  return found !== undefined && (statxBuffer.readUInt32LE(STATX_ATTRIBUTES_OFFSET) & STATX_ATTR_MOUNT_ROOT) !== 0;
}

/** Whether something is mounted on an absolute path, as seen from the folder `root`. */
export const isMountPoint = (root: number, path: string): boolean => hasMountAt(root, `.${path}`);

export const isMountRoot = (entry: number): boolean => hasMountAt(entry, "");
