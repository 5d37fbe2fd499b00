// Joins a program to this process's three streams, in a way that lets the end of its error output be read afterwards.
import { closeSync, fstatSync, openSync, readSync, write } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isatty } from "node:tty";
import { promisify } from "node:util";
import { deferred, settles } from "../../base/async.ts";
import { errnoOf, unless } from "../../base/errors.ts";
import type { Command } from "../../boundary/launch/backend.ts";
import { EXPLAINED_BYTES } from "../../explain/outcome.ts";
import { closeChildEnds, readEnd } from "../../os/pipes.ts";
import { handOverSettings, isForeground, Pty, sizeOfTerminal } from "../../os/pty.ts";

export interface Passthrough {
  stdio: Command["stdio"];
  terminal: boolean;
  /** Call once the launcher has its own copies of `stdio`. */
  handOver(): void;
  /** Drops what a failed launcher said, where that is still possible. */
  hush?: () => void;
  /** Call once the tree has gone. Resolves with the end of what it wrote, where that could be seen. */
  finish(): Promise<string>;
}

const DRAIN_MS = 10_000;

export class Tail {
  #bytes: Buffer = Buffer.alloc(0);

  readonly add = (chunk: Buffer): void => {
    this.#bytes =
      chunk.length >= EXPLAINED_BYTES ? chunk : Buffer.concat([this.#bytes.subarray(-EXPLAINED_BYTES), chunk]);
  };

  toString(): string {
    return this.#bytes.subarray(-EXPLAINED_BYTES).toString();
  }
}

/** The program gets a terminal of its own, so Ctrl-C reaches it and not its launchers, and it can keep no hold on yours. */
function throughTerminal(): Passthrough {
  const pty = new Pty(sizeOfTerminal(1));
  const restore = handOverSettings(0, pty.childFd);
  const tail = new Tail();
  process.on("exit", restore).on("SIGWINCH", () => pty.resize(sizeOfTerminal(1)));
  process.stdin.on("data", (keys: Buffer) => pty.write(keys)).on("error", () => {});
  pty.output.on("data", tail.add).pipe(
    process.stdout.on("error", () => {}),
    { end: false },
  );
  return {
    stdio: [pty.childFd, pty.childFd, isatty(2) ? pty.childFd : 2],
    terminal: true,
    handOver: () => closeSync(pty.childFd),
    async finish() {
      await settles(DRAIN_MS, pty.closed);
      process.stdin.pause();
      restore();
      return tail.toString();
    },
  };
}

/** Not through Node's own streams: making one turns a pipe non-blocking for every process that shares it. */
async function writeToStderr(bytes: Buffer): Promise<void> {
  for (let done = 0; done < bytes.length;) {
    done += await promisify(write)(2, bytes.subarray(done)).then(
      ({ bytesWritten }) => bytesWritten,
      (error: unknown) => (errnoOf(error) === "EAGAIN" ? sleep(5, 0) : Promise.reject(error)),
    );
  }
}

function throughPipe(): Passthrough {
  const end = readEnd();
  const tail = new Tail();
  // One pipe for both keeps their order, as `2>&1` asked.
  const [output, errors] = [fstatSync(1), fstatSync(2)];
  const joined = output.ino === errors.ino && output.dev === errors.dev;
  // A first word from bwrap waits, since Paddock may try again, or say it better.
  const finishing = deferred();
  let held: Buffer | undefined;
  let [atStart, hushed] = [true, false];
  async function relay(): Promise<void> {
    for await (const chunk of end.stream as AsyncIterable<Buffer>) {
      tail.add(chunk);
      // bwrap writes one line in several pieces.
      const bytes = held ? Buffer.concat([held, chunk]) : chunk;
      const length = atStart ? (/^(bwrap: .*\n?)*/.exec(bytes.toString("latin1", 0, 4096))?.[0].length ?? 0) : 0;
      if (length > 0) held = bytes.subarray(0, length);
      if (length === bytes.length) continue;
      await release();
      await writeToStderr(bytes.subarray(length));
    }
    await finishing.promise;
    await release();
  }
  async function release(): Promise<void> {
    atStart = false;
    if (held && !hushed) await writeToStderr(held);
    held = undefined;
  }
  // When the reader has gone the pipe is closed, and the program finds out as it would have by itself.
  const relayed = relay().catch(() => {});
  return {
    stdio: [0, joined ? end.childFd : 1, end.childFd],
    terminal: false,
    handOver: () => closeChildEnds([end]),
    hush: () => (hushed = true),
    async finish() {
      finishing.resolve();
      await relayed;
      return tail.toString();
    },
  };
}

function untouched(): Passthrough {
  const start = fstatSync(2).size;
  function readBack(): string {
    const stats = fstatSync(2);
    const fd = stats.isFile() ? unless(["EACCES", "ENOENT"], () => openSync("/dev/fd/2", "r")) : undefined;
    if (fd === undefined) return "";
    const bytes = Buffer.alloc(EXPLAINED_BYTES);
    const length = unless(["EBADF"], () =>
      readSync(fd, bytes, 0, bytes.length, Math.max(start, stats.size - bytes.length)),
    );
    closeSync(fd);
    return bytes.toString("utf8", 0, length ?? 0);
  }
  return { stdio: [0, 1, 2], terminal: false, handOver() {}, finish: () => Promise.resolve(readBack()) };
}

export function passStreams(): Passthrough {
  if (process.platform === "win32") return untouched();
  if (isatty(0) && isatty(1) && isForeground(0)) return throughTerminal();
  const errors = fstatSync(2);
  return errors.isFIFO() || errors.isSocket() ? throughPipe() : untouched();
}
