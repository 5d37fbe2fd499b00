// Runs ripgrep, as a child of the file worker and so in its sandbox.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rgPath } from "@vscode/ripgrep";
import { PaddockError } from "../../base/errors.ts";
import { KIB } from "../../base/limits.ts";
import { splitLines } from "../../base/lines.ts";

const COMMON = ["--no-config", "--hidden", "--no-messages", "--null", "--color=never", "--glob=!.git"];
// Only ripgrep's log says what its ignore rules left out.
const IGNORED = /^rg: DEBUG\|ignore::walk\|.*?: ignoring (.*?): Ignore\(/;

export interface RipgrepCall {
  args: string[];
  cwd: string;
  home: string;
  timeLimitMs: number;
  /** Gets the output, until it returns false. */
  consume(chunk: Buffer): boolean;
  onIgnored?: (reported: string) => void;
}

export interface RipgrepEnd {
  isLate: boolean;
  hasUnreadable: boolean;
}

function badPattern(errors: string): PaddockError {
  if (errors.includes("--multiline"))
    return new PaddockError("invalid_argument", "The pattern holds a line break.", "Pass multiline: true.");
  return new PaddockError(
    "invalid_argument",
    errors.replace(/^rg: /, "").trim(),
    "pattern is a Rust regular expression; a backslash makes a character literal.",
  );
}

export async function runRipgrep(call: RipgrepCall): Promise<RipgrepEnd> {
  const { args, cwd, home, timeLimitMs, onIgnored } = call;
  const child = spawn(rgPath, [...COMMON, ...(onIgnored ? ["--debug"] : []), ...args], {
    cwd,
    env: { HOME: home },
    stdio: ["ignore", "pipe", "pipe"],
    timeout: timeLimitMs,
  });
  let errors = "";
  let hasEnough = false;
  function logLine(text: string): void {
    const ignored = IGNORED.exec(text)?.[1];
    if (ignored !== undefined) onIgnored?.(ignored);
    else if (!onIgnored || /^rg: (?!DEBUG)/.test(text)) errors = `${errors}${text}\n`.slice(0, 2000);
  }
  child.stderr.on("data", splitLines(64 * KIB, { line: logLine, overflow() {} }));
  child.stdout.on("data", (chunk: Buffer) => {
    if (hasEnough) return;
    hasEnough = !call.consume(chunk);
    if (hasEnough) child.kill();
  });
  const [code] = (await once(child, "close")) as [number | null];
  // Messages about files are switched off, so any that is left is about the arguments.
  if (code === 2 && errors !== "") throw badPattern(errors);
  return { isLate: code === null && !hasEnough, hasUnreadable: code === 2 };
}
