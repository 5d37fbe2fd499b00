import { failureOf, PaddockError } from "../../base/errors.ts";
import { visible } from "../../base/text.ts";

/** Paddock's own failures, as with `env` and `timeout`: a status that programs do not use. */
export const FAILURE_STATUS = 125;

let wasTerminated = false;

/** Otherwise SIGUSR1 would open Node's debugger, and with it this process, to anybody on the loopback. */
export function refuseDebugger(): void {
  if (process.platform !== "win32") process.on("SIGUSR1", () => {});
}

export function printNote(text: string): void {
  process.stderr.write(`paddock: ${visible(text)}\n`);
}

export function printFailure(error: unknown): void {
  const { code, message, hint } = failureOf(error);
  if (!(error instanceof PaddockError)) return printNote(message);
  printNote(
    `${code === "sandbox_setup_failed" ? `${code}: ` : ""}${message}${/[.?!]$/.test(message) ? "" : "."} ${hint}`,
  );
}

/** Ends the process once what was printed has left it. */
export function exit(status: number): void {
  process.exitCode = status;
  process.stdout.on("error", () => process.exit());
  // A reader that has stalled must not keep a process alive that was told to end.
  if (wasTerminated) setTimeout(() => process.exit(), 1000);
  process.stderr.write("", () => process.stdout.write("", () => process.exit()));
}

/** Resolves when the process is asked to end. */
export function terminated(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      process.on(signal, () => {
        wasTerminated = true;
        resolve();
      });
    }
  });
}
