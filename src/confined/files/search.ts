// list_files and search_text, on ripgrep. It runs as a child of the file worker, and so in its sandbox.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { basename, dirname, join, sep } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import picomatch from "picomatch";
import { isWithin } from "../../os/paths.ts";
import { PaddockError } from "../../base/errors.ts";
import type { FileInputs, FileOutput } from "../../protocol/file-operations.ts";
import { KIB } from "../../base/limits.ts";
import { splitLines } from "../../base/lines.ts";
import { boundedLines, oneLine } from "../../base/bounded-lines.ts";
import { type Guard, requireFile } from "./guard.ts";

const TIME_LIMIT_MS = 30_000;
const MAX_LISTED = 200_000;
const COMMON = [
  "--no-config",
  "--hidden",
  "--no-require-git",
  "--no-messages",
  "--null",
  "--color=never",
  "--glob=!.git",
];

type Scope = Pick<FileInputs["files"], "path" | "cwd" | "home" | "glob">;

/** What is searched, and how its files are named in the result. */
class Search {
  readonly path: string;
  readonly #folder: string;
  readonly #operands: string[];
  readonly #scope: Scope;
  readonly #guard: Guard;
  readonly #matches: ((name: string) => boolean) | undefined;

  constructor(guard: Guard, scope: Scope) {
    const { path, stats } = guard.locate(scope.path);
    if (!stats.isDirectory()) requireFile(stats, path);
    const { glob } = scope;
    // ripgrep's own --glob would override .gitignore; a file type does not, and spares it the other files.
    const last = glob && !/^!|[(:]|\{[^}]*\//.test(glob) ? glob.split("/").at(-1) : undefined;
    const types = last && last !== "**" ? [`--type-add=wanted:${last}`, "--type=wanted"] : [];
    this.path = path;
    this.#folder = stats.isDirectory() ? path : dirname(path);
    this.#operands = [...types, "--", stats.isDirectory() ? "." : `./${basename(path)}`];
    this.#scope = scope;
    this.#guard = guard;
    this.#matches = glob ? picomatch(glob, { dot: true, basename: !glob.includes("/") }) : undefined;
  }

  /** The name to show for a file that ripgrep reports. Undefined when it is not wanted. */
  shown(reported: string): string | undefined {
    const { cwd, glob } = this.#scope;
    const path = join(this.#folder, reported);
    const name = isWithin(path, cwd) && cwd !== sep ? path.slice(cwd.length + 1) : path;
    const spellings = [reported.slice(2), name];
    const wanted =
      !this.#matches || spellings[glob?.startsWith("!") ? "every" : "some"]((spelling) => this.#matches?.(spelling));
    return wanted && this.#guard.allows("read", path) ? oneLine(name) : undefined;
  }

  /** Feeds ripgrep's output to `consume` until that returns false. Resolves with whether the time ran out. */
  async run(args: string[], consume: (chunk: Buffer) => boolean): Promise<boolean> {
    const child = spawn(rgPath, [...COMMON, ...args, ...this.#operands], {
      cwd: this.#folder,
      env: { HOME: this.#scope.home },
      stdio: ["ignore", "pipe", "pipe"],
      timeout: TIME_LIMIT_MS,
    });
    let [errors, enough] = ["", false];
    child.stderr.setEncoding("utf8").on("data", (text: string) => (errors = (errors + text).slice(0, 2000)));
    child.stdout.on("data", (chunk: Buffer) => {
      if (!enough && (enough = !consume(chunk))) child.kill();
    });
    const [code] = (await once(child, "close")) as [number | null];
    if (code === 2 && /regex|glob|literal/i.test(errors))
      throw new PaddockError(
        "invalid_argument",
        errors.replace(/^rg: /, "").trim(),
        "pattern is a Rust regular expression; a backslash makes a character literal.",
      );
    return code === null && !enough;
  }
}

const OUT_OF_TIME = `[Cut: stopped after ${TIME_LIMIT_MS / 1000} seconds. A narrower path or a glob is quicker]`;

export async function listFiles(guard: Guard, input: FileInputs["files"]): Promise<FileOutput<"files">> {
  const search = new Search(guard, input);
  const names: string[] = [];
  const feed = splitLines(
    64 * KIB,
    { line: (reported) => names.push(...[search.shown(reported) ?? []].flat()), overflow() {} },
    0,
  );
  const late = await search.run(["--files"], (chunk) => (feed(chunk), names.length < MAX_LISTED));
  const total = `${late || names.length >= MAX_LISTED ? "over " : ""}${names.length}`;
  const lines = [...names.toSorted(), ...(late ? [OUT_OF_TIME] : [])];
  const text = boundedLines(
    lines,
    input.budget,
    (shown) => `[Cut: ${shown} of ${total} files are shown. A path or a glob narrows them]`,
  );
  return { path: search.path, text: text || "[No files]", count: names.length };
}

export async function searchText(guard: Guard, input: FileInputs["search"]): Promise<FileOutput<"search">> {
  const { pattern, context, ignoreCase, budget } = input;
  const search = new Search(guard, input);
  const files = new Map<string, string[]>();
  let [bytes, count] = [0, 0];
  function line(text: string): void {
    const [, reported = "", rest = ""] = /^([^\0]*)\0(.*?)\r?$/s.exec(text) ?? [];
    const name = reported && bytes <= budget ? search.shown(reported) : undefined;
    if (name === undefined) return;
    const isMatch = /^\d+:/.test(rest);
    const shown = `${name}${isMatch ? ":" : "-"}${rest}`;
    const lines = files.get(name) ?? [];
    files.set(name, lines);
    lines.push(shown);
    bytes += Buffer.byteLength(shown) + 1;
    count += Number(isMatch);
  }
  const feed = splitLines(64 * KIB, { line, overflow() {} });
  const args = [
    "--line-number",
    "--with-filename",
    "--no-heading",
    "--crlf",
    "--no-context-separator",
    "--max-columns=500",
    "--max-columns-preview",
    `--context=${context}`,
    `--regexp=${pattern}`,
  ];
  const late = await search.run(
    ignoreCase ? ["--ignore-case", ...args] : args,
    (chunk) => (feed(chunk), bytes <= budget),
  );
  const lines = [
    ...[...files.keys()].toSorted().flatMap((name) => files.get(name) ?? []),
    ...(late ? [OUT_OF_TIME] : []),
  ];
  const text = boundedLines(
    lines,
    budget,
    (shown) => `[Cut after ${shown} lines: there are more matches. A narrower pattern, path or glob finds fewer]`,
  );
  return { path: search.path, text: text || "[No matches]", count };
}
