// A mount needs something to lie on, so an absent protected path gets a placeholder while a command runs.
//
// Removing one would drop the mount of every other command that uses it, in any Paddock process. So each user holds a
// shared lock on the placeholder itself, and only who can make that lock exclusive removes it. The mark in its mode
// tells it from the person's own files, after a crash too.
import {
  close,
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  linkSync,
  mkdirSync,
  openSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { unless } from "../../../base/errors.ts";
import { DiskSnapshot, isMarked, PLACEHOLDER_MARK } from "../../../os/disk.ts";
import { tryLock } from "../../../os/libc.ts";
import { O_PATH, pathOf } from "../../../os/linux.ts";
import { changedDuringLaunch } from "./arguments.ts";
import type { Placeholder } from "./plan.ts";

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, O_DIRECTORY } = constants;
// Where this user cannot make an entry, neither can the sandbox.
const CANNOT_CREATE = ["EACCES", "EPERM", "EROFS", "ENOTDIR"];
const ATTEMPTS = 50;

/** Runs `act` on a spelling of `path` that no symlink can redirect. */
function inParent<Result>(path: string, act: (pinned: string) => Result): Result | undefined {
  const parent = unless(["ENOENT", "ENOTDIR"], () => openSync(dirname(path), O_PATH | O_DIRECTORY));
  if (parent === undefined) return undefined;
  try {
    if (pathOf(parent) !== dirname(path)) throw changedDuringLaunch(dirname(path));
    return act(`/proc/self/fd/${parent}/${basename(path)}`);
  } finally {
    closeSync(parent);
  }
}

function create(path: string, content: string | undefined): void {
  if (content === undefined) return mkdirSync(path, PLACEHOLDER_MARK | 0o755);
  // The host's git must never see it half written.
  const draft = `${path}.${process.pid}-${process.hrtime.bigint()}`;
  writeFileSync(draft, content, { flag: "wx", mode: PLACEHOLDER_MARK | 0o644 });
  try {
    linkSync(draft, path);
  } finally {
    unlinkSync(draft);
  }
}

const openEntry = (path: string): number | undefined =>
  unless(["ENOENT", "ELOOP", "EACCES"], () => openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));

function removeIfUnused(path: string, fd: number, made: boolean): void {
  const stats = fstatSync(fd);
  if (!(made || isMarked(stats)) || !tryLock(fd, "exclusive") || pathOf(fd) !== path) return;
  inParent(path, (pinned) => {
    if (!stats.isDirectory()) return new DiskSnapshot().isPlaceholder(path) ? unlinkSync(pinned) : undefined;
    const removed = unless(["ENOTEMPTY", "ENOENT", "EBUSY"], () => rmdirSync(pinned) ?? true);
    // The person has put something into it: it is theirs now.
    if (!removed && !new DiskSnapshot().isEmpty(path)) fchmodSync(fd, stats.mode & 0o777);
    return undefined;
  });
}

interface Held {
  path: string;
  fd: number;
  made: boolean;
}

function tryHold({ path, content }: Placeholder): Held | "impossible" | undefined {
  const held = inParent(path, (pinned) => {
    const made = unless(CANNOT_CREATE, () => unless(["EEXIST"], () => create(pinned, content) ?? true) ?? false);
    const fd = openEntry(pinned);
    if (fd === undefined) return made === undefined ? "impossible" : "retry";
    if (tryLock(fd, "shared") && pathOf(fd) === path) return { path, fd, made: made === true };
    closeSync(fd);
    return "retry";
  });
  return held === "retry" ? undefined : (held ?? "impossible");
}

/** One command's placeholders. */
export class Placeholders {
  readonly #held: Held[] = [];

  /** Returns the paths at which none can be made. */
  hold(placeholders: readonly Placeholder[]): Promise<string[]> {
    return this.#hold(placeholders).catch((error: unknown) => {
      this.release();
      throw error;
    });
  }

  async #hold(placeholders: readonly Placeholder[]): Promise<string[]> {
    const impossible: string[] = [];
    for (const placeholder of placeholders) {
      let held = tryHold(placeholder);
      for (let attempt = 1; !held; attempt++) {
        // Another process is removing it this instant.
        if (attempt === ATTEMPTS) throw changedDuringLaunch(placeholder.path);
        await sleep(attempt);
        held = tryHold(placeholder);
      }
      if (held === "impossible") impossible.push(placeholder.path);
      else this.#held.push(held);
    }
    return impossible;
  }

  release(): void {
    for (const { path, fd, made } of this.#held.splice(0).toReversed()) {
      // One that cannot go now keeps its mark, and is swept later.
      unless([...CANNOT_CREATE, "ENOENT", "sandbox_setup_failed"], () => removeIfUnused(path, fd, made));
      // Closing a removed one is what frees it on the disk, and nothing need wait for that.
      if (fstatSync(fd).nlink === 0) close(fd, () => {});
      else closeSync(fd);
    }
  }
}

/** Removes the placeholders that a crash left at these paths. */
export function sweepPlaceholders(paths: readonly string[]): void {
  const disk = new DiskSnapshot();
  for (const path of paths
    .filter((candidate) => disk.isPlaceholder(candidate))
    .toSorted()
    .toReversed()) {
    const fd = openEntry(path);
    if (fd === undefined) continue;
    unless([...CANNOT_CREATE, "ENOENT"], () => removeIfUnused(path, fd, false));
    closeSync(fd);
  }
}
