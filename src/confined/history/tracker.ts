// Knows one root as of the last snapshot, and tells what has changed since. It runs no git, so nothing that the
// workspace names (hook, filter, fsmonitor, attribute) has any effect.
import { readdirSync, type Stats } from "node:fs";
import { basename, dirname, sep } from "node:path";
import { PaddockError, unless } from "../../base/errors.ts";
import { MIB } from "../../base/limits.ts";
import { byteSize } from "../../base/text.ts";
import { denyingEntry } from "../../boundary/policy/settings.ts";
import { DiskSnapshot, isMarked } from "../../os/disk.ts";
import { type Denies, MAX_FILE_BYTES, sameEntry, type TreeChange, type TreeEntry } from "../../protocol/checkpoints.ts";
import { fromBytes } from "../../base/bytes.ts";
import { Copies } from "./copies.ts";
import { DirtyPaths } from "./dirty.ts";
import { onDisk, readEntry, statOf } from "./entries.ts";
import { Ignores } from "./ignores.ts";

const MAX_ENTRIES = 300_000;
// The session holds the paths of a step in memory, and 300,000 of them could be 4 KiB each.
const MAX_PATH_BYTES = 64 * MIB;
const MAX_NOTES = 8;
// File times are coarse: a file this fresh may change again with no trace in them.
const FRESH_MS = 50;

interface Known {
  entry: TreeEntry;
  signature: string;
  modified: number;
  /** A folder's names. */
  names?: Set<string>;
}

