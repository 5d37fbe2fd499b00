import { settles } from "../../base/async.ts";
import { PaddockError } from "../../base/errors.ts";
import { KIB, MAX_REQUEST_BYTES } from "../../base/limits.ts";
import type { Command } from "../../boundary/launch/backend.ts";
import { closeChildEnds, drainInto, writeEnd } from "../../os/pipes.ts";
import { Pty } from "../../os/pty.ts";
import type { Job } from "./job.ts";

/** What connects a command's three streams to its job. */
export interface JobStreams {
  stdio: Command["stdio"];
  /** Call once the launcher has its own copies of `stdio`. */
  handOver(): void;
  /** Call once the tree has gone: takes in what it left unread. */
  drain(): Promise<unknown>;
  close(): void;
}

const TERMINAL_SIZE = { rows: 50, columns: 200 };
const QUIET_MS = 1000;
const MAX_UNPARSED_BYTES = 128 * KIB;

function checkUnread(job: Job, bytes: number): void {
  if (bytes > MAX_REQUEST_BYTES)
    throw new PaddockError("limit_exceeded", `${job.id} is not reading its input.`, "32 MiB are waiting already.");
}

/** With no `stdin` and no `keepOpen` the command reads /dev/null, so that nothing waits for input that will never come. */
export function pipeStreams(job: Job, stdin: string | undefined, keepOpen: boolean): JobStreams {
  const input = stdin === undefined && !keepOpen ? undefined : writeEnd();
  const stdout = drainInto((bytes) => job.append("stdout", bytes));
  const stderr = drainInto((bytes) => job.append("stderr", bytes));
  const ends = [stdout, stderr, ...(input ? [input] : [])];
  function send(text: string, close: boolean): void {
    if (!input?.stream.writable)
      throw new PaddockError(
        "invalid_argument",
        `The input of ${job.id} is closed.`,
        "start_command with no stdin keeps it open.",
      );
    checkUnread(job, input.stream.writableLength);
    if (close) input.stream.end(text, () => input.stream.destroy());
    else input.stream.write(text);
  }
  job.input = { isTerminal: false, send, peek: () => "", flush() {} };
  if (stdin !== undefined) send(stdin, true);
  return {
    stdio: [input?.childFd ?? "ignore", stdout.childFd, stderr.childFd],
    handOver: () => closeChildEnds(ends),
    drain: () => Promise.all([stdout.drain(), stderr.drain()]),
    close: () => ends.forEach((end) => end.stream.destroy()),
  };
}

export async function terminalStreams(job: Job, stdin: string | undefined): Promise<JobStreams> {
  if (process.platform === "win32")
    throw new PaddockError(
      "invalid_argument",
      "tty is not available on Windows.",
      "Without tty, send_input writes to a pipe.",
    );
  const { TerminalText } = await import("./terminal-text.ts");
  const pty = new Pty(TERMINAL_SIZE);
  const emit = (text: string): void => (text === "" ? undefined : job.append("stdout", Buffer.from(text)));
  const screen = new TerminalText(
    TERMINAL_SIZE,
    emit,
    (reply) => pty.unsentBytes < KIB && pty.write(Buffer.from(reply)),
  );
  // So that the person's timeline does not wait for the agent to look.
  const quiet = setTimeout(() => screen.flush(), QUIET_MS);
  let [unparsed, closed] = [0, false];
  pty.output.on("data", (bytes: Buffer) => {
    if ((unparsed += bytes.length) > MAX_UNPARSED_BYTES) pty.output.pause();
    void screen.write(bytes).then(() => {
      if ((unparsed -= bytes.length) <= MAX_UNPARSED_BYTES) pty.output.resume();
      if (closed) return;
      quiet.refresh();
      job.changed();
    });
  });
  function send(text: string, close: boolean): void {
    checkUnread(job, pty.unsentBytes);
    // The Enter key sends a carriage return. Ctrl-D ends the input only at the start of a line.
    pty.write(
      Buffer.from(text.replace(/\r?\n/g, "\r") + (close ? (/(^|[\r\n])$/.test(text) ? "\x04" : "\x04\x04") : "")),
    );
  }
  job.input = {
    isTerminal: true,
    send,
    peek: () => (closed ? "" : screen.peek()),
    flush: () => closed || screen.flush(),
  };
  if (stdin !== undefined) send(stdin, false);
  return {
    stdio: [pty.childFd, pty.childFd, pty.childFd],
    handOver: () => closeChildEnds([pty]),
    // The terminal may have been passed to a process of another job.
    drain: () =>
      settles(
        5000,
        pty.closed.then(() => screen.write(Buffer.alloc(0))),
      ),
    close() {
      screen.flush();
      closed = true;
      clearTimeout(quiet);
      pty.close();
      screen.close();
    },
  };
}
