// Joins a program to this process's three streams, in a way that lets the end of its error output be read afterwards.
import { closeSync, fstatSync, write } from "node:fs";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { isatty } from "node:tty";
import { promisify } from "node:util";
import { within } from "../../base/async.ts";
import { ignoreErrors } from "../../base/channel.ts";
import { errnoOf } from "../../base/errors.ts";
import type { Command } from "../../boundary/launch/backend.ts";
import { EXPLAINED_BYTES } from "../../explain/outcome.ts";
import { closeChildEnds, readEnd } from "../../os/pipes.ts";
import { handOverSettings, isForeground, Pty, sizeOfTerminal } from "../../os/pty.ts";

const DRAIN_MS = 10_000;
const MAX_COMPLAINT_BYTES = 4096;
/** What bwrap has said before the program's first word. */
export const COMPLAINT: RegExp = /^(bwrap: [^\n]*\n?)*/;

export interface Passthrough {
  stdio: Command["stdio"];
  terminal: boolean;
  /** Call once the launcher has its own copies of `stdio`. */
  handOver(): void;
  /** Drops what a failed launcher said, where that can be done. */
  hush: () => void;
  /** Call once the tree has gone. Resolves with the end of what it wrote, where that could be seen. */
  finish(): Promise<string>;
}

/** Not through Node's own streams: making one turns a pipe non-blocking for every process that shares it. */
async function writeAll(fd: number, bytes: Buffer): Promise<void> {
  for (let done = 0; done < bytes.length;) {
    try {
      done += (await promisify(write)(fd, bytes.subarray(done))).bytesWritten;
    } catch (error) {
      if (errnoOf(error) !== "EAGAIN") throw error;
      await sleep(5);
    }
  }
}

/** Passes output on, and keeps its end. A first word from bwrap waits, since Paddock may plan again or say it better. */
class Relay {
  readonly #fd: number;
  readonly #relayed: Promise<void>;
  #tail: Buffer = Buffer.alloc(0);
  /** Undefined once the program itself has spoken. */
  #complaint: Buffer | undefined = Buffer.alloc(0);
  #isHushed = false;

  constructor(source: Readable, fd: number) {
    this.#fd = fd;
    // When the reader has gone the source is closed, and the program finds out as it would have by itself.
    this.#relayed = this.#relay(source).catch(() => {});
  }

  async #relay(source: Readable): Promise<void> {
    for await (const chunk of source as AsyncIterable<Buffer>) {
      this.#tail =
        chunk.length >= EXPLAINED_BYTES ? chunk : Buffer.concat([this.#tail.subarray(-EXPLAINED_BYTES), chunk]);
      let bytes = chunk;
      if (this.#complaint) {
        // bwrap writes one line in several pieces.
        const all = Buffer.concat([this.#complaint, chunk]);
        const length = COMPLAINT.exec(all.toString("latin1", 0, MAX_COMPLAINT_BYTES))?.[0].length ?? 0;
        this.#complaint = all.subarray(0, length);
        bytes = all.subarray(length);
        if (bytes.length > 0) await this.#releaseComplaint();
      }
      await writeAll(this.#fd, bytes);
    }
  }

  async #releaseComplaint(): Promise<void> {
    const complaint = this.#complaint;
    this.#complaint = undefined;
    if (complaint && !this.#isHushed) await writeAll(this.#fd, complaint);
  }

  readonly hush = (): void => {
    this.#isHushed = true;
  };

  readonly finish = async (): Promise<string> => {
    await this.#relayed;
    await this.#releaseComplaint().catch(() => {});
    return this.#tail.subarray(-EXPLAINED_BYTES).toString();
  };
}

/** The program gets a terminal of its own, so Ctrl-C reaches it and not its launchers, and it can keep no hold on yours. */
function throughTerminal(): Passthrough {
  const pty = new Pty(sizeOfTerminal(1));
  const restore = handOverSettings(0, pty.childFd);
  const relay = new Relay(pty.output, 1);
  const resize = (): void => pty.resize(sizeOfTerminal(1));
  const type = (keys: Buffer): void => pty.write(keys);
  process.on("exit", restore).on("SIGWINCH", resize);
  ignoreErrors(process.stdin).on("data", type).resume();
  return {
    stdio: [pty.childFd, pty.childFd, isatty(2) ? pty.childFd : 2],
    terminal: true,
    handOver: () => closeSync(pty.childFd),
    hush: relay.hush,
    async finish() {
      const tail = await within(DRAIN_MS, relay.finish());
      process.stdin.off("data", type).pause();
      process.off("SIGWINCH", resize);
      restore();
      return tail ?? "";
    },
  };
}

function throughPipe(): Passthrough {
  const end = readEnd();
  const relay = new Relay(end.stream, 2);
  // One pipe for both keeps their order, as `2>&1` asked.
  const [output, errors] = [fstatSync(1), fstatSync(2)];
  const isJoined = output.ino === errors.ino && output.dev === errors.dev;
  return {
    stdio: [0, isJoined ? end.childFd : 1, end.childFd],
    terminal: false,
    handOver: () => closeChildEnds([end]),
    hush: relay.hush,
    finish: relay.finish,
  };
}

const UNTOUCHED: Passthrough = {
  stdio: [0, 1, 2],
  terminal: false,
  handOver() {},
  hush() {},
  finish: () => Promise.resolve(""),
};

export function passStreams(): Passthrough {
  if (process.platform === "win32") return UNTOUCHED;
  if (isatty(0) && isatty(1) && isForeground(0)) return throughTerminal();
  return fstatSync(2).isCharacterDevice() ? UNTOUCHED : throughPipe();
}
