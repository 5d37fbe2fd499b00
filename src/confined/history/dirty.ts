// Tells which paths may have changed, so that a snapshot need not walk the tree. The kernel queues an event as part of
// the change itself, and the queue is read only when asked: nothing is late, and nothing wakes an idle session.
import { closeSync } from "node:fs";
import { unless } from "../../base/errors.ts";
import * as inotify from "../../os/inotify.ts";

/** After one of these, all below the path is in doubt too. */
const DEEP = inotify.IN_CREATE | inotify.IN_MOVED_TO | inotify.IN_ATTRIB;
const SHALLOW = inotify.IN_MODIFY | inotify.IN_CLOSE_WRITE | inotify.IN_MOVED_FROM | inotify.IN_DELETE;
const MASK = DEEP | SHALLOW | inotify.IN_ONLYDIR | inotify.IN_DONT_FOLLOW;
// A job that writes without end must not keep a snapshot reading.
const MAX_READS = 64;

export class DirtyPaths {
  #fd: number | undefined;
  #budget = 0;
  #dirty = new Map<string, boolean>();
  #overflowed = false;
  readonly #folders = new Map<number, string>();
  readonly #buffer = Buffer.allocUnsafeSlow(256 * 1024);

  constructor() {
    if (process.platform !== "linux") return;
    this.#fd = unless(["EMFILE", "ENFILE", "ENOSYS", "ENOMEM"], () => inotify.openInotify());
    // The person's editor and dev server need watches too.
    this.#budget = inotify.maxWatches() / 4;
  }

  /** Call before listing the folder. */
  watch(folder: string): void {
    const fd = this.#fd;
    if (fd === undefined) return;
    const add = (): number =>
      unless(["ENOENT", "ENOTDIR", "EACCES"], () => inotify.watchFolder(fd, folder, MASK)) ?? -1;
    const watch = this.#folders.size < this.#budget ? unless(["ENOSPC", "ENOMEM", "ENAMETOOLONG"], add) : undefined;
    if (watch !== undefined) return void this.#folders.set(watch, folder);
    closeSync(fd);
    this.#fd = undefined;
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
        this.#dirty.set(path, this.#dirty.get(path) === true || (mask & DEEP) !== 0);
      }
    }
    this.#overflowed = true;
  }

  /** Each path, and whether all below it is in doubt too. Undefined when only a full walk can tell. */
  peek(): Map<string, boolean> | undefined {
    if (this.#fd === undefined) return undefined;
    this.#readQueue(this.#fd);
    return this.#overflowed ? undefined : this.#dirty;
  }

  /** As `peek`, and starts afresh. */
  take(): Map<string, boolean> | undefined {
    const dirty = this.peek();
    this.#dirty = new Map();
    this.#overflowed = false;
    return dirty;
  }
}
