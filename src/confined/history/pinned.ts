// A job may still be running while an undo writes, and could swap a folder for a link. So the worker enters each folder,
// checks where it is, and then uses bare names, which no link can redirect.
import { closeSync, constants, openSync, readlinkSync, realpathSync } from "node:fs";
import { parse, sep } from "node:path";
import { fromBytes } from "../../base/bytes.ts";
import { PaddockError } from "../../base/errors.ts";
import { parentOf } from "../../history/changes.ts";
import { O_PATH } from "../../os/linux.ts";
import { onDisk } from "./entries.ts";

let current: string | undefined;

/** Runs `use` on a spelling of a folder that stays good whatever is renamed. Only Linux has one. */
export function withFolder<Result>(folder: string, use: (pinned: string) => Result): Result {
  const fd = process.platform === "linux" ? openSync(onDisk(folder), O_PATH | constants.O_DIRECTORY) : undefined;
  try {
    const pinned = fd === undefined ? fromBytes(folder) : `/proc/self/fd/${fd}`;
    const real = fd === undefined ? realpathSync.native(pinned, "latin1") : readlinkSync(pinned, "latin1");
    if (real === folder) return use(pinned);
    throw new PaddockError("io_error", `${fromBytes(folder)} has become a link.`, "Undo never writes through one.");
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Enters the folder of `path`, and gives its bare name. That is good until another folder is entered. */
export function enter(path: string): string | Buffer {
  const folder = parentOf(path);
  if (folder !== current) withFolder(folder, (pinned) => process.chdir(pinned));
  current = folder;
  return onDisk(path.slice(path.lastIndexOf(sep) + 1));
}

/** Call when the folder that was entered may go or be replaced. */
export function leave(): void {
  process.chdir(parse(process.execPath).root);
  current = undefined;
}
