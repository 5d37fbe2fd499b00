// Joins a program to this process's three streams, in a way that lets the end of its error output be read afterwards.
import { closeSync, fstatSync } from "node:fs";
import { isatty } from "node:tty";
import { within } from "../../base/async.ts";
import type { Command } from "../../boundary/launch/backend.ts";
import { closeChildEnds, readEnd } from "../../os/pipes.ts";
import { copySettings, isForeground, sizeOfTerminal, type Pty, type TerminalSize } from "../../os/pty.ts";
import { JobControl } from "./job-control.ts";
import { Keyboard } from "./keyboard.ts";
import { leaveTerminalModes } from "./outlive-terminal.ts";
import { Relay } from "./relay.ts";

const DRAIN_MS = 10_000;

export type OpenTerminal = (size: TerminalSize) => Promise<Pty>;

export interface Passthrough {
  stdio: Command["stdio"];
  /** Set when the program has a terminal of its own. */
  jobControl?: JobControl;
  /** Call once the launcher has its own copies of `stdio`. */
  handOver(): void;
  /** Drops what a failed launcher said, where that can be done. */
  hush: () => void;
  /** Call once the tree has gone. Resolves with the end of what it wrote, where that could be seen. */
  finish(): Promise<string>;
}

/** The program gets a terminal of its own, so Ctrl-C reaches it and not its launchers, and it can keep no hold on yours. */
function throughTerminal(pty: Pty): Passthrough {
  copySettings(0, pty.childFd);
  const keyboard = new Keyboard(pty);
  const jobControl = new JobControl(keyboard);
  const relay = new Relay(pty.output, 1, jobControl.read);
  keyboard.take();
  return {
    stdio: [pty.childFd, pty.childFd, isatty(2) ? pty.childFd : 2],
    jobControl,
    handOver: () => closeSync(pty.childFd),
    hush: relay.hush,
    async finish() {
      const tail = await within(DRAIN_MS, relay.finish());
      keyboard.release();
      pty.close();
      if (!isForeground(0)) leaveTerminalModes();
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
    handOver: () => closeChildEnds([end]),
    hush: relay.hush,
    finish: relay.finish,
  };
}

const UNTOUCHED: Passthrough = {
  stdio: [0, 1, 2],
  handOver() {},
  hush() {},
  finish: () => Promise.resolve(""),
};

export async function passStreams(openTerminal: OpenTerminal): Promise<Passthrough> {
  if (process.platform === "win32") return UNTOUCHED;
  if (isatty(0) && isatty(1) && isForeground(0)) return throughTerminal(await openTerminal(sizeOfTerminal(1)));
  return fstatSync(2).isCharacterDevice() ? UNTOUCHED : throughPipe();
}
