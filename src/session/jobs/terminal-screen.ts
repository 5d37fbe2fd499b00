// Turns what a job writes to its terminal into the job's output, through an emulator of the job's own. The session only
// passes bytes on. When the emulator falls behind, the terminal is not read, and the program waits as on a slow screen.
import { type Deferred, deferred, settles } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import { KIB, MIB } from "../../base/limits.ts";
import { clip } from "../../base/text.ts";
import type { Terminal } from "../../boundary/authority/command-streams.ts";
import type { TerminalSize } from "../../os/pty.ts";
import { MAX_TERMINAL_REQUEST_BYTES } from "../../protocol/terminal.ts";
import type { Emulator } from "../workers/terminal-emulator.ts";
import type { Job } from "./job.ts";

const MAX_BACKLOG_BYTES = 32 * KIB;
// More than the kernel and the stream can hold of a terminal whose programs have gone.
const MAX_FINAL_BACKLOG_BYTES = MIB;
const QUIET_MS = 1000;
const FLUSH_WAIT_MS = 1000;
const HANG_UP_WAIT_MS = 5000;
const STOPPED_WAIT_MS = 2000;
const MAX_FAILURES_IN_A_ROW = 3;

export type StartEmulator = (size: TerminalSize) => Emulator;

export class TerminalScreen {
  readonly #job: Job;
  readonly #terminal: Terminal;
  readonly #startEmulator: StartEmulator;
  readonly #hungUp: Promise<void>;
  /** Flushes when the program falls silent, so that the person's timeline does not wait for the agent to look. */
  readonly #quietTimer = setTimeout(() => void this.flush(), QUIET_MS);
  #emulator: Emulator | undefined;
  #failures = 0;

  /** The bytes that have been read and not yet emulated, beginning with those that the emulator has now. */
  #backlog = Buffer.alloc(0);
  #backlogLimit = MAX_BACKLOG_BYTES;
  #emulating: Promise<void> | undefined;
  #pending = "";
  /** Whether the pending text went into the output, which the emulator learns with the next bytes. */
  #flushed = false;
  /** A flush that waits for the bytes that were read before it. */
  #waitingFlush: { bytesLeft: number; done: Deferred<void> } | undefined;
  #closed = false;

  constructor(job: Job, terminal: Terminal, startEmulator: StartEmulator) {
    this.#job = job;
    this.#terminal = terminal;
    this.#startEmulator = startEmulator;
    this.#emulator = startEmulator(terminal.size);
    this.#hungUp = new Promise((resolve) => terminal.output.once("close", resolve));
    terminal.output.on("data", (bytes: Buffer) => this.#receive(bytes));
  }

  /** What the screen shows that is not in the job's output yet. */
  get pending(): string {
    return this.#pending;
  }

  /** Moves that text into the job's output. It does not wait long for a slow emulator. */
  async flush(): Promise<void> {
    if (this.#closed || !this.#emulating) return this.#flushNow();
    this.#waitingFlush ??= { bytesLeft: this.#backlog.length, done: deferred() };
    await settles(FLUSH_WAIT_MS, this.#waitingFlush.done.promise);
  }

  /** Call once every process has gone. It takes in what is left, but gives a job that was stopped only a moment. */
  async finish(): Promise<void> {
    const rest = this.#emulateRest();
    await Promise.race([rest, this.#job.until(() => this.#job.stopRequest !== undefined)]);
    await settles(STOPPED_WAIT_MS, rest);
    this.#flushNow();
    if (this.#backlog.length > 0) this.#append(`\n[the last ${this.#backlog.length} bytes were not drawn]\n`);
    this.close();
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#quietTimer);
    this.#backlog = Buffer.alloc(0);
    this.#emulator?.close();
  }

  async #emulateRest(): Promise<void> {
    const { output } = this.#terminal;
    this.#backlogLimit = MAX_FINAL_BACKLOG_BYTES;
    output.resume();
    // The terminal may have been passed to a process of another job, and then it never hangs up.
    await settles(HANG_UP_WAIT_MS, this.#hungUp);
    this.#backlogLimit = 0;
    output.pause();
    await this.#emulating;
  }

  #receive(bytes: Buffer): void {
    if (this.#closed) return;
    this.#backlog = Buffer.concat([this.#backlog, bytes]);
    if (this.#backlog.length >= this.#backlogLimit) this.#terminal.output.pause();
    this.#emulating ??= this.#emulateBacklog();
  }

  async #emulateBacklog(): Promise<void> {
    while (this.#backlog.length > 0) {
      const bytes = this.#backlog.subarray(0, MAX_TERMINAL_REQUEST_BYTES);
      await this.#emulate(bytes);
      if (this.#closed) break;
      this.#backlog = this.#backlog.subarray(bytes.length);
      if (this.#backlog.length < this.#backlogLimit) this.#terminal.output.resume();
      this.#advanceFlush(bytes.length);
      this.#quietTimer.refresh();
      this.#job.notify();
    }
    this.#emulating = undefined;
  }

  /** A new emulator gets the same bytes once more, in case the last one was killed while it was idle. */
  async #emulate(bytes: Buffer): Promise<void> {
    while (this.#failures < MAX_FAILURES_IN_A_ROW) {
      try {
        this.#emulator ??= this.#startEmulator(this.#terminal.size);
        const { text, pending, reports } = await this.#emulator.write(bytes, this.#flushed);
        if (this.#closed) return;
        this.#failures = 0;
        this.#flushed = false;
        this.#pending = pending;
        this.#append(text);
        this.#terminal.reply(reports);
        return;
      } catch (error) {
        if (this.#closed) return;
        this.#dropEmulator(error);
      }
    }
  }

  #dropEmulator(error: unknown): void {
    this.#emulator?.close();
    this.#emulator = undefined;
    this.#flushNow();
    this.#flushed = false;
    this.#failures += 1;
    if (this.#failures === 1) this.#append("\n[the terminal was reset]\n");
    if (this.#failures === MAX_FAILURES_IN_A_ROW) {
      void this.#job.stop("stopped", `its terminal failed: ${clip(messageOf(error), 300)}`);
    }
  }

  #advanceFlush(emulatedBytes: number): void {
    const flush = this.#waitingFlush;
    if (!flush) return;
    flush.bytesLeft -= emulatedBytes;
    if (flush.bytesLeft > 0) return;
    this.#waitingFlush = undefined;
    this.#flushNow();
    flush.done.resolve();
  }

  #flushNow(): void {
    const text = this.#pending;
    this.#pending = "";
    this.#flushed = true;
    this.#append(text);
  }

  #append(text: string): void {
    if (text !== "") this.#job.append("stdout", Buffer.from(text));
  }
}
