// Compares a plan with the disk. All is checked before anything is touched, and what is already as it should be is
// accepted, so that an interrupted undo can be finished.
import type { Stats } from "node:fs";
import { join, sep } from "node:path";
import { fromBytes } from "../../base/bytes.ts";
import { digestOf } from "../../base/secrets.ts";
import { byPath, hasContent, movesIn, parentOf, sameEntry, type Move } from "../../history/changes.ts";
import type { Objects } from "../../history/objects.ts";
import { ancestorsOf, isWithin } from "../../os/paths.ts";
import { MAX_FILE_BYTES, type TreeChange, type TreeEntry } from "../../protocol/history.ts";
import { isDraft } from "../files/transaction.ts";
import {
  folderEntry,
  lastingIdentity,
  listNames,
  modeOf,
  PARKING_PREFIX,
  readEntry,
  statOf,
  unkeptEntry,
} from "./entries.ts";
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
    // This folder is there before and after, and on the same mount as both ends.
    const folder = ancestorsOf(move.from).find((above) => isWithin(parentOf(move.to), above)) ?? sep;
    const parking = join(folder, PARKING_PREFIX + digestOf(move.identity).slice(0, 12));
    const place = [move.from, parking, move.to].find((path) => {
      const stats = this.stat(path);
      return typeof stats !== "string" && lastingIdentity(stats) === move.identity;
    });
    if (place !== undefined) return { ...move, parking, place };
    // What is kept gets a new identity when a later step is undone, so it is known by its place.
    const places = move.isAdopted ? [move.from, ...(this.#isFinishing ? [parking, move.to] : [])] : [];
    const taken = places.find((path) => typeof this.stat(path) !== "string");
    return taken === undefined ? undefined : { ...move, parking, place: taken };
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

  /** Whether a folder that has to make way holds anything that the undo neither removes nor moves. */
  #holdsOthers(folder: string, removed: ReadonlySet<string>, moved: ReadonlySet<string>): boolean {
    return (listNames(folder) ?? []).some((name) => {
      const path = folder + sep + name;
      if (moved.has(path) || isDraft(name)) return false;
      return !removed.has(path) || (isFolder(statOf(path)) && this.#holdsOthers(path, removed, moved));
    });
  }

  /** Checks each change, as if what is being moved had already left. */
  #checkAround(changes: readonly TreeChange[], moves: readonly ParkedMove[], found: Inspection): void {
    const leaving = new Set(moves.map(({ from }) => from));
    const arriving = new Set(moves.map(({ to }) => to));
    const places = new Set(moves.map(({ place }) => place));
    for (const change of changes) {
      const { path } = change;
      const before = leaving.has(path) ? undefined : change.before;
      const after = arriving.has(path) ? undefined : change.after;
      const isInMoved = places.size > 0 && [path, ...ancestorsOf(path)].some((folder) => places.has(folder));
      const onceVacated = after ? { path, after, stats: "absent" as const } : "done";
      const outcome = isInMoved ? onceVacated : this.check({ path, before, after });
      if (outcome === "conflict") found.conflicts.push(path);
      else if (outcome !== "done") found.tasks.push(outcome);
    }
  }

  inspect(changes: readonly TreeChange[]): Inspection {
    const found: Inspection = { tasks: [], moves: [], conflicts: [] };
    const moves = movesIn(changes).flatMap((move) => {
      const located = this.#locate(move);
      if (!located) found.conflicts.push(move.from);
      return located ?? [];
    });
    if (found.conflicts.length > 0) return found;
    found.moves = moves.filter(({ place, to }) => place !== to);
    this.#checkAround(changes, moves, found);

    const awaited = new Set(found.moves.map(({ to }) => to));
    const moved = new Set(found.moves.map(({ place }) => place));
    const removed = new Set(found.tasks.filter(({ after }) => !after).map(({ path }) => path));
    for (const { path, before, after } of found.tasks) {
      const makesWay = before?.kind === "folder" && (hasContent(after) || awaited.has(path));
      if (makesWay && this.#holdsOthers(path, removed, moved)) found.conflicts.push(path);
    }
    const inTree = found.tasks.filter(({ before, after }) => (before ?? after)?.kind !== "ref");
    const touched = [...inTree.map(({ path }) => path), ...awaited, ...moved];
    const planned = new Set(found.tasks.map(({ path }) => path));
    found.tasks = [...found.tasks, ...this.#foldersFor(touched, planned, found.conflicts)].toSorted(byPath);
    return found;
  }
}
