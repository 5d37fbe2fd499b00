import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";
import { isatty } from "node:tty";

/** Node restores each terminal's mode as it exits, unless the descriptor has been replaced. */
function replace(fd: number): void {
  closeSync(fd);
  // This takes the number that was just freed. Left closed, it would hang koffi's exit handler.
  openSync(devNull, "r+");
}

/** Node would abort as it exits, if the terminal has gone. */
export function outliveTerminal(): void {
  const terminals = [0, 1, 2].filter((fd) => isatty(fd));
  process.on("exit", () => {
    for (const fd of terminals.filter((terminal) => !isatty(terminal))) replace(fd);
  });
}

/** For a process that ends in the background, where the terminal's modes are the shell's to set. */
export function leaveTerminalModes(): void {
  process.on("exit", () => {
    for (const fd of [0, 1, 2].filter((stream) => isatty(stream))) replace(fd);
  });
}
