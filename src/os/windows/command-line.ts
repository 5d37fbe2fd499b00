// Windows gives a program one string, not a list of arguments. These pure functions keep each argument whole.
import { win32 } from "node:path";
import { PaddockError } from "../../base/errors.ts";

/** As the C runtime splits a command line. */
export function quoteArgument(argument: string): string {
  if (/^[^\s"]+$/.test(argument)) return argument;
  return `"${argument.replace(/(\\*)("|$)/g, (_, slashes: string, quote: string) => slashes + slashes + (quote && '\\"'))}"`;
}

/** For cmd.exe, which reads the line first, and again when the batch file passes it on. Inside quotes only % is special. */
function quoteForBatch(argument: string): string {
  if (/[\r\n]/.test(argument))
    throw new PaddockError(
      "invalid_argument",
      "A batch file cannot take an argument with a line break.",
      "Run the program that it wraps, or pass a file.",
    );
  if (/^[\w./:@+-]+$/.test(argument)) return argument;
  // `%cd:~,%` expands to nothing, and keeps each % from pairing with the next.
  return `"${argument.replace(/(\\*)("|$)/g, (_, slashes: string, quote: string) => slashes + slashes + quote + quote).replaceAll("%", "%%cd:~,%")}"`;
}

/** The program to start for `file`, and its whole command line. */
export function windowsCommand(
  file: string,
  argv: readonly string[],
  env: NodeJS.ProcessEnv,
): { program: string; line: string } {
  const args = argv.slice(1);
  if (!/\.(cmd|bat)[. ]*$/i.test(file)) return { program: file, line: [file, ...args].map(quoteArgument).join(" ") };
  const program = win32.join(env.SYSTEMROOT ?? "C:\\Windows", "System32", "cmd.exe");
  // No AutoRun, and no !delayed! expansion.
  return {
    program,
    line: `${quoteArgument(program)} /d /e:on /v:off /s /c "${[file, ...args].map(quoteForBatch).join(" ")}"`,
  };
}
