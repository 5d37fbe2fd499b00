// Makes a program on a terminal of its own a job of the person's shell: Ctrl-Z, fg, bg and kill work on it.
import { setTimeout as sleep } from "node:timers/promises";
import type { ProcessTree, Program } from "../../boundary/launch/backend.ts";
import { entryPoint } from "../../os/locations.ts";
import { isForeground } from "../../os/pty.ts";
import { FORWARDED_SIGNALS, lastStopIn, SAVED_VARIABLES } from "../../protocol/job-control.ts";
import type { Keyboard } from "./keyboard.ts";

const RECENT_KEY_MS = 3000;
const SETTLE_MS = 200;
const POLL_FOREGROUND_MS = 100;
const MAX_REPORT_BYTES = 128;
const AFFECTS_NODE = /^(NODE_|LD_|DYLD_|OPENSSL_CONF$)/;

export class JobControl {
  readonly #keyboard: Keyboard;
  readonly #token = `${process.pid}-${Date.now()}`;
  #tree: ProcessTree | undefined;
  #recentOutput = "";
  #lastStop = 0;
  #isHandlingStop = false;
  #wasContinued = false;
  #wasSignalled = false;
  #poll: NodeJS.Timeout | undefined;

  constructor(keyboard: Keyboard) {
    this.#keyboard = keyboard;
  }

  /** What starts `argv` under the confined parent. `environment` is the one that the program is to have. */
  wrap(argv: readonly string[], environment: Record<string, string>): Pick<Program, "argv" | "env"> {
    const saved = Object.entries(environment).filter(([name]) => AFFECTS_NODE.test(name));
    const emptied = Object.fromEntries(saved.map(([name]) => [name, ""]));
    return {
      argv: [process.execPath, entryPoint("job-control"), this.#token, ...argv],
      env: { ...emptied, [SAVED_VARIABLES]: JSON.stringify(Object.fromEntries(saved)) },
    };
  }

  /** Call once the program has started. */
  start(tree: ProcessTree): void {
    this.#tree = tree;
    process.on("SIGTSTP", this.#onStopSignal).on("SIGCONT", this.#onContinue);
    for (const signal of FORWARDED_SIGNALS) process.on(signal, this.#onSignal);
    if (this.#lastStop > 0) void this.#handleStop(false);
  }

  /** Call once the program has ended. */
  close(): void {
    this.#tree = undefined;
    clearInterval(this.#poll);
    process.off("SIGTSTP", this.#onStopSignal).off("SIGCONT", this.#onContinue);
    for (const signal of FORWARDED_SIGNALS) process.off(signal, this.#onSignal);
  }

  /** Looks for the parent's reports in output that has been passed on. */
  readonly read = (output: Buffer): void => {
    const text = this.#recentOutput + output.toString("latin1");
    this.#recentOutput = text.slice(-MAX_REPORT_BYTES);
    const stop = lastStopIn(text, this.#token);
    if (stop === 0 || stop === this.#lastStop) return;
    this.#lastStop = stop;
    // A program that could stop this process at will could send the person's next words to their shell.
    void this.#handleStop(this.#keyboard.wasPressedWithin(RECENT_KEY_MS));
  };

  readonly #onStopSignal = (): void => void this.#handleStop(true);

  readonly #onContinue = (): void => {
    this.#wasContinued = true;
  };

  readonly #onSignal = (): void => {
    this.#wasSignalled = true;
  };

  async #handleStop(isWanted: boolean): Promise<void> {
    if (!this.#tree || this.#isHandlingStop) return;
    this.#isHandlingStop = true;
    if (isWanted) this.#keyboard.pause();
    // Others in its group may still be tidying the screen, as less does under git, and will then stop themselves.
    await sleep(SETTLE_MS);
    if (isWanted) await this.#suspend();
    this.#isHandlingStop = false;
    this.#tree?.signal("SIGCONT", "all");
  }

  /** Resolves when the program may run again. */
  async #suspend(): Promise<void> {
    if (!this.#tree) return;
    clearInterval(this.#poll);
    this.#wasSignalled = false;
    this.#tree.signal("SIGSTOP", "all");
    // The order must have left this process before it stops.
    await new Promise(setImmediate);
    this.#keyboard.release();
    do {
      this.#stopOwnGroup();
      // The handlers of the signals that woke this process have yet to run.
      if (!isForeground(0)) await sleep(SETTLE_MS);
    } while (this.#mustStopAgain());
    if (!this.#tree) return;
    // A shell sends no signal when it brings a running job to the foreground.
    this.#poll = setInterval(() => this.#takeKeyboard(), POLL_FOREGROUND_MS);
    this.#takeKeyboard();
  }

  /** Stops as Ctrl-Z would, with any script around this process. Where no shell could continue it, nothing happens. */
  #stopOwnGroup(): void {
    if (!this.#tree) return;
    this.#wasContinued = false;
    process.off("SIGTSTP", this.#onStopSignal);
    process.kill(0, "SIGTSTP");
    process.on("SIGTSTP", this.#onStopSignal);
  }

  /** After `bg`, an editor would draw over the shell. It does have to run to act on a signal, as from `kill %1`. */
  #mustStopAgain(): boolean {
    const isInBackground = this.#tree !== undefined && this.#wasContinued && !isForeground(0);
    return isInBackground && this.#keyboard.wasReadKeyByKey && !this.#wasSignalled;
  }

  #takeKeyboard(): void {
    if (!isForeground(0)) return;
    clearInterval(this.#poll);
    this.#keyboard.take();
  }
}
