// Changes to files that land whole or not at all. All new content is on disk, beside its place, before anything is
// renamed, so a full disk or a refusal changes nothing. A rename that still fails takes back those before it.
import { randomBytes } from "node:crypto";
import {
  closeSync,
  fchmodSync,
  fsyncSync,
  ftruncateSync,
  lstatSync,
  openSync,
  readFileSync,
  rmdirSync,
  rmSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { basename, dirname } from "node:path";
import { unless } from "../../base/errors.ts";
import { replaceFile } from "../../base/replace.ts";
import { nameFile, openUnnamed } from "../../os/linux.ts";
import { fileError } from "./errors.ts";
import type { Guard, OpenFolder } from "./guard.ts";

export interface PlannedWrite {
  /** A real path. */
  path: string;
  /** None: it is deleted. */
  content: Buffer | undefined;
  /** None: the usual mode of a new file. */
  mode: number | undefined;
  /** What to put back if a later write fails. */
  before?: Buffer;
}

const draftName = (): string => `.paddock-${randomBytes(6).toString("hex")}.tmp`;

export const isDraft = (name: string): boolean => /^\.paddock-[0-9a-f]{12}\.tmp$/.test(name);

/** Where it can, the draft gets its name only once it is whole, so that a kill during the write leaves nothing behind. */
export function writeDraft(draft: string | Buffer, content: Buffer, mode: number | undefined): void {
  const firstMode = mode === undefined ? 0o666 : 0o600;
  const unnamed = typeof draft === "string" ? openUnnamed(dirname(draft), firstMode) : undefined;
  const fd = unnamed ?? openSync(draft, "wx", firstMode);
  try {
    writeFileSync(fd, content);
    if (mode !== undefined) fchmodSync(fd, mode & 0o7777);
    fsyncSync(fd);
    if (unnamed !== undefined) nameFile(unnamed, String(draft));
  } finally {
    closeSync(fd);
  }
}

/** A file that was granted by itself lies in a read-only folder, and cannot be replaced. */
export function writeInPlace(path: string | Buffer, content: Buffer): void {
  const fd = openSync(path, "r+");
  const put = (bytes: Buffer): void => {
    for (let done = 0; done < bytes.length;) done += writeSync(fd, bytes, done, bytes.length - done, done);
    ftruncateSync(fd, bytes.length);
  };
  const old = readFileSync(fd);
  try {
    put(content);
  } catch (error) {
    put(old);
    throw error;
  } finally {
    closeSync(fd);
  }
}

class StagedWrite {
  readonly write: PlannedWrite;
  readonly #folder: OpenFolder;
  readonly #target: string;
  /** Holds the new content; or a deleted file, until all else has landed. */
  readonly #draft: string;
  #inPlace = false;

  constructor(write: PlannedWrite, folder: OpenFolder) {
    this.write = write;
    this.#folder = folder;
    this.#target = folder.at(basename(write.path));
    this.#draft = folder.at(draftName());
  }

  prepare(content: Buffer | undefined = this.write.content): void {
    if (!content) return;
    const exists = lstatSync(this.#target, { throwIfNoEntry: false }) !== undefined;
    this.#inPlace = !unless(
      exists ? ["EROFS", "EACCES", "EPERM"] : [],
      () => writeDraft(this.#draft, content, this.write.mode) ?? true,
    );
  }

  commit(content: Buffer | undefined = this.write.content): void {
    if (!content) return replaceFile(this.#target, this.#draft);
    const mountPoint = process.platform === "win32" ? [] : ["EBUSY"];
    if (this.#inPlace || !unless(mountPoint, () => replaceFile(this.#draft, this.#target) ?? true))
      writeInPlace(this.#target, content);
  }

  takeBack(): void {
    const { content, before } = this.write;
    if (!content) return replaceFile(this.#draft, this.#target);
    if (!before) return rmSync(this.#target);
    rmSync(this.#draft, { force: true });
    this.prepare(before);
    this.commit(before);
  }

  close(): void {
    unless(["EROFS", "EACCES", "EPERM"], () => rmSync(this.#draft, { force: true }));
    this.#folder.close();
  }
}

export function applyWrites(guard: Guard, writes: readonly PlannedWrite[]): void {
  const staged: StagedWrite[] = [];
  const committed: StagedWrite[] = [];
  const madeFolders: string[] = [];
  let current = "";
  try {
    for (const write of writes) {
      current = write.path;
      staged.push(new StagedWrite(write, guard.openParent(write.path, madeFolders)));
      staged.at(-1)?.prepare();
    }
    for (const entry of staged) {
      current = entry.write.path;
      entry.commit();
      committed.push(entry);
    }
  } catch (error) {
    for (const entry of committed.toReversed()) entry.takeBack();
    throw fileError(error, current);
  } finally {
    for (const entry of staged) entry.close();
    if (committed.length < writes.length)
      for (const folder of madeFolders.toReversed()) unless(["ENOTEMPTY", "ENOENT"], () => rmdirSync(folder));
  }
}
