import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";
import { isatty } from "node:tty";
import { hurryExit } from "./exit.ts";

/** Keeps a terminal or a reader that goes from crashing this process before it has cleaned up. */
function outliveStreams(): void {
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  const terminals = [0, 1, 2].filter((fd) => isatty(fd));
  process.on("exit", () => {
    // Node restores each terminal's mode as it exits, and aborts if the terminal has gone. It skips a replaced one.
    for (const fd of terminals.filter((terminal) => !isatty(terminal))) {
      closeSync(fd);
      // This takes the number that was just freed. Left closed, it would hang koffi's exit handler.
      openSync(devNull, "r+");
    }
  });
}

/** Resolves when the process is asked to end. From now on, only the caller ends it. */
export function terminated(): Promise<void> {
  outliveStreams();
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      process.on(signal, () => {
        hurryExit();
        resolve();
      });
    }
  });
}
