// Compares a plan with the disk. All is checked before anything is touched, and what is already as it should be is
// accepted, so that an interrupted undo can be finished.
import type { Stats } from "node:fs";
import { join, sep } from "node:path";
import { fromBytes } from "../../base/bytes.ts";
import { digestOf } from "../../base/secrets.ts";
import { byPath, hasContent, movesIn, parentOf, sameEntry, type Move } from "../../history/changes.ts";
import type { Objects } from "../../history/objects.ts";
import { MAX_FILE_BYTES, type TreeChange, type TreeEntry } from "../../protocol/history.ts";
import { folderEntry, lastingIdentity, listNames, modeOf, readEntry, statOf, unkeptEntry } from "./entries.ts";
import { RefReader } from "./git-files.ts";

const OWNER_ALL = 0o700;
const USUAL_FOLDER_MODE = 0o777 & ~process.umask();

/** A change that is still to be made. Its `before` is what is there now. */
export interface Task extends TreeChange {
  /** Of what is there. `closed` when that cannot be seen until a folder above has been opened. */
  stats: Stats | "absent" | "closed";
}

export interface ParkedMove extends Move {
  /** Where it waits between leaving and arriving, so that two moves can trade places. */
  parking: string;
  /** Where it is now. */
  place: string;
}

export interface Inspection {
  tasks: Task[];
  moves: ParkedMove[];
  conflicts: string[];
}

const isFolder = (stats: Task["stats"]): stats is Stats => typeof stats !== "string" && stats.isDirectory();

export class Inspector {
  readonly #objects: Objects;
  readonly #roots: readonly string[];
  /** An interrupted undo may have left a path empty, or a folder open. */
  readonly #isFinishing: boolean;
  readonly #refs = new RefReader();
  /** Whether each folder is a real one, with no link on the way to it. */
  readonly #realFolders = new Map<string, boolean>();

  constructor(objects: Objects, roots: readonly string[], isFinishing: boolean) {
    this.#objects = objects;
    this.#roots = roots;
    this.#isFinishing = isFinishing;
  }

