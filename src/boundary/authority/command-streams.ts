// A command's three streams. They are opened here, so that a job can write to a command only through `send`.
import type { Readable } from "node:stream";
import { PaddockError } from "../../base/errors.ts";
import { KIB, MAX_REQUEST_BYTES } from "../../base/limits.ts";
import { closeChildEnds, drainInto, writeEnd } from "../../os/pipes.ts";
import { Pty, type TerminalSize } from "../../os/pty.ts";
import type { Command, ProcessTree } from "../launch/backend.ts";

const TERMINAL_SIZE: TerminalSize = { rows: 50, columns: 200 };
const END_OF_FILE = "\x04";
// A terminal's reports of its kind, its cursor and its modes. None of them can end a line.
const TERMINAL_REPORT = /\x1b\[[?>]?[\d;]*(?:[cnR]|\$y)/g;

/** What `send` writes to: nothing, a pipe, or a terminal. */
export type InputKind = "none" | "pipe" | "terminal";

export interface StreamListener {
  /** Names the command in errors. */
  name: string;
  /** Takes what comes through the pipes. It must be done with the bytes when it returns. */
  onOutput: (stream: "stdout" | "stderr", bytes: Buffer) => void;
}

export interface Terminal {
  size: TerminalSize;
  output: Readable;
  /** Answers the program's queries. Anything but a terminal's reports is dropped. */
  reply: (text: string) => void;
}

export interface Streams {
  /** There when the command has a terminal in place of pipes. */
  terminal?: Terminal;
  send: (text: string, close: boolean) => void;
  /** Call once every process has gone. It passes on what is still in the pipes. */
  drain: () => Promise<unknown>;
  close: () => void;
}

type OpenPty = (size: TerminalSize) => Pty | Promise<Pty>;

interface OpenStreams {
  streams: Streams;
  stdio: Command["stdio"];
  closeChildEnds: () => void;
}

function checkUnreadInput(name: string, bytes: number): void {
  if (bytes <= MAX_REQUEST_BYTES) return;
  throw new PaddockError("limit_exceeded", `${name} is not reading its input.`, "32 MiB are waiting already.");
}

/** With no input the command reads /dev/null, so that it does not wait for what will never come. */
function openPipes(hasInput: boolean, { name, onOutput }: StreamListener): OpenStreams {
  const input = hasInput ? writeEnd() : undefined;
  const stdout = drainInto((bytes) => onOutput("stdout", bytes));
  const stderr = drainInto((bytes) => onOutput("stderr", bytes));
  const ends = input ? [input, stdout, stderr] : [stdout, stderr];

  function send(text: string, close: boolean): void {
    if (!input?.stream.writable) {
      const hint = "start_command with no stdin keeps it open.";
      throw new PaddockError("invalid_argument", `The input of ${name} is closed.`, hint);
    }
    checkUnreadInput(name, input.stream.writableLength);
    if (close) input.stream.end(text, () => input.stream.destroy());
    else input.stream.write(text);
  }

  return {
    streams: {
      send,
      drain: () => Promise.all([stdout.drain(), stderr.drain()]),
      close: () => ends.forEach((end) => end.stream.destroy()),
    },
    stdio: [input?.childFd ?? "ignore", stdout.childFd, stderr.childFd],
    closeChildEnds: () => closeChildEnds(ends),
  };
}

/** The keys that type `text`. Enter sends a carriage return, and Ctrl-D ends the input only at the start of a line. */
function keysFor(text: string, close: boolean): string {
  const keys = text.replace(/\r?\n/g, "\r");
  if (!close) return keys;
  const atLineStart = keys === "" || keys.endsWith("\r");
  return keys + END_OF_FILE.repeat(atLineStart ? 1 : 2);
}

async function openTerminal({ name }: StreamListener, openPty: OpenPty): Promise<OpenStreams> {
  if (process.platform === "win32") {
    const hint = "Without tty, send_input writes to a pipe.";
    throw new PaddockError("invalid_argument", "tty is not available on Windows.", hint);
  }
  const pty = await openPty(TERMINAL_SIZE);

  function send(text: string, close: boolean): void {
    checkUnreadInput(name, pty.unsentBytes);
    pty.write(Buffer.from(keysFor(text, close)));
  }

  function reply(text: string): void {
    const reports = text.match(TERMINAL_REPORT);
    // A program that asks and never reads must not fill memory.
    if (reports && pty.unsentBytes < KIB) pty.write(Buffer.from(reports.join("")));
  }

  return {
    streams: {
      terminal: { size: TERMINAL_SIZE, output: pty.output, reply },
      send,
      drain: () => Promise.resolve(),
      close: () => pty.close(),
    },
    stdio: [pty.childFd, pty.childFd, pty.childFd],
    closeChildEnds: () => closeChildEnds([pty]),
  };
}

/** Opens the streams, queues `stdin`, and calls `spawn` with the command's ends. */
export async function spawnWithStreams(
  { input, stdin }: { input: InputKind; stdin: string | undefined },
  listener: StreamListener,
  spawn: (stdio: Command["stdio"]) => Promise<ProcessTree>,
  openPty: OpenPty = (size) => new Pty(size),
): Promise<{ tree: ProcessTree; streams: Streams }> {
  const isTerminal = input === "terminal";
  const opened = isTerminal
    ? await openTerminal(listener, openPty)
    : openPipes(input === "pipe" || stdin !== undefined, listener);
  const { streams } = opened;
  try {
    if (stdin !== undefined) streams.send(stdin, !isTerminal);
    return { tree: await spawn(opened.stdio), streams };
  } catch (error) {
    streams.close();
    throw error;
  } finally {
    opened.closeChildEnds();
  }
}
