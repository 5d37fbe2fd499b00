// Runs a confined program as if it were this process: with its streams, its signals and its status.
import { constants } from "node:os";
import { isatty } from "node:tty";
import { ignoreErrors } from "../../base/channel.ts";
import type { Command, ProcessTree } from "../../boundary/launch/backend.ts";
import { ProgramError } from "../../os/find-program.ts";
import { isForeground, Pty } from "../../os/pty.ts";
import { FORWARDED_SIGNALS } from "../../protocol/job-control.ts";
import { printNote } from "./exit.ts";
import { COMPLAINT } from "./relay.ts";
import { passStreams, type OpenTerminal } from "./streams.ts";

/** A status, or the signal that this process passed on and that ended the program. */
export type Ending = number | NodeJS.Signals;

export interface ForegroundOptions {
  argv: readonly string[];
  /** Starts the program. Its `env` overrides every other source of variables. */
  spawn: (program: Pick<Command, "argv" | "env" | "stdio" | "terminal" | "onReplan">) => Promise<ProcessTree>;
  /** The variables that `spawn` gives a program. Those that would affect Paddock's own code are passed around it. */
  environment: () => Record<string, string>;
  /** By default the program's terminal is one of the host's. */
  openTerminal?: OpenTerminal;
}

export interface ForegroundResult {
  ending: Ending;
  /** The status, as a shell gives it. */
  code: number;
  /** The end of its error output, or of all that it wrote to its terminal. */
  tail: string;
}

const FROM_TERMINAL: NodeJS.Signals[] = ["SIGINT", "SIGQUIT", "SIGWINCH"];

/** Passes signals on, from the moment that there is a program. Returns those that came. */
function forwardSignals(starting: Promise<ProcessTree>, relaysTerminal: boolean): Set<NodeJS.Signals> {
  const received = new Set<NodeJS.Signals>();
  const atTerminal = !relaysTerminal && [0, 1, 2].some((fd) => isatty(fd) && isForeground(fd));
  const send = (signal: NodeJS.Signals, whom: "program" | "group"): Promise<void> =>
    starting.then(
      (tree) => tree.signal(signal, whom),
      () => {},
    );
  // A relayed terminal is resized and continued by its job control.
  const signals: readonly NodeJS.Signals[] = relaysTerminal
    ? FORWARDED_SIGNALS
    : [...FORWARDED_SIGNALS, "SIGWINCH", "SIGCONT"];
  for (const signal of signals.filter((name) => name in constants.signals)) {
    const whom = signal === "SIGCONT" || (atTerminal && FROM_TERMINAL.includes(signal)) ? "group" : "program";
    process.on(signal, () => void send(signal, whom).then(() => received.add(signal)));
  }
  if (atTerminal)
    process.on("SIGTSTP", () => void send("SIGSTOP", "group").then(() => process.kill(process.pid, "SIGSTOP")));
  return received;
}

/** Resolves when the program and all that it started have gone, and their output has been passed on. */
export async function runInForeground(options: ForegroundOptions): Promise<ForegroundResult> {
  const { argv, spawn, environment, openTerminal = (size) => Promise.resolve(new Pty(size)) } = options;
  const streams = await passStreams(openTerminal);
  const { stdio, jobControl } = streams;
  const terminal = jobControl !== undefined;
  const program = jobControl?.wrap(argv, environment()) ?? { argv, env: {} };
  const starting = spawn({ ...program, stdio, terminal, onReplan: streams.hush });
  const received = forwardSignals(starting, terminal);
  const tree = await starting
    .finally(() => streams.handOver())
    .catch(async (error: unknown) => {
      await streams.finish();
      throw error;
    });
  jobControl?.start(tree);
  const exit = await tree.exited;
  jobControl?.close();
  await tree.stop();
  if (!exit.started) streams.hush();
  const tail = await streams.finish();
  // The terminal may have been closed, and the status must still be the program's.
  ignoreErrors(process.stderr);
  if (!exit.started) {
    const error = exit.explain(tail);
    throw error.code === "command_not_found" ? new ProgramError(126, error.message, error.hint) : error;
  }
  const { code } = exit;
  const signal = [...received].find((name) => code === 128 + constants.signals[name] && name !== "SIGUSR1");
  return { ending: signal ?? code, code, tail: tail.replace(COMPLAINT, "") };
}

/** Dies of the program's signal, which lets a shell's loop end on Ctrl-C. Otherwise it returns the status to exit with. */
export async function endAs(ending: Ending): Promise<number> {
  if (typeof ending === "number") return ending;
  await new Promise((resolve) => process.stderr.write("", resolve));
  process.removeAllListeners(ending).kill(process.pid, ending);
  return 128 + constants.signals[ending];
}

// Entering the alternate screen first makes leaving it harmless where the program never used it. The rest shows the
// cursor, and ends reports of the mouse, the focus and pasting, and the kitty keyboard protocol.
const PLAIN_SCREEN = "\x1b[?1049h\x1b[?1049l\x1b[0m\x1b[?25h\x1b[?1000;1002;1003;1004;1006;2004l\x1b[<u";

/** Tells why Paddock ended a program, which then had no chance to tidy the screen. */
export function tellOfEnd(reason: string): void {
  if (isatty(1) && isatty(2)) process.stderr.write(PLAIN_SCREEN);
  printNote(`The program was stopped: ${reason}.`);
}
