// Carries out what an inspection found to do. Each file is replaced in one rename, so that after a kill every path is
// as it was or as it should be.
import {
  chmodSync,
  closeSync,
  fchmodSync,
  lstatSync,
  mkdirSync,
  openSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
  type Stats,
} from "node:fs";
import { basename, sep } from "node:path";
import { fromBytes, toBytes } from "../../base/bytes.ts";
import { errnoOf, unless } from "../../base/errors.ts";
import { replaceFile } from "../../base/replace.ts";
import { hasContent, parentOf } from "../../history/changes.ts";
import type { Objects } from "../../history/objects.ts";
import type { TreeEntry } from "../../protocol/history.ts";
import { fileError } from "../files/errors.ts";
import { writeInPlace } from "../files/transaction.ts";
import { onDisk, statOf } from "./entries.ts";
import type { Inspection, Inspector, ParkedMove, Task } from "./inspect.ts";
import { enter, leave, withFolder } from "./pinned.ts";
import type { StayReason } from "./plan.ts";
import { restoreRef } from "./restore-refs.ts";

// One name serves all drafts, so that the next try removes what a kill has left.
const DRAFT = ".paddock-000000000000.tmp";
const OWNER_ALL = 0o700;

const isFolder = (entry: TreeEntry | undefined): entry is TreeEntry => entry?.kind === "folder";

function isSameFile(now: Stats | undefined, then: Task["stats"]): boolean {
  if (typeof then === "string") return now === undefined;
  return now?.ino === then.ino && now.size === then.size && now.mtimeMs === then.mtimeMs;
}

function writeDraft(entry: TreeEntry, content: Buffer): void {
  if (entry.kind === "link") return symlinkSync(content, DRAFT);
  const fd = openSync(DRAFT, "wx", 0o600);
  try {
    writeFileSync(fd, content);
    fchmodSync(fd, entry.mode);
  } finally {
    closeSync(fd);
  }
}

export class Restore {
  /** The paths that were left as they are after all. A folder that has come to hold something else has no reason. */
  readonly stayed = new Map<string, StayReason | undefined>();
  /** The paths whose change has been made. */
  readonly done = new Set<string>();
  readonly #objects: Objects;
  readonly #inspector: Inspector;

  constructor(objects: Objects, inspector: Inspector) {
    this.#objects = objects;
    this.#inspector = inspector;
  }

