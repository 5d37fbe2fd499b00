// Tells which paths may have changed, so that a snapshot need not walk the tree. The kernel queues an event as part of
// the change itself, and the queue is read only when asked: nothing is late, and nothing wakes an idle session.
import { closeSync, constants, readFileSync, readSync } from "node:fs";
import { unless } from "../../base/errors.ts";
import { native } from "../../os/native.ts";

const init = native("int inotify_init1(int)");
const addWatch = native("int inotify_add_watch(int, const void *, uint32_t)");

const [MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE] = [0x2, 0x4, 0x8, 0x40, 0x80, 0x100, 0x200];
const [OVERFLOW, IGNORED, ONLY_FOLDER, DONT_FOLLOW, CLOEXEC] = [0x4000, 0x8000, 0x1000000, 0x2000000, 0x80000];
const MASK = MODIFY | ATTRIB | CLOSE_WRITE | MOVED_FROM | MOVED_TO | CREATE | DELETE | ONLY_FOLDER | DONT_FOLLOW;

export class DirtyPaths {
  #fd: number | undefined;
  #budget = 0;
  readonly #folders = new Map<number, string>();
  readonly #buffer = Buffer.allocUnsafeSlow(256 * 1024);

  constructor() {
    if (process.platform !== "linux") return;
    this.#fd = unless(["EMFILE", "ENFILE", "ENOSYS", "ENOMEM"], () => init(constants.O_NONBLOCK | CLOEXEC));
    // The person's editor and dev server need watches too.
    this.#budget =
      Number(
        unless(["ENOENT", "EACCES"], () => readFileSync("/proc/sys/fs/inotify/max_user_watches", "utf8")) ?? 8192,
      ) / 4;
  }

  /** Call before listing the folder. */
  watch(folder: string): void {
    const fd = this.#fd;
    if (fd === undefined) return;
    const add = (): number =>
      unless(["ENOENT", "ENOTDIR", "EACCES"], () => addWatch(fd, Buffer.from(`${folder}\0`, "latin1"), MASK)) ?? -1;
    const watch = this.#folders.size < this.#budget ? unless(["ENOSPC", "ENOMEM", "ENAMETOOLONG"], add) : undefined;
    if (watch !== undefined) return void this.#folders.set(watch, folder);
    closeSync(fd);
    this.#fd = undefined;
  }

  /** Each path, and whether all below it is in doubt too. Undefined when only a full walk can tell. */
  take(): Map<string, boolean> | undefined {
    const [fd, buffer] = [this.#fd, this.#buffer];
    if (fd === undefined) return undefined;
    const dirty = new Map<string, boolean>();
    let overflowed = false;
    // A job that writes without end must not keep this reading.
    for (let round = 0, length = buffer.length; length > buffer.length - 512; round++) {
      if (round === 64) return undefined;
      length = unless(["EAGAIN"], () => readSync(fd, buffer)) ?? 0;
      for (let at = 0; at < length; at += 16 + buffer.readUInt32LE(at + 12)) {
        const [watch, mask] = [buffer.readInt32LE(at), buffer.readUInt32LE(at + 4)];
        const name = buffer.toString("latin1", at + 16, at + 16 + buffer.readUInt32LE(at + 12)).replace(/\0+$/, "");
        const folder = this.#folders.get(watch);
        overflowed ||= (mask & OVERFLOW) !== 0;
        if (mask & IGNORED) this.#folders.delete(watch);
        if (folder === undefined) continue;
        const path = name === "" ? folder : `${folder}/${name}`;
        dirty.set(path, dirty.get(path) === true || (mask & (CREATE | MOVED_TO | ATTRIB)) !== 0);
      }
    }
    return overflowed ? undefined : dirty;
  }
}
