// The few POSIX calls that Node lacks.
import { readdirSync } from "node:fs";
import { constants } from "node:os";
import { unless } from "../base/errors.ts";
import { errnoError, fcntl, native } from "./native.ts";

// Node exports libuv's functions on every system.
const pipe = native("int uv_pipe(int *, int, int)");
const handleOf = native("intptr_t uv_get_osfhandle(int)");
const lockFile = native("int LockFileEx(intptr_t, uint32_t, uint32_t, uint32_t, uint32_t, void *)", "kernel32.dll");
const dup = native("int dup(int)");
const flock = native("int flock(int, int)");

const F_SETFD = 2;
const UV_NONBLOCK_PIPE = 0x40;

export function setCloseOnExec(fd: number, close: boolean): void {
  fcntl(fd, F_SETFD, "int", close ? 1 : 0);
}

export function duplicate(fd: number): number {
  const copy = dup(fd);
  setCloseOnExec(copy, true);
  return copy;
}

/** Keeps descriptors that this process inherited, or that a library leaked, out of its children. */
export function sealDescriptors(): void {
  for (const fd of readdirSync("/dev/fd").map(Number)) if (fd > 2) unless(["EBADF"], () => setCloseOnExec(fd, true));
}

/** A real pipe. Node's own are sockets, which a program cannot reopen as /dev/stderr. */
export function openPipe(kept: "read" | "write"): { read: number; write: number } {
  const ends = new Int32Array(2);
  const status = pipe(ends, kept === "read" ? UV_NONBLOCK_PIPE : 0, kept === "write" ? UV_NONBLOCK_PIPE : 0);
  if (status !== 0) throw errnoError(-status, "pipe");
  const [read = -1, write = -1] = ends;
  return { read, write };
}

const LOCKS = { shared: 1, exclusive: 2 };
const LOCK_NB = 4;

/** Takes an advisory lock if it is free. The kernel releases it when the holder dies, however it dies. */
export function tryLock(fd: number, kind: keyof typeof LOCKS): boolean {
  // Windows' locks bar reading too, so the byte that is locked lies far past the end.
  if (process.platform === "win32")
    return lockFile(handleOf(fd), kind === "shared" ? 1 : 3, 0, 1, 0, Uint32Array.of(0, 0, 0, 0, 0, 1, 0, 0)) !== 0;
  return unless(["EAGAIN"], () => flock(fd, LOCKS[kind] | LOCK_NB)) === 0;
}

export function exitCodeOf(code: number | null, signal: NodeJS.Signals | null): number {
  return signal ? 128 + constants.signals[signal] : (code ?? 1);
}
