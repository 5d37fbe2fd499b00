// Decides whether the content of a new entry is kept. It is asked once: what is kept stays kept, whatever the agent
// later does to names or ignore files.
import type { Stats } from "node:fs";
import { basename, sep } from "node:path";
import { KIB, MIB } from "../../base/limits.ts";
import { isEnvFile } from "../../explain/env-files.ts";
import { MAX_FILE_BYTES, type UnkeptReason } from "../../protocol/history.ts";
import { listNames, PARKING_PREFIX, statOf } from "./entries.ts";
import { Ignores } from "./ignores.ts";
import type { Tree } from "./tree.ts";

const ROOT_LIMITS = { entries: 300_000, pathBytes: 64 * MIB, bytes: 2048 * MIB };
// Beyond these, no program could name what a folder holds, or the walk would run out of stack.
const MAX_FOLDER_PATH = 4 * KIB - 257;
const MAX_DEPTH = 1000;
const IGNORED = { fileBytes: MIB, files: 5000, bytes: 64 * MIB };
const IGNORED_FOLDER = { entries: 500, bytes: 16 * MIB };

const names = (text: string): Set<string> => new Set(text.trim().split(/\s+/));

// A new project has no .gitignore yet when these first fill up.
const DEPENDENCIES = names("node_modules .venv .tox .nox .pnpm-store .pixi .terraform bower_components");
const CACHES = names(`__pycache__ .pytest_cache .ruff_cache .mypy_cache .hypothesis .ipynb_checkpoints .pytype .gradle
  .turbo .parcel-cache .next .nuxt .svelte-kit .angular .nyc_output .sass-cache .zig-cache .ccls-cache .dart_tool`);
const CACHE_FILE = /^(\.eslintcache|\.stylelintcache|\.coverage(\..+\.\d+\..+)?|\.DS_Store|.+\.py[co])$/;
// These names mean something else unless git ignores them.
const IGNORED_DEPENDENCIES = names("vendor deps Pods venv env .bundle");
const IGNORED_OUTPUT = names("dist build _build out target obj coverage htmlcov .cache .output .build DerivedData");
const IGNORED_OUTPUT_FILE = /\.(log|o|obj|lo|a|so|dylib|class|gcda|gcno|tsbuildinfo|pid|swp)$/;

export interface Verdict {
  /** None: it is kept. */
  why?: UnkeptReason;
  ignored?: true;
}

export class Keeping {
  readonly ignores: Ignores;
  readonly #tree: Tree;

  constructor(tree: Tree) {
    this.#tree = tree;
    this.ignores = new Ignores(tree.root);
  }

  hasRoomFor(entries: number, pathLength: number): boolean {
    const { totals } = this.#tree;
    const pathBytes = totals.pathBytes + entries * pathLength;
    return totals.entries + entries <= ROOT_LIMITS.entries && pathBytes <= ROOT_LIMITS.pathBytes;
  }

  #foldersOn(path: string): string[] {
    return path.slice(this.#tree.root.length + 1).split(sep);
  }

  #ignoredByName(folders: readonly string[]): UnkeptReason | undefined {
    if (folders.some((name) => IGNORED_DEPENDENCIES.has(name))) return "dependencies";
    return folders.some((name) => IGNORED_OUTPUT.has(name) || name.endsWith(".egg-info")) ? "generated" : undefined;
  }

  /** Folders get half of the budget, so that there is always room for a note or a settings file. */
  #isSmallFolder(folder: string): boolean {
    const { ignoredFiles, ignoredBytes } = this.#tree.totals;
    let entries = Math.min(IGNORED_FOLDER.entries, IGNORED.files / 2 - ignoredFiles);
    let bytes = Math.min(IGNORED_FOLDER.bytes, IGNORED.bytes / 2 - ignoredBytes);
    const pending = [folder];
    for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
      const listed = listNames(next) ?? [];
      entries -= listed.length;
      if (entries < 0) return false;
      for (const name of listed) {
        const stats = statOf(next + sep + name);
        if (typeof stats === "string") continue;
        if (!stats.isDirectory()) bytes -= stats.size <= IGNORED.fileBytes ? stats.size : 0;
        else if (name !== ".git" && !DEPENDENCIES.has(name) && !CACHES.has(name)) pending.push(next + sep + name);
      }
    }
    return bytes >= 0;
  }

  #toolsFolder(name: string, listed: readonly string[]): UnkeptReason | undefined {
    if (DEPENDENCIES.has(name) || listed.includes("pyvenv.cfg") || listed.includes("conda-meta")) return "dependencies";
    return CACHES.has(name) || listed.includes("CACHEDIR.TAG") ? "generated" : undefined;
  }

  /** `listed` is what the folder holds. */
  ofFolder(path: string, listed: readonly string[], inIgnored: boolean): Verdict {
    if (path === this.#tree.root) return {};
    const folders = this.#foldersOn(path);
    if (basename(path).startsWith(PARKING_PREFIX)) return { why: "moved" };
    if (basename(path) === ".git") return { why: "repository" };
    const isTooDeep = path.length > MAX_FOLDER_PATH || folders.length > MAX_DEPTH;
    if (isTooDeep || !this.hasRoomFor(listed.length + 1, path.length)) return { why: "limit" };

    const ignored = inIgnored || this.ignores.matches(path, true) || undefined;
    const byName = this.#toolsFolder(basename(path), listed) ?? (ignored && this.#ignoredByName(folders));
    if (!byName && !ignored) return {};
    if (this.ignores.isCommitted(path)) return { ignored };
    return { ignored, why: byName ?? (this.#isSmallFolder(path) ? undefined : "ignored") };
  }

  ofFile(path: string, stats: Stats, inIgnored: boolean): Verdict {
    const name = basename(path);
    if (name === ".git") return { why: "repository" };
    if (name.startsWith(PARKING_PREFIX)) return { why: "moved" };
    const ignored = inIgnored || this.ignores.matches(path, false);
    if ((!ignored && !CACHE_FILE.test(name)) || this.ignores.isCommitted(path)) return {};
    if (isEnvFile(name)) return { ignored: true };
    if (CACHE_FILE.test(name) || IGNORED_OUTPUT_FILE.test(name)) return { why: "generated" };

    const { ignoredFiles, ignoredBytes } = this.#tree.totals;
    const fits = ignoredFiles < IGNORED.files && ignoredBytes + stats.size <= IGNORED.bytes;
    const byName = this.#ignoredByName(this.#foldersOn(path).slice(0, -1));
    return { ignored: true, why: byName ?? (fits ? undefined : "ignored") };
  }

  /** Why a file that would be kept is not, as it is now. `oldSize` is that of its stored version. */
  objectionTo(stats: Stats, isIgnored: boolean, oldSize: number): UnkeptReason | undefined {
    if (!stats.isFile() && !stats.isSymbolicLink()) return "special";
    if (isIgnored && stats.size > IGNORED.fileBytes) return "ignored";
    if (stats.size > MAX_FILE_BYTES) return "large";
    return this.#tree.totals.bytes - oldSize + stats.size > ROOT_LIMITS.bytes ? "limit" : undefined;
  }
}