const signatureOf = (stats: Stats): string => `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;

export class Tracker {
  readonly #root: string;
  readonly #ignores: Ignores;
  readonly #copies: Copies;
  readonly #dirty = new DirtyPaths();
  readonly #known = new Map<string, Known>();
  /** Files with a second name, through which they can change unseen. */
  readonly #linked = new Set<string>();
  readonly #noted = new Set<string>();
  #notes: string[] = [];
  #pathBytes = 0;
  #denies: Denies;
  /** Undefined while what is found is no change, as in the first walk. */
  #changes: TreeChange[] | undefined;

  constructor(root: string, exclude: readonly string[], objects: string, denies: Denies) {
    this.#root = root;
    this.#denies = denies;
    this.#ignores = new Ignores(root, exclude);
    this.#copies = new Copies(objects);
    this.#visit(root, true, false);
  }

  #note(path: string, text: string): void {
    if (this.#noted.size >= MAX_NOTES || this.#noted.has(path)) return;
    this.#noted.add(path);
    this.#notes.push(`Checkpoints skip ${fromBytes(path)}: ${text}.`);
  }

  #record(path: string, next: Known | undefined): void {
    const [before, after] = [this.#known.get(path)?.entry, next?.entry];
    if (before && this.#changes && !sameEntry(before, after)) this.#copies.storeHeld(before.hash);
    if (after && this.#changes && !sameEntry(before, after)) this.#copies.storeHeld(after.hash);
    if (!sameEntry(before, after)) this.#changes?.push({ path, before, after });
    if (!before) this.#pathBytes += path.length;
    if (!next) this.#pathBytes -= path.length;
    if (next) this.#known.set(path, next);
    else this.#known.delete(path);
    this.#known.get(dirname(path))?.names?.[next ? "add" : "delete"](basename(path));
    if (this.#known.size > MAX_ENTRIES) throw this.#tooLarge(`more than ${MAX_ENTRIES} files`);
    if (this.#pathBytes > MAX_PATH_BYTES) throw this.#tooLarge(`more than ${byteSize(MAX_PATH_BYTES)} of paths`);
  }

  #tooLarge(what: string): PaddockError {
    const message = `${fromBytes(this.#root)} holds ${what} that are not ignored.`;
    return new PaddockError("too_large", message, "A .gitignore can leave some out.");
  }

  #forgetBelow(path: string): void {
    for (const name of this.#known.get(path)?.names ?? []) this.#forget(path + sep + name);
  }

  #forget(path: string): void {
    this.#forgetBelow(path);
    this.#linked.delete(path);
    if (this.#known.has(path)) this.#record(path, undefined);
  }

  #isDenied(path: string): boolean {
    return denyingEntry(this.#denies, fromBytes(path)) !== undefined;
  }

  /** A file that has become hidden leaves the record with no step, since it has not been deleted. */
  #updateDenies(denies: Denies): void {
    const hasGrown = denies.filesystem.deny.length > this.#denies.filesystem.deny.length;
    this.#denies = denies;
    if (!hasGrown) return;
    this.#changes = undefined;
    for (const path of this.#known.keys()) if (this.#isDenied(path)) this.#forget(path);
  }

  #read(path: string, stats: Stats): TreeEntry | undefined {
    const { entry, content } = readEntry(path, stats, (opened) => this.#isDenied(opened)) ?? {};
    const old = this.#known.get(path);
    if (!entry || entry.kind === "folder") return entry;
    // After `chmod 000` it cannot be read, but its times say that it holds what it held.
    if (!content && old?.entry.kind === "file" && old.modified === stats.mtimeMs && old.entry.size === stats.size)
      return { ...old.entry, mode: entry.mode };
    if (
      content &&
      (entry.hash === old?.entry.hash || this.#copies[this.#changes ? "store" : "hold"](entry.hash, content))
    )
      return entry.hash === old?.entry.hash
        ? { ...entry, kind: old.entry.kind === "unkept" ? "unkept" : entry.kind }
        : entry;
    if (content) this.#note(this.#root, "further files, since the store is full");
    else if (stats.size > MAX_FILE_BYTES) this.#note(path, `it is larger than ${byteSize(MAX_FILE_BYTES)}`);
    return { ...entry, kind: "unkept" };
  }

  #visitFolder(path: string, names: Set<string>): void {
    this.#dirty.watch(path);
    const listed = unless(["EACCES", "ENOENT", "ENOTDIR"], () => readdirSync(onDisk(path), "latin1"));
    if (!listed) return;
    if (!this.#changes && listed.includes(".gitignore")) this.#ignores.learn(path);
    if (path !== this.#root && listed.includes(".git"))
      this.#note(`${path}${sep}.git`, "a repository's own data is left alone");
    for (const name of new Set([...names, ...listed])) this.#visit(path + sep + name, true, false);
  }

  #visit(path: string, deep: boolean, touched: boolean): void {
    const old = this.#known.get(path);
    if (!old && this.#isDenied(path)) return;
    const stats = unless(["EACCES"], () => statOf(path) ?? null);
    // An unreadable folder keeps its recorded files.
    if (stats === undefined) return;
    const isFolder = stats?.isDirectory() === true;
    const isNew = !old || isFolder !== (old.names !== undefined);
    const isPlaceholder = stats && isMarked(stats) && new DiskSnapshot().isPlaceholder(fromBytes(path));
    if (!stats || isPlaceholder || (isNew && path !== this.#root && this.#ignores.has(path, isFolder)))
      return this.#forget(path);

    const signature = signatureOf(stats);
    if (!isFolder) this.#forgetBelow(path);
    if (touched || signature !== old?.signature) {
      const entry = this.#read(path, stats);
      if (!entry) return this.#forget(path);
      const names = isFolder ? (old?.names ?? new Set<string>()) : undefined;
      this.#record(path, {
        entry,
        signature: Date.now() - stats.ctimeMs < FRESH_MS ? "" : signature,
        modified: stats.mtimeMs,
        names,
      });
      if (!isFolder && stats.nlink > 1) this.#linked.add(path);
    }
    const names = this.#known.get(path)?.names;
    if (names && (deep || isNew)) this.#visitFolder(path, names);
  }

  /** Whether a snapshot would surely find nothing. Placeholders come and go with every command, and are no change. */
  isUnchanged(): boolean {
    const dirty = this.#known.get(this.#root)?.names && this.#dirty.peek();
    if (!dirty) return false;
    for (const path of dirty.keys()) {
      if (this.#known.has(path)) return false;
      const stats = unless(["EACCES"], () => statOf(path) ?? null);
      if (stats !== null && !(stats && isMarked(stats) && new DiskSnapshot().isPlaceholder(fromBytes(path))))
        return false;
      dirty.delete(path);
    }
    return true;
  }

  snapshot(denies: Denies): { changes: TreeChange[]; notes: string[] } {
    this.#updateDenies(denies);
    const changes: TreeChange[] = (this.#changes = []);
    const dirty = this.#known.get(this.#root)?.names && this.#dirty.take();
    if (!dirty) this.#visit(this.#root, true, false);
    // Sorted, so that a folder is settled before what was in it.
    for (const [path, deep] of [...(dirty ?? [])].toSorted(([a], [b]) => (a < b ? -1 : 1))) {
      if (path === this.#root || this.#known.get(dirname(path))?.names) this.#visit(path, deep, true);
    }
    if (changes.length > 0) for (const path of this.#linked) this.#visit(path, false, false);
    return { changes, notes: this.#notes.splice(0) };
  }
}
