// What passes between a command at the person's terminal and the confined parent of its program.

/** The signals that travel from the command, through the parent, to the program. */
export const FORWARDED_SIGNALS: readonly NodeJS.Signals[] = [
  "SIGINT",
  "SIGTERM",
  "SIGHUP",
  "SIGQUIT",
  "SIGUSR1",
  "SIGUSR2",
  "SIGALRM",
];

/** Holds, as JSON, the program's variables that were emptied because they would change how the parent runs. */
export const SAVED_VARIABLES = "PADDOCK_SAVED_VARIABLES";

/**
 * An OSC sequence that terminals ignore, so it keeps its place in the output. `token` tells one run from another that
 * is nested in it, and is no secret. `count` tells a new stop from a repeated report.
 */
export function stopReport(token: string, count: number): string {
  return `\x1b]7770;paddock-stop;${token};${count}\x1b\\`;
}

/** The count of the last whole report in `output`, or 0. */
export function lastStopIn(output: string, token: string): number {
  const reports = [...output.matchAll(new RegExp(`paddock-stop;${token};(\\d{1,9})\x1b\\\\`, "g"))];
  return Number(reports.at(-1)?.[1] ?? 0);
}
