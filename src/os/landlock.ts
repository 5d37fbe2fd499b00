// Landlock's system calls, with the constants of linux/landlock.h.
import { closeSync, constants, fstatSync, openSync } from "node:fs";
import { isatty } from "node:tty";
import { unless } from "../base/errors.ts";
import { O_PATH, pathOf } from "./linux.ts";
import { systemCall } from "./native.ts";

const createRuleset = systemCall("landlock_create_ruleset", 444, "void *, size_t, unsigned int");
const addRule = systemCall("landlock_add_rule", 445, "int, int, void *, unsigned int");
const restrict = systemCall("landlock_restrict_self", 446, "int, unsigned int");

/** Before this version, any file could be truncated. Linux 6.2. */
export const TRUNCATE_ABI = 3;
/** Linux 6.7. */
export const NETWORK_ABI = 4;
const IOCTL_ABI = 5;
/** Linux 6.12. */
export const SCOPES_ABI = 6;

const EXECUTE = 1 << 0;
const WRITE_FILE = 1 << 1;
const READ_FILE = 1 << 2;
const READ_DIR = 1 << 3;
const MAKE_CHAR = 1 << 6;
const MAKE_BLOCK = 1 << 11;
const TRUNCATE = 1 << 14;
const IOCTL_DEV = 1 << 15;
const ALL_BEFORE_IOCTL = IOCTL_DEV - 1;
const READ = EXECUTE | READ_FILE | READ_DIR;
const FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV;
const RIGHTS = {
  list: READ_DIR,
  read: READ,
  write: ALL_BEFORE_IOCTL & ~(MAKE_CHAR | MAKE_BLOCK),
  device: READ | WRITE_FILE | TRUNCATE | IOCTL_DEV,
};
const [BIND_TCP, CONNECT_TCP] = [1, 2];
const SCOPES = { abstract_sockets: 1, signals: 2 };
const [RULE_PATH_BENEATH, RULE_NET_PORT] = [1, 2];
const CREATE_RULESET_VERSION = 1;

export interface LandlockPath {
  path: string;
  access: keyof typeof RIGHTS;
}

/** A part that is left out stays unrestricted. */
export interface LandlockPlan {
  paths?: LandlockPath[];
  /** The TCP ports that may be connected to. None may be bound. */
  ports?: readonly number[];
  scopes: readonly (keyof typeof SCOPES)[];
}

/** 0 where the kernel has no Landlock, or it is switched off. */
export function landlockAbi(): number {
  return (
    unless(["ENOSYS", "ENOTSUP", "EOPNOTSUPP", "EPERM"], () => createRuleset(null, 0, CREATE_RULESET_VERSION)) ?? 0
  );
}

const words = (...values: number[]): BigUint64Array => BigUint64Array.from(values, BigInt);

function allowOpen(ruleset: number, fd: number, rights: number): void {
  const fitting = fstatSync(fd).isDirectory() ? rights : rights & FILE_RIGHTS;
  if (fitting !== 0) addRule(ruleset, RULE_PATH_BENEATH, words(fitting, fd), 0);
}

function allowPaths(ruleset: number, paths: readonly LandlockPath[], handled: number): void {
  for (const { path, access } of paths) {
    const fd = unless(["ENOENT", "EACCES", "ENOTDIR", "ELOOP"], () => openSync(path, O_PATH | constants.O_NOFOLLOW));
    if (fd === undefined) continue;
    // A running job may have swapped a folder on the way for a symlink.
    if (pathOf(fd) === path) allowOpen(ruleset, fd, RIGHTS[access] & handled);
    closeSync(fd);
  }
  // This lets /dev/stdout be opened again when it is the program's terminal, or a file that it was given.
  for (const fd of [0, 1, 2]) {
    if (!isatty(fd) && !fstatSync(fd).isFile()) continue;
    const fileRights = fd === 0 ? READ_FILE : WRITE_FILE | TRUNCATE;
    unless(["EBADFD", "errno 77"], () => allowOpen(ruleset, fd, (isatty(fd) ? RIGHTS.device : fileRights) & handled));
  }
}

/** Applies a plan to the calling thread, and so to the program that it then becomes. */
export function restrictSelf({ paths, ports, scopes }: LandlockPlan): void {
  const known = landlockAbi() >= IOCTL_ABI ? ALL_BEFORE_IOCTL | IOCTL_DEV : ALL_BEFORE_IOCTL;
  const handled = paths ? known : 0;
  const scoped = scopes.reduce((mask, scope) => mask | SCOPES[scope], 0);
  const attributes = words(handled, ports ? BIND_TCP | CONNECT_TCP : 0, scoped);
  const ruleset = createRuleset(attributes, attributes.byteLength, 0);
  if (paths) allowPaths(ruleset, paths, handled);
  for (const port of ports ?? []) addRule(ruleset, RULE_NET_PORT, words(CONNECT_TCP, port), 0);
  restrict(ruleset, 0);
  closeSync(ruleset);
}
