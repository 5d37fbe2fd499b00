import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";
import { isatty } from "node:tty";

/** Node restores each terminal's mode as it exits, and aborts if the terminal has gone. It skips a replaced one. */
export function outliveTerminal(): void {
  const terminals = [0, 1, 2].filter((fd) => isatty(fd));
  process.on("exit", () => {
    for (const fd of terminals.filter((terminal) => !isatty(terminal))) {
      closeSync(fd);
      // This takes the number that was just freed. Left closed, it would hang koffi's exit handler.
      openSync(devNull, "r+");
    }
  });
}
