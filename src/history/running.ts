// Each session keeps a note of what it is running. So another session does not take a job's changes for the person's,
// and neither does whoever comes after a crash. The lock on the note says that its session lives.
import { randomBytes } from "node:crypto";
import { closeSync, fstatSync, futimesSync, openSync, readdirSync, readFileSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { unless } from "../base/errors.ts";
import { parseJson } from "../base/json.ts";
import { KIB } from "../base/limits.ts";
import { replaceFile } from "../base/replace.ts";
import { tryLock } from "../os/libc.ts";
import { type Author, authorSchema } from "../protocol/history.ts";

// A note never changes its size, so it can still be written when the disk is full.
const NOTE_BYTES = 4 * KIB;
const HEARTBEAT_MS = 500;
const SUFFIX = ".json";

export class RunningNote {
  readonly name = randomBytes(8).toString("hex") + SUFFIX;
  readonly #path: string;
  readonly #fd: number;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(folder: string) {
    this.#path = join(folder, this.name);
    const draft = `${this.#path}.draft`;
    this.#fd = openSync(draft, "wx", 0o600);
    try {
      tryLock(this.#fd, "exclusive");
      this.set(undefined);
      replaceFile(draft, this.#path);
    } catch (error) {
      closeSync(this.#fd);
      rmSync(draft, { force: true });
      throw error;
    }
  }

  set(author: Author | undefined): void {
    const note = Buffer.alloc(NOTE_BYTES, " ");
    if (author) note.write(JSON.stringify(author));
    writeSync(this.#fd, note, 0, note.length, 0);
    if (author) {
      // After a crash, the note's time tells until when the job can have run.
      this.#heartbeat ??= setInterval(() => this.#touch(), HEARTBEAT_MS).unref();
    } else {
      clearInterval(this.#heartbeat);
      this.#heartbeat = undefined;
    }
  }

  #touch(): void {
    const now = new Date();
    unless(["ENOSPC", "EDQUOT", "EROFS", "EIO"], () => futimesSync(this.#fd, now, now));
  }

  /** A note that still names an author stays, so that its changes are recorded later. */
  close(): void {
    if (!this.#heartbeat) rmSync(this.#path, { force: true });
    clearInterval(this.#heartbeat);
    closeSync(this.#fd);
  }
}

export interface Runner {
  path: string;
  /** None for a session that runs nothing. */
  author: Author | undefined;
  /** For a session that has gone: nothing that changed after this time is its doing. */
  endedBy: number | undefined;
}

function readNote(path: string, fd: number): Runner {
  const hasEnded = tryLock(fd, "shared");
  return {
    path,
    author: authorSchema.safeParse(parseJson(readFileSync(fd, "utf8"))).data,
    endedBy: hasEnded ? fstatSync(fd).mtimeMs + 3 * HEARTBEAT_MS : undefined,
  };
}

/** What the other sessions are running, or were when they ended. */
export function readRunners(folder: string, own?: string): Runner[] {
  const names = unless(["ENOENT"], () => readdirSync(folder)) ?? [];
  return names.flatMap((name) => {
    const path = join(folder, name);
    const fd = name !== own && name.endsWith(SUFFIX) ? unless(["ENOENT"], () => openSync(path, "r")) : undefined;
    if (fd === undefined) return [];
    try {
      return [readNote(path, fd)];
    } finally {
      closeSync(fd);
    }
  });
}
