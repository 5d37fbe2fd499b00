// A mount needs something to lie on, so an absent protected path gets a placeholder while commands run.
//
// Removing one would drop the mount of every other sandbox that uses it, in any Paddock process. So each user holds a
// shared lock on the placeholder itself, and only who can make that lock exclusive removes it. The mark in its mode
// tells it from the person's own files, after a crash too.
import {
  chmodSync,
  close,
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  linkSync,
  lstatSync,
  mkdirSync,
  openSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errnoOf, unless } from "../../../base/errors.ts";
import { DiskSnapshot, isMarked, PLACEHOLDER_MARK } from "../../../os/disk.ts";
import { tryLock } from "../../../os/libc.ts";
import { O_PATH, pathOf } from "../../../os/linux.ts";
import { ancestorsOf } from "../../../os/paths.ts";
import { gitProgramPaths } from "../../policy/git.ts";
import type { Policy } from "../../policy/resolve.ts";
import type { RuleSet } from "../../policy/rules.ts";
import { OutdatedPlan } from "./arguments.ts";
import type { Placeholder } from "./plan.ts";

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, O_DIRECTORY } = constants;
// Where this user cannot make an entry, neither can the sandbox.
const CANNOT_CREATE = ["EACCES", "EPERM", "EROFS", "ENOTDIR", "ENAMETOOLONG"];
const MAX_ATTEMPTS = 50;
const OWNER_WRITE_AND_SEARCH = 0o300;

interface Held {
  fd: number;
  /** A file system with no modes loses the mark. */
  wasMade: boolean;
}

/** Runs `action` on a spelling of `path` that no symlink can redirect. Undefined when its folder is not there. */
function inParent<Result>(path: string, action: (pinned: string) => Result): Result | undefined {
  const parent = unless(["ENOENT", ...CANNOT_CREATE], () => openSync(dirname(path), O_PATH | O_DIRECTORY));
  if (parent === undefined) return undefined;
  const folder = `/proc/self/fd/${parent}`;
  const { mode, uid } = fstatSync(parent);
  // The agent can take the permissions off a folder, and put it back once no placeholder could be made.
  const isLocked = uid === process.getuid?.() && (mode & OWNER_WRITE_AND_SEARCH) !== OWNER_WRITE_AND_SEARCH;
  try {
    if (pathOf(parent) !== dirname(path)) throw new OutdatedPlan(path);
    if (isLocked) unless(CANNOT_CREATE, () => chmodSync(folder, mode | OWNER_WRITE_AND_SEARCH));
    return action(`${folder}/${basename(path)}`);
  } finally {
    if (isLocked) unless(CANNOT_CREATE, () => chmodSync(folder, mode));
    closeSync(parent);
  }
}

function createFile(path: string, content: string): void {
  // The host's git must never see it half written.
  const draft = `${path}.${process.pid}-${process.hrtime.bigint()}`;
  writeFileSync(draft, content, { flag: "wx", mode: PLACEHOLDER_MARK | 0o644 });
  try {
    linkSync(draft, path);
  } finally {
    unlinkSync(draft);
  }
}

function create(path: string, content: string | undefined): "made" | "present" | "impossible" {
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) return "present";
    if (content === undefined) mkdirSync(path, PLACEHOLDER_MARK | 0o755);
    else createFile(path, content);
    return "made";
  } catch (error) {
    if (errnoOf(error) === "EEXIST") return "present";
    if (CANNOT_CREATE.includes(errnoOf(error) ?? "")) return "impossible";
    throw error;
  }
}

