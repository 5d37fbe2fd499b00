// Applies a plan to the calling thread, and so to the program that it then becomes.
import { closeSync, constants, fstatSync, openSync } from "node:fs";
import { isatty } from "node:tty";
import { unless } from "../../../base/errors.ts";
import { O_PATH, pathOf } from "../../../os/linux.ts";
import { syscall } from "../../../os/native.ts";
import { ADD_RULE, CREATE_RULESET, landlockAbi, RESTRICT_SELF, type LandlockAccess, type LandlockPlan } from "./abi.ts";

const bits = (...numbers: number[]): number => numbers.reduce((mask, number) => mask | (1 << number), 0);

// prettier-ignore
const [EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, REMOVE_DIR, REMOVE_FILE, , MAKE_DIR, MAKE_REG, MAKE_SOCK, MAKE_FIFO, , MAKE_SYM, REFER, TRUNCATE, IOCTL_DEV] =
  [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] as const;
const READ = bits(EXECUTE, READ_FILE, READ_DIR);
const RIGHTS: Record<LandlockAccess, number> = {
  list: bits(READ_DIR),
  read: READ,
  write:
    READ |
    bits(WRITE_FILE, REMOVE_DIR, REMOVE_FILE, MAKE_DIR, MAKE_REG, MAKE_SOCK, MAKE_FIFO, MAKE_SYM, REFER, TRUNCATE),
  device: READ | bits(WRITE_FILE, TRUNCATE, IOCTL_DEV),
};
const FILE_RIGHTS = bits(EXECUTE, WRITE_FILE, READ_FILE, TRUNCATE, IOCTL_DEV);
const [BIND_TCP, CONNECT_TCP] = [1, 2];
const SCOPES = { abstract_sockets: 1, signals: 2 };
const [RULE_PATH, RULE_PORT] = [1, 2];

const words = (...values: number[]): BigUint64Array => BigUint64Array.from(values, BigInt);

function addRule(ruleset: number, type: number, rights: number, subject: number): void {
  syscall(ADD_RULE, "long", ruleset, "long", type, "void *", words(rights, subject), "long", 0);
}

function allowOpen(ruleset: number, fd: number, rights: number): void {
  const fitting = fstatSync(fd).isDirectory() ? rights : rights & FILE_RIGHTS;
  if (fitting !== 0) addRule(ruleset, RULE_PATH, fitting, fd);
}

function allowPaths(ruleset: number, paths: NonNullable<LandlockPlan["paths"]>, handled: number): void {
  for (const { path, access } of paths) {
    const fd = unless(["ENOENT", "EACCES", "ENOTDIR", "ELOOP"], () => openSync(path, O_PATH | constants.O_NOFOLLOW));
    if (fd === undefined) continue;
    // A running job may have swapped a folder on the way for a symlink.
    if (pathOf(fd) === path) allowOpen(ruleset, fd, RIGHTS[access] & handled);
    closeSync(fd);
  }
  // So that /dev/stdout can be opened again when it is the program's terminal, or a file that it was given.
  for (const fd of [0, 1, 2]) {
    const rights = isatty(fd) ? RIGHTS.device : fd === 0 ? bits(READ_FILE) : bits(WRITE_FILE, TRUNCATE);
    if (isatty(fd) || fstatSync(fd).isFile())
      unless(["EBADFD", "errno 77"], () => allowOpen(ruleset, fd, rights & handled));
  }
}

export function restrictSelf({ paths, ports, scopes }: LandlockPlan): void {
  const handled = paths ? bits(landlockAbi() >= 5 ? IOCTL_DEV + 1 : TRUNCATE + 1) - 1 : 0;
  const scoped = scopes.reduce((mask, scope) => mask | SCOPES[scope], 0);
  const attributes = words(handled, ports ? BIND_TCP | CONNECT_TCP : 0, scoped);
  const ruleset = syscall(CREATE_RULESET, "void *", attributes, "long", attributes.byteLength, "long", 0);
  if (paths) allowPaths(ruleset, paths, handled);
  for (const port of ports ?? []) addRule(ruleset, RULE_PORT, CONNECT_TCP, port);
  syscall(RESTRICT_SELF, "long", ruleset, "long", 0);
  closeSync(ruleset);
}
