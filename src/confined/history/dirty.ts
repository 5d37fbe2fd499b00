// Tells which paths may have changed, so that a snapshot need not walk the tree. The kernel queues an event as part of
// the change itself, and the queue is read only when asked: nothing is late, and nothing wakes an idle session.
import { closeSync } from "node:fs";
import { unless } from "../../base/errors.ts";
import * as inotify from "../../os/inotify.ts";
import { isWithin } from "../../os/paths.ts";

/** After one of these, all below the path is in doubt too. */
const DEEP = inotify.IN_CREATE | inotify.IN_MOVED_TO | inotify.IN_ATTRIB;
const SHALLOW = inotify.IN_MODIFY | inotify.IN_CLOSE_WRITE | inotify.IN_MOVED_FROM | inotify.IN_DELETE;
const MASK = DEEP | SHALLOW | inotify.IN_ONLYDIR | inotify.IN_DONT_FOLLOW;
// A job that writes without end must not keep a snapshot reading.
const MAX_READS = 64;

export interface Dirty {
  /** Each path, and whether all below it is in doubt too. */
  paths: Map<string, boolean>;
  /** False when other paths may have changed as well. */
  isComplete: boolean;
}

export class DirtyPaths {
  #fd: number | undefined;
  #budget = 0;
  #paths = new Map<string, boolean>();
  #overflowed = false;
  readonly #folders = new Map<number, string>();
  readonly #buffer = Buffer.allocUnsafeSlow(256 * 1024);

  /** It takes `share` of the watches that this user may have. The person's editor and dev server need some too. */
  constructor(share: number) {
    if (process.platform !== "linux") return;
    this.#fd = unless(["EMFILE", "ENFILE", "ENOSYS", "ENOMEM"], () => inotify.openInotify());
    this.#budget = inotify.maxWatches() * share;
  }

  /** Call before listing the folder. Returns false when there is no watch to be had. */
  tryToWatch(folder: string): boolean {
    const fd = this.#fd;
    if (fd === undefined || this.#folders.size >= this.#budget) return false;
    const add = (): number =>
      unless(["ENOENT", "ENOTDIR", "EACCES"], () => inotify.watchFolder(fd, folder, MASK)) ?? -1;
    const watch = unless(["ENOSPC", "ENOMEM", "ENAMETOOLONG"], add);
    if (watch !== undefined) this.#folders.set(watch, folder);
    return watch !== undefined;
  }

  /** As `tryToWatch`. After a failure no answer is complete. */
  watch(folder: string): void {
    if (!this.tryToWatch(folder)) this.close();
  }

  /** A watch follows its folder when that is moved, and would go on telling of the old path. */
  forget(folder: string): void {
    for (const [watch, path] of this.#folders) if (isWithin(path, folder)) this.#folders.delete(watch);
  }

  #readQueue(fd: number): void {
    for (let read = 0; read < MAX_READS; read++) {
      const events = inotify.readEvents(fd, this.#buffer);
      if (events.length === 0) return;
      for (const { watch, mask, name } of events) {
        const folder = this.#folders.get(watch);
        if (mask & inotify.IN_Q_OVERFLOW) this.#overflowed = true;
        if (mask & inotify.IN_IGNORED) this.#folders.delete(watch);
        if (folder === undefined) continue;
        const path = name === "" ? folder : `${folder}/${name}`;
        this.#paths.set(path, this.#paths.get(path) === true || (mask & DEEP) !== 0);
      }
    }
    this.#overflowed = true;
  }

  peek(): Dirty {
    if (this.#fd !== undefined) this.#readQueue(this.#fd);
    return { paths: this.#paths, isComplete: this.#fd !== undefined && !this.#overflowed };
  }

  /** As `peek`, and starts afresh. */
  take(): Dirty {
    const dirty = this.peek();
    this.#paths = new Map();
    this.#overflowed = false;
    return dirty;
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}
