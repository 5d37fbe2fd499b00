import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Dirent,
  type Stats,
} from "node:fs";
import { basename, dirname, isAbsolute, join, parse, sep } from "node:path";
import { errnoOf, messageOf, unless } from "../base/errors.ts";
import { KIB, MIB } from "../base/limits.ts";
import { byteSize } from "../base/text.ts";
import {
  lookUpFailed,
  type Child,
  type Disk,
  type Entry,
  type EntryKind,
  type FileContent,
  type HostMount,
  type Link,
} from "./disk-view.ts";
import { ancestorsOf } from "./paths.ts";
import { storedSpelling } from "./windows/spelling.ts";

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
const UNNORMAL = /\/\.{0,2}(\/|$)/;

/**
 * A placeholder has the sticky bit, which means nothing on an entry that only its owner can write. The agent can set it
 * too, so an entry counts as a placeholder only while it also holds nothing.
 */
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

function readMountTable(): HostMount[] {
  // The kernel writes a space, a tab, a line break and a backslash in octal.
  const unescape = (field: string): string =>
    field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
  const lines = readFileSync("/proc/self/mountinfo", "utf8").trimEnd().split("\n");
  return lines.map((line) => {
    const [id = "", , device = "", root = "", path = ""] = line.split(" ", 5);
    return { id, device, root: unescape(root), path: unescape(path) };
  });
}

export interface DiskOptions {
  /** Where a real path is to be looked up, or undefined to make it absent. For seeing as a sandbox does. */
  locate?: (path: string) => string | undefined;
}

/** The file system at one moment: each entry is looked up once. */
export class DiskSnapshot implements Disk {
  readonly #locate: NonNullable<DiskOptions["locate"]>;
  readonly #stats = new Map<string, Stats | undefined>();
  readonly #children = new Map<string, Child[] | undefined>();
  readonly #absent = new Set<string>();
  readonly #refused = new Set<string>();
  readonly #realPaths = new Map<string, string>();
  readonly #spellings = new Map<string, string>();
  #mounts: HostMount[] | undefined;

  constructor({ locate = (path) => path }: DiskOptions = {}) {
    this.#locate = locate;
  }

  stats(path: string): Stats | undefined {
    const known = this.#stats.get(path);
    if (known || this.#absent.has(path)) return known;
    const found = this.#locate(path);
    // Nothing lies below what is absent.
    if (found === path && this.#absent.has(dirname(path))) {
      this.#absent.add(path);
      return undefined;
    }
    const stats = found ? this.#lookUp(path, found) : undefined;
    this.#stats.set(path, stats);
    if (!stats) this.#absent.add(path);
    return stats;
  }

  #lookUp(path: string, found: string): Stats | undefined {
    try {
      return lstatSync(found, { throwIfNoEntry: false });
    } catch (error) {
      if (!UNREACHABLE.includes(errnoOf(error) ?? "")) throw lookUpFailed(path, messageOf(error));
      if (errnoOf(error) === "EACCES") this.#refused.add(path);
      return undefined;
    }
  }

