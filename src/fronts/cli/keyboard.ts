// Passes the keys and the size of the person's terminal to a program's terminal.
import { ignoreErrors } from "../../base/channel.ts";
import { makeRaw, sizeOfTerminal, type Pty } from "../../os/pty.ts";

const ESCAPE = "\x1b";
/** What follows the escape in a key of kitty's or xterm's extended keyboard, which editors and agents switch on. */
const ENCODED_KEY = /^\[[\d;:]+[u~]/;

/** A program can make the terminal send input, by asking it a question. Those answers begin with an escape. */
function isKey(input: Buffer): boolean {
  const text = input.toString("latin1");
  return !text.startsWith(ESCAPE) || ENCODED_KEY.test(text.slice(1));
}

export class Keyboard {
  /** Whether the program had switched line editing off when the last key came. */
  wasReadKeyByKey = false;
  readonly #pty: Pty;
  #restore: (() => void) | undefined;
  #lastKeyAt = -Infinity;

  constructor(pty: Pty) {
    this.#pty = pty;
    ignoreErrors(process.stdin);
  }

  /** Call only in the foreground. */
  take(): void {
    this.#restore ??= makeRaw(0);
    this.#resize();
    process.on("exit", this.release).on("SIGWINCH", this.#resize);
    process.stdin.on("data", this.#type).resume();
  }

  /** Leaves further keys to whoever reads the terminal next. */
  pause(): void {
    this.#lastKeyAt = -Infinity;
    process.stdin.off("data", this.#type).pause();
  }

  /** Gives the terminal its modes back. */
  readonly release = (): void => {
    this.pause();
    process.off("exit", this.release).off("SIGWINCH", this.#resize);
    this.#restore?.();
    this.#restore = undefined;
  };

  wasPressedWithin(milliseconds: number): boolean {
    return performance.now() - this.#lastKeyAt < milliseconds;
  }

  readonly #resize = (): void => this.#pty.resize(sizeOfTerminal(1));

  readonly #type = (input: Buffer): void => {
    if (isKey(input)) {
      this.#lastKeyAt = performance.now();
      this.wasReadKeyByKey = !this.#pty.editsLines();
    }
    this.#pty.write(input);
  };
}
