import { chmodSync, closeSync, existsSync, fstatSync, mkdtempSync, openSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { errnoOf, unless } from "../base/errors.ts";
import { tryLock } from "./libc.ts";
import { ensurePrivateFolder } from "./locations.ts";

const PREFIX = "s-";

// Go's module cache, and overlayfs's work folder, deny their own owner.
function unlockTree(folder: Buffer): void {
  chmodSync(folder, 0o700);
  for (const entry of readdirSync(folder, { withFileTypes: true, encoding: "buffer" })) {
    if (entry.isDirectory()) unlockTree(Buffer.concat([folder, Buffer.from("/"), Buffer.from(entry.name)]));
  }
}

/** Removes a tree that no process is using any more. */
export function removeTree(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch (error) {
    if (!["EACCES", "EPERM", "ENOTEMPTY"].includes(errnoOf(error) ?? "")) throw error;
    unlockTree(Buffer.from(folder));
    rmSync(folder, { recursive: true, force: true });
  }
}

function lockFolder(path: string): number | undefined {
  // Windows cannot lock a folder.
  const fd = unless(["ENOENT"], () =>
    process.platform === "win32" ? openSync(join(path, "lock"), "a+") : openSync(path, "r"),
  );
  if (fd === undefined) return undefined;
  if (tryLock(fd, "exclusive") && fstatSync(fd).nlink > 0 && existsSync(path)) return fd;
  closeSync(fd);
  return undefined;
}

/** A folder that lasts as long as its owner. One that a crash left behind is swept by the next owner. */
export class ScratchFolder {
  readonly path: string;
  #lock: number;

  private constructor(path: string, lock: number) {
    this.path = path;
    this.#lock = lock;
  }

  static create(parent: string, warn: (text: string) => void, prefix: string = PREFIX): ScratchFolder {
    const folder = ensurePrivateFolder(parent);
    for (const name of readdirSync(folder).filter((entry) => entry.startsWith(prefix))) {
      const lock = lockFolder(join(folder, name));
      if (lock !== undefined) new ScratchFolder(join(folder, name), lock).remove(warn);
    }
    for (;;) {
      // Another process's sweep may take a new folder before it is locked.
      const path = mkdtempSync(join(folder, prefix));
      const lock = lockFolder(path);
      if (lock !== undefined) return new ScratchFolder(path, lock);
    }
  }

  /** Makes the folder again if something has removed it. Returns whether it had. */
  restore(): boolean {
    if (fstatSync(this.#lock).nlink > 0) return false;
    ensurePrivateFolder(dirname(this.path));
    const lock = lockFolder(ensurePrivateFolder(this.path));
    if (lock === undefined) return true;
    closeSync(this.#lock);
    this.#lock = lock;
    return true;
  }

  remove(warn: (text: string) => void): void {
    // Windows cannot remove a folder while a file in it is open.
    const closesFirst = process.platform === "win32";
    if (closesFirst) closeSync(this.#lock);
    try {
      removeTree(this.path);
    } catch (error) {
      warn(`The temporary folder ${this.path} could not be removed (${errnoOf(error)}).`);
    } finally {
      if (!closesFirst) closeSync(this.#lock);
    }
  }
}