  #each<Item extends { path: string }>(items: readonly Item[], act: (item: Item) => void): void {
    for (const item of items) {
      try {
        if (!this.stayed.has(item.path)) act(item);
      } catch (error) {
        throw fileError(error, fromBytes(item.path));
      }
    }
    // A folder may go or be replaced before the next pass.
    leave();
  }

  #chmodFolder(path: string, mode: number): void {
    const stats = lstatSync(enter(path));
    if (stats.isDirectory() && (stats.mode & 0o7777) !== mode) withFolder(path, (pinned) => chmodSync(pinned, mode));
  }

  /** Opens a folder that is in the way. What could not be seen behind one is checked now. */
  #open(task: Task): void {
    if (task.stats === "closed") {
      const outcome = this.#inspector.check(task);
      if (outcome === "done") return void this.stayed.set(task.path, undefined);
      if (outcome === "conflict" || outcome.stats === "closed") return void this.stayed.set(task.path, "changed");
      Object.assign(task, outcome);
    }
    if (isFolder(task.before)) this.#chmodFolder(task.path, task.before.mode | OWNER_ALL);
  }

  /** A large undo takes a while, and the person may save a file meanwhile. */
  #isStillAsChecked({ path, stats }: Task): boolean {
    if (isSameFile(lstatSync(enter(path), { throwIfNoEntry: false }), stats)) return true;
    this.stayed.set(path, "changed");
    return false;
  }

  #remove(task: Task): void {
    const { path, before, after } = task;
    if (!before || (after && isFolder(before) === isFolder(after))) return;
    if (isFolder(before)) {
      rmSync(enter(path + sep + DRAFT), { force: true });
      const isRemoved = unless(["ENOTEMPTY", "EBUSY", "EEXIST", "EPERM"], () => rmdirSync(enter(path)) ?? true);
      if (!isRemoved) return void this.stayed.set(path, after && "changed");
    } else {
      if (!this.#isStillAsChecked(task)) return;
      unlinkSync(enter(path));
    }
    task.stats = "absent";
    if (!after) this.done.add(path);
  }

  #write(path: string, entry: TreeEntry, content: Buffer): void {
    const name = enter(path);
    try {
      writeDraft(entry, content);
      replaceFile(DRAFT, name);
    } catch (error) {
      const errno = errnoOf(error) ?? "";
      unless(["EROFS", "EACCES", "EPERM"], () => rmSync(DRAFT, { force: true }));
      if (errno === "EEXIST") return this.#write(path, entry, content);
      // A file that was granted by itself lies in a read-only folder, and may be a mount point.
      const isAlone = ["EROFS", "EBUSY", "EACCES", "EPERM"].includes(errno) && entry.kind === "file";
      if (!isAlone || !lstatSync(name, { throwIfNoEntry: false })?.isFile()) throw error;
      writeInPlace(name, content);
      chmodSync(name, entry.mode);
    }
  }

  #create(task: Task): void {
    const { path, after } = task;
    if (isFolder(after) && task.stats === "absent") unless(["EEXIST"], () => mkdirSync(enter(path), OWNER_ALL));
    if (!hasContent(after)) return;
    const content = this.#objects.get(after.hash);
    if (!content) return void this.stayed.set(path, "damaged");
    if (!this.#isStillAsChecked(task)) return;
    this.#write(path, after, content);
    this.done.add(path);
  }

  #rename(from: string, to: string): void {
    const isTaken = lstatSync(enter(to), { throwIfNoEntry: false }) !== undefined;
    if (isTaken) throw new Error(`it is in the way of ${fromBytes(from)}`);
    withFolder(parentOf(from), (pinned) => replaceFile(onDisk(toBytes(pinned) + sep + basename(from)), enter(to)));
  }

  /** A folder that holds a denied path cannot be moved: it is a mount point here, or Seatbelt pins it. */
  #park({ from, to, parking }: ParkedMove): void {
    const isParked = unless(["EXDEV", "EBUSY", "EPERM"], () => this.#rename(from, parking) ?? true);
    if (!isParked) this.stayed.set(from, "unmovable").set(to, undefined);
  }

  #restoreRef({ path, before, after }: Task): void {
    const content = after && this.#objects.get(after.hash);
    if (after && !content) return void this.stayed.set(path, "damaged");
    restoreRef((before ?? after)?.gitFolder ?? "", path, content);
    this.done.add(path);
  }

  run({ tasks: all, moves }: Inspection): void {
    const isRef = ({ before, after }: Task): boolean => (before ?? after)?.kind === "ref";
    const tasks = all.filter((task) => !isRef(task));
    const deepestFirst = tasks.toReversed();
    const unparked = moves.filter(({ place, parking }) => place !== parking);
    try {
      this.#each(tasks, (task) => this.#open(task));
      this.#each(
        unparked.map((move) => ({ ...move, path: move.from })),
        (move) => this.#park(move),
      );
      this.#each(deepestFirst, (task) => this.#remove(task));
      this.#each(tasks, (task) => this.#create(task));
      this.#each(
        moves.map((move) => ({ ...move, path: move.to })),
        ({ to, parking }) => {
          this.#rename(parking, to);
          this.done.add(to);
        },
      );
      for (const { path, before, after } of deepestFirst) {
        const entry = this.stayed.has(path) ? before : after;
        if (isFolder(entry) && typeof statOf(path) !== "string") this.#chmodFolder(path, entry.mode);
        if (isFolder(after) && !this.stayed.has(path)) this.done.add(path);
      }
      // A branch that goes may be in the way of one that comes.
      const refs = all.filter(isRef).toSorted((a, b) => Number(Boolean(a.after)) - Number(Boolean(b.after)));
      this.#each(refs, (task) => this.#restoreRef(task));
    } finally {
      leave();
    }
  }
}
