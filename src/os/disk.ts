import {
  closeSync,
  constants,
  type Dirent,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
} from "node:fs";
import { dirname, isAbsolute, join, parse, sep } from "node:path";
import { unless } from "../base/errors.ts";
import { MIB } from "../base/limits.ts";
import type { Child, Disk, Entry, EntryKind, Link } from "../boundary/policy/disk.ts";

const UNREACHABLE = [
  "ENOENT",
  "ENOTDIR",
  "EACCES",
  "EPERM",
  "ELOOP",
  "ENAMETOOLONG",
  "ENXIO",
  "ENOTCONN",
  "ESTALE",
  "EINVAL",
];
const MAX_LINKS = 40;

/** A placeholder is known by its sticky bit, which means nothing on an entry that only its owner can write. */
export const PLACEHOLDER_MARK = 0o1000;

export function isMarked(stats: Stats): boolean {
  return (stats.mode & (PLACEHOLDER_MARK | 0o022)) === PLACEHOLDER_MARK;
}

export function identityOf(stats: Stats): string {
  // File systems reuse inode numbers at once.
  return `${stats.dev}:${stats.ino}:${stats.birthtimeMs}`;
}

export function kindOf(stats: Stats | Dirent): EntryKind {
  if (stats.isDirectory()) return "directory";
  if (stats.isSymbolicLink()) return "symlink";
  if (stats.isSocket()) return "socket";
  return stats.isCharacterDevice() || stats.isBlockDevice() ? "device" : "file";
}

/** The bytes of a small regular file. It never waits on a FIFO, and never reads without end. */
export function readSmallFile(path: string, maxBytes: number = MIB): Buffer | undefined {
  const fd = unless(UNREACHABLE, () => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY));
  if (fd === undefined) return undefined;
  try {
    const stats = fstatSync(fd);
    return stats.isFile() && stats.size <= maxBytes ? readFileSync(fd) : undefined;
  } finally {
    closeSync(fd);
  }
}

export interface DiskOptions {
  /** Where a real path is to be looked up, or undefined to make it absent. For seeing as a sandbox does. */
  locate?: (path: string) => string | undefined;
  gitTrustedPaths?: Disk["gitTrustedPaths"];
}

/** The file system at one moment: each entry is looked up once. */
export class DiskSnapshot implements Disk {
  readonly gitTrustedPaths: Disk["gitTrustedPaths"];
  readonly #locate: NonNullable<DiskOptions["locate"]>;
  readonly #stats = new Map<string, Stats | undefined>();

  constructor({ locate = (path) => path, gitTrustedPaths = () => [] }: DiskOptions = {}) {
    this.#locate = locate;
    this.gitTrustedPaths = gitTrustedPaths;
  }

  stats(path: string): Stats | undefined {
    if (!this.#stats.has(path)) {
      const found = this.#locate(path);
      if (found === path && this.#isKnownAbsent(dirname(path))) return undefined;
      this.#stats.set(path, found ? unless(UNREACHABLE, () => lstatSync(found, { throwIfNoEntry: false })) : undefined);
    }
    return this.#stats.get(path);
  }

  #isKnownAbsent(path: string): boolean {
    if (this.#stats.has(path)) return this.#stats.get(path) === undefined;
    return dirname(path) !== path && this.#isKnownAbsent(dirname(path));
  }

  /** The paths that were really looked up: not those below one that is absent. */
  lookedUp(): string[] {
    return [...this.#stats.keys()];
  }

  isPlaceholder(path: string): boolean {
    const stats = this.stats(path);
    if (!stats || !isMarked(stats)) return false;
    return stats.isDirectory() ? this.isEmpty(path) : stats.size <= "./\n".length;
  }

  entry(path: string): Entry {
    const stats = this.stats(path);
    return stats && !this.isPlaceholder(path)
      ? { kind: kindOf(stats), identity: identityOf(stats) }
      : { kind: "absent" };
  }

  #walk(path: string, links: Link[]): string {
    let current = parse(path).root;
    const pending = path.slice(current.length).split(sep).toReversed();
    for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
      if (name === "" || name === ".") continue;
      const next = name === ".." ? dirname(current) : current.endsWith(sep) ? current + name : current + sep + name;
      const follows = links.length < MAX_LINKS && this.stats(next)?.isSymbolicLink();
      const target = follows ? unless(UNREACHABLE, () => readlinkSync(this.#locate(next) ?? next)) : undefined;
      if (target === undefined) {
        // On Windows, GIT~1 is another name for .git.
        current =
          process.platform === "win32" && name.includes("~") && this.stats(next) ? realpathSync.native(next) : next;
        continue;
      }
      links.push({ path: next, target });
      if (isAbsolute(target)) current = parse(target).root;
      pending.push(...target.slice(parse(target).root.length).split(sep).toReversed());
    }
    return current;
  }

  realPath(path: string): string {
    return this.#walk(path, []);
  }

  linksOn(path: string): Link[] {
    const links: Link[] = [];
    this.#walk(path, links);
    return links;
  }

  read(path: string): string | undefined {
    return this.stats(path)?.isFile() ? readSmallFile(this.#locate(path) ?? path)?.toString() : undefined;
  }

  list(folder: string): string[] {
    return unless(UNREACHABLE, () => readdirSync(this.#locate(folder) ?? folder)) ?? [];
  }

  children(folder: string): Child[] {
    const entries = unless(UNREACHABLE, () => readdirSync(this.#locate(folder) ?? folder, { withFileTypes: true }));
    return (entries ?? []).map((entry) => ({ name: entry.name, kind: kindOf(entry) }));
  }

  isEmpty(folder: string): boolean {
    return this.list(folder).every((name) => this.isPlaceholder(join(folder, name)));
  }
}

export function realPath(path: string): string {
  return new DiskSnapshot().realPath(path);
}
