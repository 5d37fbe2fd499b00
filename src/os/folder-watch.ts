// Tells which entries of some folders have changed. The kernel queues an event as part of the change itself, so
// `take` misses nothing that happened before it was called.
import { closeSync } from "node:fs";
import { join } from "node:path";
import { errnoOf, messageOf } from "../base/errors.ts";
import { KIB } from "../base/limits.ts";
import {
  IN_ATTRIB,
  IN_CLOSE_WRITE,
  IN_CREATE,
  IN_DELETE,
  IN_DONT_FOLLOW,
  IN_IGNORED,
  IN_MOVED_FROM,
  IN_MOVED_TO,
  IN_ONLYDIR,
  IN_Q_OVERFLOW,
  maxWatches,
  openInotify,
  readEvents,
  watchFolder,
} from "./inotify.ts";
import { pollReadable } from "./native.ts";

const NAMES = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_ATTRIB;
const IN_MASK_ADD = 0x20000000;
// Changes come in bursts, and one look serves them all.
const SETTLE_MS = 10;
// A job that changes files without end must not keep this process reading.
const MAX_READS = 16;

export class FolderWatch {
  /** Why changes may go unseen, if they may. */
  failure: string | undefined;
  readonly #onChange: () => void;
  readonly #folders = new Map<number, string>();
  readonly #buffer = Buffer.allocUnsafeSlow(64 * KIB);
  #fd: number | undefined;
  #maxFolders = 0;
  #timer: NodeJS.Timeout | undefined;
  #stopPolling: (() => void) | undefined;

  /** `onChange` is called shortly after there is something to take, and then not until after the next `take`. */
  constructor(onChange: () => void) {
    this.#onChange = onChange;
    try {
      if (process.platform !== "linux") throw new Error("this system has no inotify");
      this.#fd = openInotify();
      // The person's editor and dev server need watches too.
      this.#maxFolders = maxWatches() / 4;
      this.#stopPolling = this.#poll(this.#fd);
    } catch (error) {
      this.failure = messageOf(error);
    }
  }

  #poll(fd: number): () => void {
    return pollReadable(fd, () => {
      this.#stopPolling?.();
      this.#stopPolling = undefined;
      this.#timer = setTimeout(this.#onChange, SETTLE_MS).unref();
    });
  }

  /** `folder` is a byte string. Call before listing it. Returns whether the watch is new. */
  add(folder: string, what: "names" | "names_and_contents"): boolean {
    if (this.#fd === undefined) return false;
    const mask = NAMES | (what === "names" ? 0 : IN_CLOSE_WRITE) | IN_MASK_ADD | IN_ONLYDIR | IN_DONT_FOLLOW;
    try {
      if (this.#folders.size >= this.#maxFolders) throw new Error("there are too many folders");
      const watch = watchFolder(this.#fd, folder, mask);
      const isNew = !this.#folders.has(watch);
      this.#folders.set(watch, folder);
      return isNew;
    } catch (error) {
      if (!["ENOENT", "ENOTDIR", "EACCES", "ENAMETOOLONG", "ELOOP"].includes(errnoOf(error) ?? ""))
        this.failure ??= messageOf(error);
      return false;
    }
  }

  /** Each changed path as a byte string, with whether the entry is new. Undefined when anything may have changed. */
  take(): Map<string, boolean> | undefined {
    if (this.#fd === undefined) return undefined;
    clearTimeout(this.#timer);
    this.#stopPolling ??= this.#poll(this.#fd);
    const changes = new Map<string, boolean>();
    let isComplete = this.failure === undefined;
    for (let reads = 0; reads < MAX_READS; reads++) {
      const events = readEvents(this.#fd, this.#buffer);
      if (events.length === 0) return isComplete ? changes : undefined;
      for (const { watch, mask, name } of events) {
        const folder = this.#folders.get(watch);
        if (mask & IN_Q_OVERFLOW) isComplete = false;
        if (mask & IN_IGNORED) this.#folders.delete(watch);
        if (folder === undefined || name === "") continue;
        const path = join(folder, name);
        changes.set(path, changes.get(path) === true || (mask & (IN_CREATE | IN_MOVED_TO)) !== 0);
      }
    }
    return undefined;
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#stopPolling?.();
    this.#stopPolling = undefined;
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}
