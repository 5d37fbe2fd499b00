// Notices changes inside the folders whose content is not kept, such as a new file in .venv, so that they can be named.
// It has a queue of its own, since an install floods it.
import { readdirSync, type Dirent } from "node:fs";
import { basename, sep } from "node:path";
import { unless } from "../../base/errors.ts";
import type { IsDenied } from "../../explain/denied-paths.ts";
import { parentOf } from "../../history/changes.ts";
import type { TreeEntry, UnkeptReason } from "../../protocol/history.ts";
import { isDraft } from "../files/transaction.ts";
import { DirtyPaths } from "./dirty.ts";
import { onDisk, statOf } from "./entries.ts";

// A cache is followed only far enough to say that it changed.
const MAX_WATCHED = { generated: 100, other: 20_000 };
// With no watch to be had, the times of this many folders are compared at each snapshot.
const MAX_POLLED = 200;
const MAX_LISTED_NAMES = 200_000;
// With more changed paths than this, the folder is named in their place.
const MAX_PATHS_A_FOLDER = 3;

export interface InnerChange {
  path: string;
  why: UnkeptReason;
}

interface Followed {
  entry: TreeEntry;
  /** For a folder that could not be watched: the newest time of change seen in it. */
  newest: number | undefined;
}

/** Visits a folder and those below it, the shallowest first, until `visit` returns false. */
function walkFolders(top: string, limit: number, visit: (folder: string) => boolean): void {
  const folders = [top];
  let listed = 0;
  for (const folder of folders) {
    if (listed > MAX_LISTED_NAMES || !visit(folder)) return;
    if (folders.length >= limit) continue;
    const list = (): Dirent[] => readdirSync(onDisk(folder), { withFileTypes: true, encoding: "latin1" });
    const entries = unless(["EACCES", "EPERM", "ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"], list) ?? [];
    listed += entries.length;
    for (const entry of entries)
      if (entry.isDirectory() && folders.length < limit) folders.push(folder + sep + entry.name);
  }
}

function newestChangeIn(top: string, limit: number): number {
  let newest = 0;
  walkFolders(top, limit, (folder) => {
    const stats = statOf(folder);
    if (typeof stats !== "string") newest = Math.max(newest, stats.ctimeMs);
    return true;
  });
  return newest;
}

export class UnkeptFolders {
  readonly #followed = new Map<string, Followed>();
  #dirty: DirtyPaths | undefined;
  #lastLook = Date.now();

  /** Returns whether `folder` itself is watched. */
  #watch(folder: string, { why }: TreeEntry): boolean {
    const dirty = (this.#dirty ??= new DirtyPaths(1 / 8));
    if (!dirty.tryToWatch(folder)) return false;
    walkFolders(folder, why === "generated" ? MAX_WATCHED.generated : MAX_WATCHED.other, (below) =>
      dirty.tryToWatch(below),
    );
    return true;
  }

  #follow(entries: ReadonlyMap<string, TreeEntry>): void {
    for (const [path, { entry }] of this.#followed) {
      if (entries.get(path)?.identity !== entry.identity) this.#followed.delete(path);
    }
    for (const [path, entry] of entries) {
      if (!entry.isFolder || entry.why === "repository" || this.#followed.has(path)) continue;
      const newest = this.#watch(path, entry) ? undefined : newestChangeIn(path, MAX_POLLED);
      this.#followed.set(path, { entry, newest });
    }
  }

  #topOf(path: string): string | undefined {
    let folder = parentOf(path);
    while (!this.#followed.has(folder) && parentOf(folder).length < folder.length) folder = parentOf(folder);
    return this.#followed.has(folder) ? folder : undefined;
  }

  isUnchanged(): boolean {
    if (!this.#dirty) return true;
    const { paths, isComplete } = this.#dirty.peek();
    return isComplete && paths.size === 0 && [...this.#followed.values()].every(({ newest }) => newest === undefined);
  }

  /** The changed paths in each folder. A folder stands for itself when they are not all known. */
  #changedPaths(): Map<string, string[]> {
    const changed = new Map<string, string[]>();
    const { paths = new Map<string, boolean>(), isComplete = true } = this.#dirty?.take() ?? {};
    for (const path of paths.keys()) {
      const top = this.#topOf(path);
      // The kernel calls a file that has no name yet by its inode.
      if (top === undefined || isDraft(basename(path)) || /^#\d+$/.test(basename(path))) continue;
      if (!changed.has(top)) changed.set(top, []);
      changed.get(top)?.push(path);
    }
    for (const [top, followed] of this.#followed) {
      if (followed.newest !== undefined) {
        const newest = newestChangeIn(top, MAX_POLLED);
        if (newest !== followed.newest) changed.set(top, [top]);
        followed.newest = newest;
      } else if (!isComplete && (changed.has(top) || newestChangeIn(top, MAX_POLLED) >= this.#lastLook)) {
        changed.set(top, [top]);
      }
    }
    this.#lastLook = Date.now();
    return changed;
  }

  /** What has changed since the last call, in the folders that were among `entries` then. */
  look(entries: ReadonlyMap<string, TreeEntry>, isDenied: IsDenied): InnerChange[] {
    const found: InnerChange[] = [];
    for (const [top, paths] of this.#changedPaths()) {
      const entry = this.#followed.get(top)?.entry;
      if (!entry?.why) continue;
      const { why } = entry;
      if (entries.get(top)?.identity !== entry.identity) {
        // Moving it back does not mend what was done inside. One that has gone is named as that.
        const wasMoved = [...entries.values()].some(({ identity }) => identity === entry.identity);
        if (wasMoved && paths.some((path) => path !== top)) found.push({ path: top, why });
        continue;
      }
      const isBrief =
        paths.length <= MAX_PATHS_A_FOLDER && why !== "generated" && !paths.some((inner) => isDenied(inner));
      found.push(...(isBrief ? paths : [top]).map((path) => ({ path, why })));
      for (const path of paths.length <= MAX_POLLED ? paths : [top]) {
        const stats = statOf(path);
        if (stats === "absent") this.#dirty?.forget(path);
        else if (stats !== "closed" && stats.isDirectory()) this.#watch(path, entry);
      }
    }
    this.#follow(entries);
    return found;
  }

  close(): void {
    this.#dirty?.close();
  }
}
