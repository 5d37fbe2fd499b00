// Linux's queue of changes in folders, read on demand. Node's own watcher cannot be asked whether it has caught up.
import { constants, readFileSync, readSync } from "node:fs";
import { unless } from "../base/errors.ts";
import { native } from "./native.ts";

const init = native("int inotify_init1(int)");
const addWatch = native("int inotify_add_watch(int, const void *, uint32_t)");

// From <sys/inotify.h>.
export const IN_MODIFY = 0x2;
export const IN_ATTRIB = 0x4;
export const IN_CLOSE_WRITE = 0x8;
export const IN_MOVED_FROM = 0x40;
export const IN_MOVED_TO = 0x80;
export const IN_CREATE = 0x100;
export const IN_DELETE = 0x200;
export const IN_Q_OVERFLOW = 0x4000;
export const IN_IGNORED = 0x8000;
export const IN_ONLYDIR = 0x1000000;
export const IN_DONT_FOLLOW = 0x2000000;
const IN_CLOEXEC = 0x80000;

// The layout of `struct inotify_event`. The name follows the header, padded with zeros.
const MASK_OFFSET = 4;
const NAME_LENGTH_OFFSET = 12;
const HEADER_BYTES = 16;

const USUAL_MAX_WATCHES = 8192;

export interface InotifyEvent {
  watch: number;
  mask: number;
  /** One character for each byte. It is empty for an event on the folder itself. */
  name: string;
}

/** Returns the descriptor of a new queue, whose reads never block. */
export function openInotify(): number {
  return init(constants.O_NONBLOCK | IN_CLOEXEC);
}

/** `folder` has one character for each byte. Returns the number by which events name it. */
export function watchFolder(fd: number, folder: string, mask: number): number {
  return addWatch(fd, Buffer.from(`${folder}\0`, "latin1"), mask);
}

/** The oldest events, as many as fit in `buffer`. There are none when the queue is empty. */
export function readEvents(fd: number, buffer: Buffer): InotifyEvent[] {
  const length = unless(["EAGAIN"], () => readSync(fd, buffer)) ?? 0;
  const events: InotifyEvent[] = [];
  for (let start = 0; start < length;) {
    const end = start + HEADER_BYTES + buffer.readUInt32LE(start + NAME_LENGTH_OFFSET);
    events.push({
      watch: buffer.readInt32LE(start),
      mask: buffer.readUInt32LE(start + MASK_OFFSET),
      name: buffer.toString("latin1", start + HEADER_BYTES, end).replace(/\0+$/, ""),
    });
    start = end;
  }
  return events;
}

/** How many watches all of this user's programs may have together. */
export function maxWatches(): number {
  const text = unless(["ENOENT", "EACCES"], () => readFileSync("/proc/sys/fs/inotify/max_user_watches", "utf8"));
  return Number(text ?? USUAL_MAX_WATCHES);
}
