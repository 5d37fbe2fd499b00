import { once } from "node:events";
import { settles } from "../../base/async.ts";
import { KIB } from "../../base/limits.ts";
import type { Terminal } from "../../boundary/authority/command-streams.ts";
import type { Job } from "./job.ts";
import { TerminalText } from "./terminal-text.ts";

const QUIET_MS = 1000;
const MAX_UNPARSED_BYTES = 128 * KIB;

/** Turns what a job writes to its terminal into the job's output. */
export interface Screen {
  peek(): string;
  flush(): Promise<void>;
  /** Call once every process has gone. It takes in what is left, and frees the screen. */
  finish(): Promise<void>;
}

export function openScreen(job: Job, { size, output, reply }: Terminal): Screen {
  const emit = (text: string): void => (text === "" ? undefined : job.append("stdout", Buffer.from(text)));
  const screen = new TerminalText(size, emit, reply);
  const ended = once(output, "close");
  // So that the person's timeline does not wait for the agent to look.
  const quiet = setTimeout(() => screen.flush(), QUIET_MS);
  let [unparsed, closed] = [0, false];
  output.on("data", (bytes: Buffer) => {
    if ((unparsed += bytes.length) > MAX_UNPARSED_BYTES) output.pause();
    void screen.write(bytes).then(() => {
      if ((unparsed -= bytes.length) <= MAX_UNPARSED_BYTES) output.resume();
      if (closed) return;
      quiet.refresh();
      job.notify();
    });
  });
  return {
    peek: () => (closed ? "" : screen.peek()),
    flush: () => Promise.resolve(closed ? undefined : screen.flush()),
    async finish() {
      // The terminal may have been passed to a process of another job.
      await settles(
        5000,
        ended.then(() => screen.write(Buffer.alloc(0))),
      );
      screen.flush();
      closed = true;
      clearTimeout(quiet);
      screen.close();
    },
  };
}
