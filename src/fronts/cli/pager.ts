// Prints long output as git does: through the person's pager on a terminal, and as it is anywhere else.
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { errnoOf } from "../../base/errors.ts";
import { MIB } from "../../base/limits.ts";
import { findPager, type PagerCommand } from "./pager-command.ts";

const READER_GONE = ["EPIPE", "ECONNRESET", "ERR_STREAM_PREMATURE_CLOSE", "ERR_STREAM_DESTROYED"];
// A shell's statuses for a program that cannot be run, and for one that is not there.
const NOT_STARTED = [126, 127];
// More than a pipe holds, so a pager that has taken this much did start.
const MAX_KEPT_LENGTH = 4 * MIB;

/** Makes each piece only when there is room for it, and stops when the reader goes. It leaves `output` open. */
async function send(pieces: Iterable<string>, output: Writable): Promise<void> {
  // A write may still fail after the last piece was handed over.
  output.on("error", () => {});
  try {
    await pipeline(pieces, output, { end: false });
  } catch (error) {
    if (!READER_GONE.includes(errnoOf(error) ?? "")) throw error;
  }
}

/** Pieces that can be read a second time, as long as the first reader took only a few. */
class Replay {
  readonly #source: Iterator<string>;
  #kept: string[] | undefined = [];
  #keptLength = 0;

  constructor(pieces: Iterable<string>) {
    this.#source = pieces[Symbol.iterator]();
  }

  get canRestart(): boolean {
    return this.#kept !== undefined;
  }

  *fromStart(): Generator<string> {
    yield* this.#kept ?? [];
    for (let next = this.#source.next(); !next.done; next = this.#source.next()) {
      if (this.#keptLength > MAX_KEPT_LENGTH) this.#kept = undefined;
      this.#kept?.push(next.value);
      this.#keptLength += next.value.length;
      yield next.value;
    }
  }

  close(): void {
    this.#source.return?.();
  }
}

/** Resolves with whether the pager started, and only once it has given the terminal back. */
async function runPager({ shell, script, cwd, env }: PagerCommand, pieces: Iterable<string>): Promise<boolean> {
  // Ctrl-C and Ctrl-\ are the pager's to handle. Neither this process nor the shell may leave it behind on the terminal.
  const leaveToPager = (): void => {};
  process.on("SIGINT", leaveToPager).on("SIGQUIT", leaveToPager);
  const pager = spawn(shell, ["-c", `trap : INT QUIT; ${script}`], { cwd, env, stdio: ["pipe", "inherit", "inherit"] });
  const exited = once(pager, "exit");
  // Told to end, this process sends no more, and still waits for the pager.
  let isTerminated = false;
  const terminate = (): void => {
    isTerminated = true;
    pager.stdin.destroy();
  };
  process.on("SIGTERM", terminate);
  try {
    await send(pieces, pager.stdin);
  } finally {
    pager.stdin.end();
    await exited;
    process.off("SIGINT", leaveToPager).off("SIGQUIT", leaveToPager).off("SIGTERM", terminate);
  }
  if (isTerminated) process.kill(process.pid, "SIGTERM");
  return !NOT_STARTED.includes(pager.exitCode ?? 0);
}

/**
 * The pieces must be safe for a terminal already. `alsoWritable` names folders that an agent could write, beyond the
 * projects and the configured ones, such as those that were granted to a session.
 */
export async function printPaged(pieces: Iterable<string>, alsoWritable: readonly string[] = []): Promise<void> {
  const pager = process.stdout.isTTY ? await findPager(alsoWritable) : undefined;
  if (!pager) return send(pieces, process.stdout);
  const replay = new Replay(pieces);
  try {
    const started = await runPager(pager, replay.fromStart());
    if (!started && replay.canRestart) await send(replay.fromStart(), process.stdout);
  } finally {
    replay.close();
  }
}