  #isRealFolder(path: string): boolean {
    let isReal = this.#realFolders.get(path);
    if (isReal === undefined) {
      const stats = this.stat(path);
      isReal = stats === "closed" || isFolder(stats);
      this.#realFolders.set(path, isReal);
    }
    return isReal;
  }

  /** What lies behind a link is not at the path. */
  stat(path: string): Task["stats"] {
    return this.#roots.includes(path) || path === sep || this.#isRealFolder(parentOf(path)) ? statOf(path) : "absent";
  }

  /** What is there, in the form of `expected`. A file that is about to go is stored again, in case its copy is damaged. */
  #entryAt(path: string, stats: Stats, expected: TreeEntry | undefined): TreeEntry {
    const unkept = unkeptEntry(stats, expected?.why ?? "large");
    if (expected?.kind === "unkept" && expected.hash === unkept.hash && !expected.isFolder) return unkept;
    if (stats.isDirectory()) return folderEntry(modeOf(stats));
    const isReadable = (stats.isFile() || stats.isSymbolicLink()) && stats.size <= MAX_FILE_BYTES;
    const read = isReadable ? readEntry(path, stats, () => false) : undefined;
    if (read && read.entry.hash === expected?.hash) this.#objects.put(read.content, read.entry.hash);
    // A file that its step made unreadable can be compared only by its size and mode.
    const looksExpected = expected?.kind === "file" && expected.size === stats.size && expected.mode === modeOf(stats);
    return read?.entry ?? (looksExpected && stats.isFile() ? expected : unkept);
  }

  check(change: TreeChange): Task | "done" | "conflict" {
    const { path, before, after } = change;
    const gitFolder = (before ?? after)?.gitFolder;
    const stats = gitFolder === undefined ? this.stat(path) : "absent";
    if (stats === "closed") return { ...change, stats };
    let now = stats === "absent" ? undefined : this.#entryAt(path, stats, before);
    if (gitFolder !== undefined) now = this.#refs.entryAt(gitFolder, fromBytes(path));

    if (sameEntry(now, after)) return "done";
    if (sameEntry(now, before)) return { ...change, stats };
    const [wasFolder, willBeFolder] = [before?.kind === "folder", after?.kind === "folder"];
    const isOnlyMode = now?.kind === "folder" && (wasFolder !== willBeFolder || (wasFolder && this.#isFinishing));
    const isHalfway = !now && this.#isFinishing && wasFolder !== willBeFolder;
    return isOnlyMode || isHalfway ? { path, before: now, after, stats } : "conflict";
  }

  #locate(move: Move): ParkedMove | undefined {
    const root = this.#roots
      .filter((candidate) => move.from.startsWith(candidate + sep))
      .toSorted()
      .at(-1);
    const parking = join(root ?? parentOf(move.from), `.paddock-moved-${digestOf(move.identity).slice(0, 12)}`);
    const place = [move.from, parking, move.to].find((path) => {
      const stats = this.stat(path);
      return typeof stats !== "string" && lastingIdentity(stats) === move.identity;
    });
    return place === undefined ? undefined : { ...move, parking, place };
  }

  /** The folders that must be made or opened for the tasks, though no step changed them. */
  #foldersFor(paths: readonly string[], planned: ReadonlySet<string>, conflicts: string[]): Task[] {
    const tasks: Task[] = [];
    const folders = new Set(paths.filter((path) => !this.#roots.includes(path)).map(parentOf));
    for (const folder of folders) {
      const stats = this.stat(folder);
      if (!this.#roots.includes(folder) && folder !== sep) folders.add(parentOf(folder));
      if (planned.has(folder) || stats === "closed") continue;
      if (stats === "absent") tasks.push({ path: folder, after: folderEntry(USUAL_FOLDER_MODE), stats });
      else if (!stats.isDirectory()) conflicts.push(folder);
      else if ((stats.mode & OWNER_ALL) !== OWNER_ALL && stats.uid === process.getuid?.())
        tasks.push({ path: folder, before: folderEntry(modeOf(stats)), after: folderEntry(modeOf(stats)), stats });
    }
    return tasks;
  }

  /** Whether a folder that has to make way holds anything that the undo does not take out. */
  #holdsOthers(folder: string, emptied: ReadonlySet<string>): boolean {
    return (listNames(folder) ?? []).some((name) => {
      const path = folder + sep + name;
      return !emptied.has(path) || (isFolder(statOf(path)) && this.#holdsOthers(path, emptied));
    });
  }

  inspect(changes: readonly TreeChange[]): Inspection {
    const found: Inspection = { tasks: [], moves: [], conflicts: [] };
    const leaving = new Set<string>();
    const arriving = new Set<string>();
    for (const move of movesIn(changes)) {
      const located = this.#locate(move);
      if (!located) found.conflicts.push(move.from);
      else if (located.place !== move.to) found.moves.push(located);
      leaving.add(move.from);
      arriving.add(move.to);
    }
    const waiting = new Set(found.moves.map(({ to }) => to));
    const departing = new Set(found.moves.map(({ place }) => place));

    for (const change of changes) {
      const { path } = change;
      const before = leaving.has(path) ? undefined : change.before;
      const after = arriving.has(path) ? undefined : change.after;
      if (arriving.has(path) && !waiting.has(path)) continue;
      const isVacated =
        departing.has(path) || (found.moves.length > 0 && [...departing].some((place) => path.startsWith(place + sep)));
      const vacated = after ? { path, after, stats: "absent" as const } : "done";
      const outcome = isVacated ? vacated : this.check({ path, before, after });
      if (outcome === "conflict") found.conflicts.push(path);
      else if (outcome !== "done") found.tasks.push(outcome);
    }

    const emptied = new Set([...found.tasks.filter(({ after }) => !after).map(({ path }) => path), ...departing]);
    for (const { path, before, after } of found.tasks) {
      const makesWay = before?.kind === "folder" && (hasContent(after) || waiting.has(path));
      if (makesWay && this.#holdsOthers(path, emptied)) found.conflicts.push(path);
    }
    const inTree = found.tasks.filter(({ before, after }) => (before ?? after)?.kind !== "ref");
    const touched = [...inTree.map(({ path }) => path), ...waiting, ...departing];
    const planned = new Set(found.tasks.map(({ path }) => path));
    found.tasks = [...found.tasks, ...this.#foldersFor(touched, planned, found.conflicts)].toSorted(byPath);
    return found;
  }
}
