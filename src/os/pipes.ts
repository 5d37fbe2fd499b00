import type { Readable } from "node:stream";
import { closeSync, readSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import { settles } from "../base/async.ts";
import { ignoreErrors } from "../base/channel.ts";
import { unless } from "../base/errors.ts";
import { KIB } from "../base/limits.ts";
import { openPipe } from "./libc.ts";

/** This process's end of a pipe, and the descriptor to give a child and then close. */
export interface PipeEnd {
  stream: Socket;
  childFd: number;
  closed: Promise<void>;
}

function pipeEnd(options: SocketConstructorOpts, childFd: number): PipeEnd {
  const stream = ignoreErrors(new Socket(options));
  return { stream, childFd, closed: new Promise((resolve) => stream.once("close", () => resolve())) };
}

export function writeEnd(): PipeEnd {
  const { read, write } = openPipe("write");
  return pipeEnd({ fd: write, readable: false, writable: true }, read);
}

export function readEnd(): PipeEnd {
  const { read, write } = openPipe("read");
  return pipeEnd({ fd: read, readable: true, writable: false }, write);
}

// Enough for the largest pipe that a program may ask for.
const MAX_PIPE_READS = 32;
// One buffer serves every pipe, so a flood of output makes no garbage.
const buffer = Buffer.allocUnsafe(64 * KIB);

/** A pipe whose bytes go to `consume`, which must be done with them when it returns. */
export function drainInto(consume: (bytes: Buffer) => void): PipeEnd & { drain: () => Promise<unknown> } {
  const { read, write } = openPipe("read");
  const callback = (length: number): boolean => {
    consume(buffer.subarray(0, length));
    return true;
  };
  const options = { fd: read, readable: true, writable: false, onread: { buffer, callback } };
  const end = pipeEnd(options, write);
  end.stream.resume();
  /** Takes what is in the pipe now. Its end may come much later: a process can pass it to another. */
  async function drain(): Promise<unknown> {
    if (process.platform === "win32") return settles(500, end.closed);
    for (let reads = 0; reads < MAX_PIPE_READS && !end.stream.destroyed; reads++) {
      const length = unless(["EAGAIN"], () => readSync(read, buffer));
      if (!length) break;
      callback(length);
    }
    return undefined;
  }
  return { ...end, drain };
}

/** Call once the launcher has its own copies. */
export function closeChildEnds(ends: readonly Pick<PipeEnd, "childFd">[]): void {
  for (const { childFd } of ends) closeSync(childFd);
}

const TAIL_LENGTH = 4000;

/** The end of what a launcher has said, once it has closed its end. */
export function tailOf(stream: Readable): Promise<string> {
  let tail = "";
  stream.setEncoding("utf8").on("data", (text: string) => (tail = (tail + text).slice(-TAIL_LENGTH)));
  return new Promise((resolve) => stream.once("close", () => resolve(tail)));
}
