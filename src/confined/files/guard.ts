// The kernel confines the worker. This check gives the good message, and covers what no mount can: protected names that
// do not exist yet. It goes by the real path of what was opened, so a symlink swapped in meanwhile changes nothing.
import { closeSync, constants, fstatSync, lstatSync, mkdirSync, openSync, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { PaddockError, unless } from "../../base/errors.ts";
import { nearest } from "../../base/nearest.ts";
import { codePointName } from "../../base/text.ts";
import { matchesGlob, matchesWhole, type Glob } from "../../boundary/policy/globs.ts";
import { hasProtectedName, PROFILES, type Profile } from "../../boundary/policy/profiles.ts";
import { refusal } from "../../boundary/policy/refusal.ts";
import { RuleSet, showsHost, writesHost, type PathRule } from "../../boundary/policy/rules.ts";
import type { Settings } from "../../boundary/policy/settings.ts";
import { writeTargetFor } from "../../explain/denials.ts";
import { DiskSnapshot, kindOf, readSmallFile, realPath } from "../../os/disk.ts";
import { O_PATH, pathOf } from "../../os/linux.ts";
import { ancestorsOf, isWithin } from "../../os/paths.ts";
import { fileError } from "./errors.ts";

const { O_RDONLY, O_NONBLOCK, O_NOCTTY, O_DIRECTORY } = constants;

export interface OpenFile {
  fd: number;
  path: string;
  stats: Stats;
}

/** An open folder, in which names can be used with no symlink able to redirect them. */
export interface OpenFolder {
  at(name: string): string;
  close(): void;
}

function notFound(disk: DiskSnapshot, path: string): PaddockError {
  const missing = [path, ...ancestorsOf(path)].findLast((part) => !disk.stats(part)) ?? path;
  const fold = (name: string): string => name.normalize("NFKC").toLowerCase();
  const names = disk.list(dirname(missing)).slice(0, 10_000);
  const guess = names.find((name) => fold(name) === fold(basename(missing))) ?? nearest(basename(missing), names);
  if (guess === undefined) return fileError(Object.assign(new Error(), { code: "ENOENT" }), path);
  const unusual = /[^\x20-\x7e\p{L}\p{N}]/u.exec(guess)?.[0];
  const hint = `The nearest name is ${join(dirname(missing), guess)}${unusual ? ` (it holds ${codePointName(unusual)})` : ""}`;
  return new PaddockError("not_found", `${path} does not exist.`, hint);
}

export function requireFile(stats: Stats, path: string): void {
  if (stats.isFile()) return;
  if (stats.isSymbolicLink()) throw fileError(Object.assign(new Error(), { code: "ELOOP" }), path);
  const kind = stats.isFIFO() ? "FIFO" : kindOf(stats);
  const hint = stats.isDirectory() ? "list_directory shows what it holds." : "File tools work on regular files only.";
  throw new PaddockError("not_a_file", `${path} is a ${kind}, not a regular file.`, hint);
}

/** Only Linux can name a file by the descriptor of its folder. Elsewhere the real path has to do. */
function pinFolder(path: string): OpenFolder & { path: string } {
  if (process.platform !== "linux") return { path: realPath(path), at: (name) => join(path, name), close() {} };
  const fd = openSync(path, O_PATH | O_DIRECTORY);
  return { path: pathOf(fd), at: (name) => `/proc/self/fd/${fd}/${name}`, close: () => closeSync(fd) };
}

export interface GuardPolicy extends Pick<Settings, "profile" | "denyGlobs" | "masks"> {
  rules: PathRule[];
  home: string;
}

const permits = ({ access }: PathRule, action: "read" | "write"): boolean =>
  action === "read" ? access !== "deny" : access === "read_write";

function showsCopy(path: string, { reason, redacted }: PathRule): boolean {
  return (
    reason === "mask" &&
    redacted !== undefined &&
    readSmallFile(path, Buffer.byteLength(redacted))?.toString() === redacted
  );
}

export class Guard {
  readonly #rules: RuleSet;
  readonly #home: string;
  readonly #profile: Profile;
  readonly #denyGlobs: readonly Glob[];
  readonly #masks: readonly Glob[];

  constructor({ rules, home, profile, denyGlobs, masks }: GuardPolicy) {
    this.#rules = new RuleSet(rules);
    this.#home = home;
    this.#profile = PROFILES[profile];
    this.#denyGlobs = denyGlobs;
    this.#masks = masks;
  }

  /** The person may have just made or replaced a masked file, and then no copy is mounted on it. */
  #maskRuleFor(action: "read" | "write", path: string, rule: PathRule): PathRule | undefined {
    if (rule.reason !== "mask" && !this.#masks.some((glob) => matchesWhole(glob, path))) return undefined;
    const { kind } = new DiskSnapshot().entry(path);
    if (kind === "directory" || kind === "symlink") return undefined;
    const isOpen = action === "read" && kind !== "absent" && !showsCopy(path, rule);
    return { path, kind, access: isOpen ? "deny" : "read_only", reason: "mask" };
  }

  /** The policy has rules only for the matches, and the protected names below the top, that exist. */
  #ruleFor(action: "read" | "write", path: string): PathRule {
    const rule = this.#rules.ruleFor(path);
    if (showsHost(rule) && this.#denyGlobs.some((glob) => matchesGlob(glob, path)))
      return { path, access: "deny", reason: "config", kind: "absent" };
    const mask = showsHost(rule) ? this.#maskRuleFor(action, path, rule) : undefined;
    if (mask) return mask;
    if (action === "read" || !writesHost(rule)) return rule;
    const disk = new DiskSnapshot();
    const isNew = (part: string): boolean => !disk.stats(part) || disk.isPlaceholder(part);
    const below = [path, ...ancestorsOf(path)].filter((part) => part !== rule.path && isWithin(part, rule.path));
    const name = below.findLast((part) => hasProtectedName(this.#profile, part) && isNew(part));
    return name === undefined ? rule : { path: name, access: "read_only", reason: "protected", kind: "absent" };
  }

  allows(action: "read" | "write", path: string): boolean {
    return permits(this.#ruleFor(action, path), action);
  }

  check(action: "read" | "write", path: string): void {
    const rule = this.#ruleFor(action, path);
    if (!permits(rule, action))
      throw refusal(
        action,
        path,
        rule,
        action === "write" ? writeTargetFor(path, rule, new DiskSnapshot(), this.#home) : path,
      );
  }

  /** The real path of something that exists and may be read. */
  locate(name: string): { path: string; stats: Stats; disk: DiskSnapshot } {
    const disk = new DiskSnapshot();
    const path = disk.realPath(name);
    this.check("read", path);
    const stats = disk.stats(path);
    if (stats) return { path, stats, disk };
    // Let the system name the cause, unless it is plain absence.
    unless(["ENOENT"], () => lstatSync(path));
    throw notFound(disk, path);
  }

  /** Opens a regular file. A FIFO or a device is never opened, since that alone can wait or have an effect. */
  async withFile<Result>(name: string, use: (file: OpenFile) => Result | Promise<Result>): Promise<Result> {
    const found = this.locate(name);
    requireFile(found.stats, found.path);
    const fd = openSync(found.path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    try {
      const file = { fd, path: found.path, stats: fstatSync(fd) };
      this.check("read", process.platform === "linux" ? pathOf(fd) : realPath(found.path));
      requireFile(file.stats, file.path);
      return await use(file);
    } finally {
      closeSync(fd);
    }
  }

  /** Opens the folder in which a real path is to be written, and makes it if need be. `made` collects new folders. */
  openParent(path: string, made: string[]): OpenFolder {
    const folderPath = dirname(path);
    if (!unless(["ENOTDIR"], () => lstatSync(folderPath, { throwIfNoEntry: false }) ?? null)) {
      const above = this.openParent(folderPath, made);
      try {
        unless(["EEXIST"], () => mkdirSync(above.at(basename(folderPath))));
        made.push(folderPath);
      } finally {
        above.close();
      }
    }
    const folder = pinFolder(folderPath);
    try {
      this.check("write", join(folder.path, basename(path)));
    } catch (error) {
      folder.close();
      throw error;
    }
    return folder;
  }
}
