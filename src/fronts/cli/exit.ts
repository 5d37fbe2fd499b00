import { failureOf, PaddockError } from "../../base/errors.ts";
import { visible } from "../../base/text.ts";

/** Paddock's own failures, as with `env` and `timeout`: a status that programs do not use. */
export const FAILURE_STATUS = 125;

let isUrgent = false;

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

/** From now on, `exit` waits only a moment for what was printed. */
export function hurryExit(): void {
  isUrgent = true;
}

/** The process will end with `FAILURE_STATUS`, whatever status it is given later. */
export function markFailed(): void {
  process.exitCode = FAILURE_STATUS;
  hurryExit();
}

/** Ends the process once what was printed has left it. */
export function exit(status: number): void {
  process.exitCode ||= status;
  process.stdout.on("error", () => process.exit());
  // A reader that has stalled must not keep a process alive that was told to end.
  if (isUrgent) setTimeout(() => process.exit(), 1000);
  process.stderr.write("", () => process.stdout.write("", () => process.exit()));
}
