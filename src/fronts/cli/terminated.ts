import { hurryExit } from "./exit.ts";
import { outliveTerminal } from "./outlive-terminal.ts";

/** Keeps a terminal or a reader that goes from crashing this process before it has cleaned up. */
function outliveStreams(): void {
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  outliveTerminal();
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
