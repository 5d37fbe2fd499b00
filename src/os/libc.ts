// The few POSIX calls that Node lacks. Each is bound on first use, so importing this costs nothing.
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import type Koffi from "koffi";
import { unless } from "../base/errors.ts";

type Argument = number | bigint | string | NodeJS.TypedArray | (string | null)[] | null;
type Native = (...args: Argument[]) => number;

let loaded: { koffi: typeof Koffi; library: ReturnType<typeof Koffi.load> } | undefined;

export function loadNative(): NonNullable<typeof loaded> {
  if (loaded) return loaded;
  const koffi = createRequire(import.meta.url)("koffi") as typeof Koffi;
  loaded = { koffi, library: koffi.load(null) };
  return loaded;
}

export function errnoError(errno: number, what: string): Error {
  const code = Object.entries(constants.errno).find(([, number]) => number === errno)?.[0] ?? `errno ${errno}`;
  return Object.assign(new Error(`${what}: ${code}`), { code });
}

function bind<Result>(prototype: string, library?: string): (...args: Argument[]) => Result {
  let bound: ((...args: Argument[]) => Result) | undefined;
  return (...args) =>
    (bound ??= (library ? loadNative().koffi.load(library) : loadNative().library).func(prototype) as (
      ...args: Argument[]
    ) => Result)(...args);
}

/** A C function that throws, as Node's own do, when it returns -1. */
export function native(prototype: string, library?: string): Native {
  const call = bind<number | bigint>(prototype, library);
  return (...args) => {
    const result = Number(call(...args));
    if (result !== -1) return result;
    throw errnoError(loadNative().koffi.errno(), /(\w+)\(/.exec(prototype)?.[1] ?? prototype);
  };
}

/** As `native`, for a call that waits. It runs on another thread, and gives -1 for any failure. */
export function nativeAsync(prototype: string): (...args: Argument[]) => Promise<number> {
  let bound: ReturnType<ReturnType<typeof Koffi.load>["func"]> | undefined;
  return (...args) =>
    new Promise((resolve, reject) => {
      bound ??= loadNative().library.func(prototype);
      bound.async(...args, (error: unknown, result: number) => (error ? reject(error) : resolve(Number(result))));
    });
}

export const addressOf = (bytes: Buffer): bigint => BigInt(loadNative().koffi.address(bytes));

export const nativeText = (prototype: string): ((...args: Argument[]) => string) => bind<string>(prototype);

export const fcntl = native("int fcntl(int, int, ...)");
export const ioctl = native("int ioctl(int, unsigned long, ...)");
/** Arguments after the number come as pairs of type and value. */
export const syscall = native("long syscall(long, ...)");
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