function openUnfollowed(path: string): number | undefined {
  return unless(["ENOENT", "ELOOP", "EACCES"], () => openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
}

function tryToHold({ path, content }: Placeholder): Held | "impossible" | "busy" {
  const outcome = inParent(path, (pinned) => {
    const state = create(pinned, content);
    if (state === "impossible") return state;
    const fd = openUnfollowed(pinned);
    if (fd === undefined) return "busy";
    if (tryLock(fd, "shared") && pathOf(fd) === path) return { fd, wasMade: state === "made" };
    closeSync(fd);
    return "busy";
  });
  return outcome ?? "impossible";
}

function removeIfUnused(path: string, { fd, wasMade }: Held): void {
  const stats = fstatSync(fd);
  if (!(wasMade || isMarked(stats)) || !tryLock(fd, "exclusive") || pathOf(fd) !== path) return;
  inParent(path, (pinned) => {
    if (!stats.isDirectory()) {
      if (new DiskSnapshot().isPlaceholder(path)) unlinkSync(pinned);
      else fchmodSync(fd, stats.mode & 0o777);
      return;
    }
    const isRemoved = unless(["ENOTEMPTY", "ENOENT", "EBUSY"], () => rmdirSync(pinned) ?? true);
    // Someone has put something into it, so it is an ordinary folder now.
    if (!isRemoved && !new DiskSnapshot().isEmpty(path)) fchmodSync(fd, stats.mode & 0o777);
  });
}

function letGo(path: string, held: Held): void {
  try {
    removeIfUnused(path, held);
  } catch (error) {
    // One that cannot go now keeps its mark, and is swept later.
    if (!(error instanceof OutdatedPlan) && errnoOf(error) === undefined) throw error;
  }
  // Closing a removed one is what frees it on the disk, and nothing need wait for that.
  if (fstatSync(held.fd).nlink === 0) close(held.fd, () => {});
  else closeSync(held.fd);
}

/** One sandbox's placeholders. */
export class Placeholders {
  readonly #held = new Map<string, Held>();

  /** Returns the paths at which none can be made. */
  async hold(placeholders: readonly Placeholder[]): Promise<string[]> {
    const impossible: string[] = [];
    for (const placeholder of placeholders) {
      const { path } = placeholder;
      const old = this.#held.get(path);
      if (old && pathOf(old.fd) === path) continue;
      if (old) closeSync(old.fd);
      this.#held.delete(path);

      let held = tryToHold(placeholder);
      for (let attempt = 1; held === "busy"; attempt++) {
        // Another process is removing it this instant.
        if (attempt === MAX_ATTEMPTS || isSymlink(path)) throw new OutdatedPlan(path);
        await sleep(attempt);
        held = tryToHold(placeholder);
      }
      if (held === "impossible") impossible.push(path);
      else this.#held.set(path, held);
    }
    return impossible;
  }

  release(): void {
    const deepestFirst = [...this.#held].toSorted(([a], [b]) => b.length - a.length);
    this.#held.clear();
    for (const [path, held] of deepestFirst) letGo(path, held);
  }
}

const isSymlink = (path: string): boolean => new DiskSnapshot().entry(path).kind === "symlink";

/** Removes the placeholders that a crash has left, also under a grant that is no longer in force. */
export function sweepPlaceholders({ rules }: Policy): void {
  const disk = new DiskSnapshot();
  const restricted = rules.sorted().filter(({ reason }) => reason !== "secret");
  const absent = restricted.filter((rule) => rule.placeholder).flatMap(({ path }) => [path, ...ancestorsOf(path)]);
  const inGit = restricted
    .filter(({ path }) => basename(path) === ".git")
    .flatMap(({ path }) => gitProgramPaths(disk, path).map((entry) => entry.path));
  const locks = inGit.filter((path) => basename(path) === "commondir").map((path) => join(dirname(path), "locked"));
  const left = [...new Set([...absent, ...inGit, ...locks])].filter((path) => disk.isPlaceholder(path));
  for (const path of left.filter((found) => !isRoot(rules, found)).toSorted((a, b) => b.length - a.length)) {
    const fd = openUnfollowed(path);
    if (fd !== undefined) letGo(path, { fd, wasMade: false });
  }
}

/** The agent can give an empty root the mark, and the root must stay. */
function isRoot(rules: RuleSet, path: string): boolean {
  return rules.at(path)?.access === "read_write";
}