  lockedFolderAbove(path: string): string | undefined {
    this.realPath(path);
    if (this.#refused.size === 0) return undefined;
    const refused = [path, ...ancestorsOf(path)].findLast((part) => this.#refused.has(part));
    const folder = refused && dirname(refused);
    return folder && this.stats(folder)?.uid === process.getuid?.() ? folder : undefined;
  }

  /** The paths that were really looked up: not those below one that is absent. */
  lookedUp(): string[] {
    return [...this.#stats.keys()];
  }

  isPlaceholder(path: string): boolean {
    const stats = this.stats(path);
    if (!stats || !isMarked(stats)) return false;
    if (stats.isDirectory()) return this.isEmpty(path);
    // For git, this `commondir` is the same as none.
    return stats.isFile() && (stats.size === 0 || (basename(path) === "commondir" && this.read(path) === "./\n"));
  }

  entry(path: string): Entry {
    const stats = this.stats(path);
    return stats ? { kind: kindOf(stats), identity: identityOf(stats) } : { kind: "absent" };
  }

  #spellingOnWindows(path: string): string {
    const spelling = this.#spellings.get(path) ?? storedSpelling(path);
    this.#spellings.set(path, spelling);
    return spelling;
  }

  /** For a path whose folder is real already, and which is no symlink. */
  #spelledAsOnDisk(path: string): string {
    // On Windows, GIT~1 is another name for .git.
    if (process.platform === "win32" && this.stats(path)) return this.#spellingOnWindows(path);
    if (process.platform !== "darwin" || !this.stats(path)) return path;
    // macOS ignores case, and how accents are composed.
    const spelled = unless(UNREACHABLE, () => realpathSync.native(path));
    return spelled !== undefined && dirname(spelled) === dirname(path) ? spelled : path;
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
        current = this.#spelledAsOnDisk(next);
        continue;
      }
      links.push({ path: next, target });
      if (isAbsolute(target)) current = parse(target).root;
      pending.push(...target.slice(parse(target).root.length).split(sep).toReversed());
    }
    return current;
  }

  realPath(path: string): string {
    const known = this.#realPaths.get(path);
    if (known !== undefined) return known;
    // A path that is very long, is not normal yet, or has a link in it, is walked name by name.
    const parent = dirname(path);
    const isPlain =
      process.platform !== "win32" &&
      parent !== path &&
      path.length < 4 * KIB &&
      !UNNORMAL.test(path) &&
      this.realPath(parent) === parent &&
      !this.stats(path)?.isSymbolicLink();
    const real = isPlain ? this.#spelledAsOnDisk(path) : this.#walk(path, []);
    this.#realPaths.set(path, real);
    return real;
  }

  linksOn(path: string): Link[] {
    const links: Link[] = [];
    this.#walk(path, links);
    return links;
  }

  read(path: string): string | undefined {
    return this.stats(path)?.isFile() ? readSmallFile(this.#locate(path) ?? path)?.toString() : undefined;
  }

  readExactly(path: string, maxBytes: number): FileContent | undefined {
    // To open a FIFO would wake the program that waits to write to it.
    if (process.platform !== "linux" || !this.stats(path)?.isFile()) return undefined;
    const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY | constants.O_NOFOLLOW;
    const fd = unless(UNREACHABLE, () => openSync(path, flags));
    if (fd === undefined) return undefined;
    try {
      const stats = fstatSync(fd);
      if (!stats.isFile() || stats.size > maxBytes || readlinkSync(`/proc/self/fd/${fd}`) !== path) return undefined;
      return { bytes: readFileSync(fd), isExecutable: (stats.mode & constants.S_IXUSR) !== 0 };
    } finally {
      closeSync(fd);
    }
  }

  /** The folders that were listed. */
  listed(): string[] {
    return [...this.#children.keys()];
  }

  #childrenOf(folder: string): Child[] | undefined {
    if (!this.#children.has(folder)) {
      const entries = unless(UNREACHABLE, () => readdirSync(this.#locate(folder) ?? folder, { withFileTypes: true }));
      this.#children.set(
        folder,
        entries?.map((entry) => ({ name: entry.name, kind: kindOf(entry) })),
      );
    }
    return this.#children.get(folder);
  }

  children(folder: string): Child[] {
    return this.#childrenOf(folder) ?? [];
  }

  list(folder: string): string[] {
    return this.children(folder).map(({ name }) => name);
  }

  /** A folder that cannot be listed may hold anything. */
  isEmpty(folder: string): boolean {
    return this.#childrenOf(folder)?.every(({ name }) => this.isPlaceholder(join(folder, name))) ?? false;
  }

  readWhole(path: string, maxBytes: number): Buffer | undefined {
    const stats = this.stats(this.realPath(path));
    if (stats?.isFIFO()) throw lookUpFailed(path, "it is a FIFO");
    if (!stats?.isFile()) return undefined;
    if (stats.size > maxBytes) throw lookUpFailed(path, `it is larger than ${byteSize(maxBytes)}`);
    const bytes = readSmallFile(path, maxBytes);
    // git replaces its files by rename, and may have just removed this one.
    if (!bytes && existsSync(path)) throw lookUpFailed(path, "it is not readable");
    return bytes;
  }

  version(path: string): string | undefined {
    const stats = this.stats(this.realPath(path));
    return stats && `${identityOf(stats)}:${stats.size}:${stats.ctimeMs}`;
  }

  mounts(): HostMount[] {
    return (this.#mounts ??= process.platform === "linux" ? readMountTable() : []);
  }
}

export function realPath(path: string): string {
  return new DiskSnapshot().realPath(path);
}
