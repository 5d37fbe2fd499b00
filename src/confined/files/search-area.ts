// What a search covers, and which ignore files count.
//
// Left alone, ripgrep obeys every ignore file up to the root of the disk, so a `*` in ~/.gitignore hides all projects.
// It is told to read none above where it starts. It starts at the top of the repository or the project, and is steered
// from there to the folder that was asked for.
import { basename, dirname, join, relative, sep } from "node:path";
import picomatch from "picomatch";
import { oneLine } from "../../base/bounded-lines.ts";
import { enclosingWorktree } from "../../boundary/policy/git.ts";
import type { DiskSnapshot } from "../../os/disk.ts";
import { ancestorsOf, isWithin } from "../../os/paths.ts";
import type { FileInputs } from "../../protocol/file-operations.ts";
import { type Guard, requireFile } from "./guard.ts";
import { runRipgrep, type RipgrepCall, type RipgrepEnd } from "./ripgrep.ts";

export const TIME_LIMIT_MS = 30_000;
// Windows has the shortest command line, of 32,767 characters.
const MAX_STEERING_LENGTH = process.platform === "win32" ? 12_000 : 200_000;

type Scope = Pick<FileInputs["files"], "path" | "cwd" | "home" | "glob" | "includeIgnored">;

/** Where ripgrep runs, and the arguments that say what it walks. */
interface Start {
  cwd: string;
  args: string[];
}

/** Arguments that spare ripgrep all that lies beside the way from `top` to `folder`. They only save time. */
function steering(disk: DiskSnapshot, top: string, folder: string): string[] {
  const way = [folder, ...ancestorsOf(folder)].filter((part) => part !== top && isWithin(part, top)).toReversed();
  const beside = way.flatMap((part) =>
    disk
      .list(dirname(part))
      .filter((name) => name !== basename(part))
      .map((name) => relative(top, join(dirname(part), name)).replaceAll(sep, "/")),
  );
  let length = 0;
  return beside
    .map((name) => `--glob=!/${name.replace(/[\\*?[\]{}\s]/g, "\\$&")}`)
    .filter((argument) => !/\s$/.test(argument) && (length += argument.length) < MAX_STEERING_LENGTH);
}

/** The folders whose ignore files may count for `folder`, the highest first. */
function topsOf(disk: DiskSnapshot, folder: string, { cwd, home }: Scope): string[] {
  const repository = enclosingWorktree(disk, folder);
  // A home folder that is a repository holds dotfiles, and ignores everything else.
  const counts = repository !== undefined && !isWithin(home, repository);
  const isProjectOnTheWay = isWithin(folder, cwd) && !isWithin(home, cwd) && (!counts || isWithin(cwd, repository));
  return [...new Set([...(counts ? [repository] : []), ...(isProjectOnTheWay ? [cwd] : []), folder])];
}

/** The highest start from which the folder has any file. So a folder that is ignored as a whole is searched by name. */
async function startFor(disk: DiskSnapshot, folder: string, scope: Scope): Promise<Start> {
  const startAt = (top: string): Start => {
    const outsideGit = enclosingWorktree(disk, top) === top ? [] : ["--no-require-git"];
    return { cwd: top, args: ["--no-ignore-parent", ...outsideGit, ...steering(disk, top, folder)] };
  };
  for (const start of topsOf(disk, folder, scope).slice(0, -1).map(startAt)) {
    const inside = Buffer.from(`.${sep}${relative(start.cwd, folder)}${sep}`);
    let tail = Buffer.alloc(0);
    let hasFile = false;
    function consume(chunk: Buffer): boolean {
      const output = Buffer.concat([tail, chunk]);
      tail = output.subarray(output.lastIndexOf(0) + 1);
      hasFile = output.includes(inside);
      return !hasFile;
    }
    const args = [...start.args, "--files", "--line-buffered", "--", "."];
    await runRipgrep({ args, cwd: start.cwd, home: scope.home, timeLimitMs: TIME_LIMIT_MS / 10, consume });
    if (hasFile) return start;
  }
  return startAt(folder);
}

export class SearchArea {
  readonly path: string;
  readonly isFolder: boolean;
  readonly #start: Start;
  readonly #scope: Scope;
  readonly #guard: Guard;
  readonly #matches: ((name: string) => boolean) | undefined;

  private constructor(guard: Guard, scope: Scope, path: string, isFolder: boolean, start: Start) {
    const { glob } = scope;
    this.path = path;
    this.isFolder = isFolder;
    this.#start = start;
    this.#scope = scope;
    this.#guard = guard;
    this.#matches = glob ? picomatch(glob, { dot: true, basename: !glob.includes("/") }) : undefined;
  }

  static async open(guard: Guard, scope: Scope): Promise<SearchArea> {
    const { path, stats, disk } = guard.locate(scope.path);
    if (!stats.isDirectory()) {
      requireFile(stats, path);
      return new SearchArea(guard, scope, path, false, { cwd: dirname(path), args: ["--text"] });
    }
    const start = scope.includeIgnored ? { cwd: path, args: ["--no-ignore"] } : await startFor(disk, path, scope);
    return new SearchArea(guard, scope, path, true, start);
  }

  get includesIgnored(): boolean {
    return this.#scope.includeIgnored;
  }

  /** The same folder with nothing skipped: ignored and binary files, and what symlinks lead to. */
  widened(): SearchArea {
    const start = { cwd: this.path, args: ["--no-ignore", "--binary", "--follow"] };
    return new SearchArea(this.#guard, this.#scope, this.path, true, start);
  }

  /** Of a file that ripgrep reports. */
  pathOf(reported: string): string {
    return join(this.#start.cwd, reported);
  }

  /** The name to show for a file. Undefined when it is not wanted. */
  shown(path: string): string | undefined {
    const { cwd, glob } = this.#scope;
    if (!isWithin(path, this.path)) return undefined;
    const name = isWithin(path, cwd) && cwd !== sep ? path.slice(cwd.length + 1) : path;
    const spellings = [this.isFolder ? relative(this.path, path) : basename(path), name];
    const wanted =
      !this.#matches || spellings[glob?.startsWith("!") ? "every" : "some"]((spelling) => this.#matches?.(spelling));
    return wanted && this.#guard.allows("read", path) ? oneLine(name) : undefined;
  }

  run(
    args: string[],
    call: Pick<RipgrepCall, "consume" | "onIgnored">,
    timeLimitMs: number = TIME_LIMIT_MS,
  ): Promise<RipgrepEnd> {
    const { glob, home } = this.#scope;
    // ripgrep's own --glob would override .gitignore; a file type does not, and spares it the other files.
    const last = glob && !/^!|[(:]|\{[^}]*\//.test(glob) ? glob.split("/").at(-1) : undefined;
    const types = last && last !== "**" ? [`--type-add=wanted:${last}`, "--type=wanted"] : [];
    const operand = this.isFolder ? "." : `./${basename(this.path)}`;
    const all = [...this.#start.args, ...args, ...types, "--", operand];
    return runRipgrep({ ...call, args: all, cwd: this.#start.cwd, home, timeLimitMs });
  }
}
