// Binds C functions, each on first use, so that importing one costs nothing. Only files in this folder may.
import { createRequire } from "node:module";
import { constants } from "node:os";
import type Koffi from "koffi";
import { koffiFolder } from "./locations.ts";

type Argument = number | bigint | string | NodeJS.TypedArray | (string | null)[] | null;
type Native = (...args: Argument[]) => number;

let loaded: { koffi: typeof Koffi; library: ReturnType<typeof Koffi.load> } | undefined;

function loadNative(): NonNullable<typeof loaded> {
  if (loaded) return loaded;
  const koffi = createRequire(import.meta.filename)(koffiFolder()) as typeof Koffi;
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
  return throwing(bind(prototype, library), /(\w+)\(/.exec(prototype)?.[1] ?? prototype);
}

/** A Linux system call that not every libc has a function for. */
export function systemCall(name: string, number: number, parameters: string): Native {
  const call = throwing(bind(`long syscall(long, ${parameters})`), name);
  return (...args) => call(number, ...args);
}

function throwing(call: (...args: Argument[]) => number | bigint, name: string): Native {
  return (...args) => {
    const result = Number(call(...args));
    if (result !== -1) return result;
    throw errnoError(loadNative().koffi.errno(), name);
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

/** Calls `onReadable` while there is something to read, without keeping Node running. Returns the function that stops. */
export function pollReadable(fd: number, onReadable: () => void): () => void {
  const handle = loadNative().koffi.node.poll(fd, { readable: true }, onReadable);
  handle.unref();
  return () => handle.close();
}
