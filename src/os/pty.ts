// Pseudo-terminals. Both ends are opened close-on-exec, so no other child can inherit one.
import { closeSync, constants, openSync, readSync, writeSync } from "node:fs";
import type { SocketConstructorOpts } from "node:net";
import { Readable } from "node:stream";
import { ReadStream } from "node:tty";
import { ignoreErrors } from "../base/channel.ts";
import { unless } from "../base/errors.ts";
import { KIB } from "../base/limits.ts";
import { duplicate } from "./libc.ts";
import { ioctl, native, nativeText } from "./native.ts";

const grantpt = native("int grantpt(int)");
const unlockpt = native("int unlockpt(int)");
const ptsname = nativeText("const char *ptsname(int)");
const ttyname = nativeText("const char *ttyname(int)");
const tcgetattr = native("int tcgetattr(int, void *)");
const tcsetattr = native("int tcsetattr(int, int, void *)");
const cfmakeraw = native("void cfmakeraw(void *)");
const tcgetpgrp = native("int tcgetpgrp(int)");
const getpgrp = native("int getpgrp()");

const [TIOCGWINSZ, TIOCSWINSZ] = process.platform === "darwin" ? [0x40087468, 0x80087467] : [0x5413, 0x5414];
const TIOCGPTPEER = 0x5441;
const O_CLOEXEC = 0x80000;
const TCSANOW = 0;
// Where `c_lflag` lies in a termios structure, and its flag for line editing.
const [LOCAL_FLAGS_OFFSET, ICANON] = process.platform === "darwin" ? [24, 0x100] : [12, 0x2];
const RETRY_MS = 10;

export interface TerminalSize {
  rows: number;
  columns: number;
}

export function sizeOfTerminal(fd: number): TerminalSize {
  const size = new Uint16Array(4);
  ioctl(fd, TIOCGWINSZ, "void *", size);
  return { rows: size[0] ?? 0, columns: size[1] ?? 0 };
}

export const nameOfTerminal = (fd: number): string => ttyname(fd);

/** Whether `fd` is this process's terminal, and the keys go to this process. */
export function isForeground(fd: number): boolean {
  return process.platform !== "win32" && unless(["ENOTTY", "EBADF", "EIO"], () => tcgetpgrp(fd)) === getpgrp();
}

function settingsOf(fd: number): Buffer {
  const settings = Buffer.alloc(256);
  tcgetattr(fd, settings);
  return settings;
}

export function copySettings(from: number, to: number): void {
  tcsetattr(to, TCSANOW, settingsOf(from));
}

/** Has a terminal pass every byte untouched. Returns the function that undoes it. */
export function makeRaw(fd: number): () => void {
  const settings = settingsOf(fd);
  const raw = Buffer.from(settings);
  cfmakeraw(raw);
  tcsetattr(fd, TCSANOW, raw);
  return () => void unless(["EIO", "ENOTTY"], () => tcsetattr(fd, TCSANOW, settings));
}

function openPeer(master: number): number {
  const flags = constants.O_RDWR | constants.O_NOCTTY;
  unlockpt(master);
  // The terminal's name may belong to another mount namespace, so Linux is asked for the other end itself.
  if (process.platform === "linux") return ioctl(master, TIOCGPTPEER, "long", flags | O_CLOEXEC);
  grantpt(master);
  return openSync(ptsname(master), flags);
}

export class Pty {
  /** The program's end. Close it once the program has its own copy. */
  readonly childFd: number;
  readonly output = new Readable({ read: () => this.#reader.resume() });
  /** Resolves when no process holds the other end any more. */
  readonly closed: Promise<void>;
  readonly #master: number;
  readonly #reader: ReadStream;
  #unsent = Buffer.alloc(0);

  /** `multiplexer` decides in whose /dev/pts the terminal appears. */
  constructor(size: TerminalSize, multiplexer: string = "/dev/ptmx") {
    const { O_RDWR, O_NOCTTY, O_NONBLOCK } = constants;
    this.#master = openSync(multiplexer, O_RDWR | O_NOCTTY | O_NONBLOCK);
    this.childFd = openPeer(this.#master);
    const buffer = Buffer.allocUnsafeSlow(64 * KIB);
    const callback = (length: number): boolean => this.output.push(Buffer.from(buffer.subarray(0, length)));
    // The stream closes the descriptor that it is given, so it gets a copy.
    this.#reader = ignoreErrors(
      new ReadStream(duplicate(this.#master), { onread: { buffer, callback } } as SocketConstructorOpts),
    );
    this.#reader.on("close", () => {
      if (this.output.destroyed) return;
      // libuv takes a hang-up after a short read for the end, but a terminal gives out 4 KiB at a time.
      for (let length; (length = unless(["EIO", "EAGAIN"], () => readSync(this.#master, buffer)));) callback(length);
      this.output.push(null);
    });
    this.closed = new Promise((resolve) => this.output.once("close", resolve));
    this.resize(size);
  }

  get unsentBytes(): number {
    return this.#unsent.length;
  }

  /** Whether its program reads whole lines, and not single keys. */
  editsLines(): boolean {
    return (settingsOf(this.#master).readUInt32LE(LOCAL_FLAGS_OFFSET) & ICANON) !== 0;
  }

  resize({ rows, columns }: TerminalSize): void {
    ioctl(this.#master, TIOCSWINSZ, "void *", Uint16Array.of(rows, columns, 0, 0));
  }

  /** Types `bytes`. Node would block on a terminal whose program does not read, so the waiting is done here. */
  write(bytes: Buffer): void {
    const idle = this.#unsent.length === 0;
    this.#unsent = Buffer.concat([this.#unsent, bytes]);
    if (idle) this.#send();
  }

  #send(): void {
    if (this.output.destroyed) return;
    const sent = unless(["EAGAIN", "EIO"], () => writeSync(this.#master, this.#unsent)) ?? 0;
    this.#unsent = this.#unsent.subarray(sent);
    if (this.#unsent.length > 0) setTimeout(() => this.#send(), RETRY_MS);
  }

  close(): void {
    this.output.destroy();
    this.#reader.destroy();
    closeSync(this.#master);
  }
}
