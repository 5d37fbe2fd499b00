// Walks a folder once, and then only what has changed in it. It never follows a symlink, and gives way to other work.
import { constants, type Dirent, type Stats } from "node:fs";
import { accessSync, lstatSync, readdirSync } from "node:fs";
import { dirname, sep } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { fromBytes, toBytes } from "../../base/bytes.ts";
import { errnoOf, messageOf, unless } from "../../base/errors.ts";
import { identityOf, kindOf } from "../../os/disk.ts";
import type { FolderWatch } from "../../os/folder-watch.ts";
import { lookUpFailed, type EntryKind } from "../../os/disk-view.ts";

const SLICE_MS = 10;

export interface Found {
  path: string;
  kind: EntryKind;
  /** False when the name is not UTF-8, so that `path` does not lead to it. */
  isExact: boolean;
}

export interface Visitor {
  /** Returns whether to look inside a folder. */
  visit(found: Found): boolean;
  /** A folder that the sandbox could use, or unlock, and whose names cannot be read. */
  unlistable(found: Found): void;
}

function describe(bytes: string, kind: EntryKind): Found {
  if (!/[\x80-\xff]/.test(bytes)) return { path: bytes, kind, isExact: true };
  const path = fromBytes(bytes);
  return { path, kind, isExact: toBytes(path) === bytes };
}

const onDisk = (bytes: string): Buffer => Buffer.from(bytes, "latin1");

function statsOf(bytes: string): Stats | undefined {
  return unless(["ENOTDIR", "EACCES", "EPERM", "ELOOP", "ENAMETOOLONG"], () =>
    lstatSync(onDisk(bytes), { throwIfNoEntry: false }),
  );
}

function isSearchable(folder: string): boolean {
  return (
    unless(
      ["EACCES", "EPERM", "ENOENT", "ENOTDIR", "ELOOP"],
      () => accessSync(onDisk(folder), constants.X_OK) ?? true,
    ) ?? false
  );
}

function isOutOfReach(folder: string): boolean {
  const stats = statsOf(folder);
  return !stats || (stats.uid !== process.getuid?.() && !isSearchable(folder));
}

export class TreeScan {
  readonly #base: string;
  readonly #visitor: Visitor;
  readonly #watch: FolderWatch | undefined;
  /** These and all other paths here are byte strings. */
  readonly #listed = new Set<string>();
  #identity: string | undefined;
  #sliceEnd = 0;

  constructor(base: string, visitor: Visitor, watch: FolderWatch | undefined) {
    this.#base = toBytes(base);
    this.#visitor = visitor;
    this.#watch = watch;
  }

  #list(folder: string): Dirent[] {
    this.#watch?.add(folder, "names");
    try {
      // A folder that can be listed but not searched hides what its subfolders hold.
      accessSync(onDisk(folder), constants.X_OK);
      const entries = readdirSync(onDisk(folder), { withFileTypes: true, encoding: "latin1" });
      this.#listed.add(folder);
      return entries;
    } catch (error) {
      this.#listed.delete(folder);
      const errno = errnoOf(error) ?? "";
      // No program can name what lies past the longest path. It is scanned if it is ever moved up.
      if (["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"].includes(errno)) return [];
      if (errno !== "EACCES" && errno !== "EPERM") throw lookUpFailed(fromBytes(folder), messageOf(error));
      if (!isOutOfReach(folder)) this.#visitor.unlistable(describe(folder, "directory"));
      return [];
    }
  }

  async #giveWay(): Promise<void> {
    await nextTurn();
    this.#sliceEnd = Date.now() + SLICE_MS;
  }

  async #walk(top: string): Promise<void> {
    const pending = [top];
    for (let folder = pending.pop(); folder !== undefined; folder = pending.pop()) {
      const prefix = folder.endsWith(sep) ? folder : folder + sep;
      for (const entry of this.#list(folder)) {
        const path = prefix + entry.name;
        if (this.#visitor.visit(describe(path, kindOf(entry))) && entry.isDirectory()) pending.push(path);
        if (Date.now() > this.#sliceEnd) await this.#giveWay();
      }
    }
  }

  async #revisit(path: string, isNew: boolean): Promise<void> {
    const stats = statsOf(path);
    if (!stats) this.#listed.delete(path);
    // The folder above may have been locked just after the entry was made.
    if (!stats && isNew && !isSearchable(dirname(path))) this.#list(dirname(path));
    const enters = stats && this.#visitor.visit(describe(path, kindOf(stats))) && stats.isDirectory();
    if (enters && (isNew || !this.#listed.has(path))) await this.#walk(path);
  }

  /** `changes` is what the watch gave. Without it the whole tree is walked. */
  async update(changes: ReadonlyMap<string, boolean> | undefined): Promise<void> {
    this.#sliceEnd = Date.now() + SLICE_MS;
    const stats = statsOf(this.#base);
    const identity = stats?.isDirectory() ? `${identityOf(stats)} ${stats.mode}` : undefined;
    const wasReplaced = identity !== this.#identity;
    // After a failure the next update walks all again.
    this.#identity = undefined;
    if (identity !== undefined && (!changes || wasReplaced)) await this.#walk(this.#base);
    else {
      for (const [path, isNew] of changes ?? []) {
        if (this.#listed.has(dirname(path))) await this.#revisit(path, isNew);
        if (Date.now() > this.#sliceEnd) await this.#giveWay();
      }
    }
    this.#identity = identity;
  }
}
