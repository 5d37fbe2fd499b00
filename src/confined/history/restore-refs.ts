// Puts a branch, HEAD or the staged files back as git itself would: through a lock file that is renamed into place.
import { mkdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { fromBytes, toBytes } from "../../base/bytes.ts";
import { errnoOf, PaddockError, unless } from "../../base/errors.ts";
import { replaceFile } from "../../base/replace.ts";
import { readSmallFile } from "../../os/disk.ts";
import { ancestorsOf, isWithin } from "../../os/paths.ts";
import { BRANCHES, HEAD_FILES } from "./git-files.ts";
import { enter, leave } from "./pinned.ts";

export function gitIsBusy(lock: string): PaddockError {
  return new PaddockError("io_error", `git holds ${lock}.`, "Wait for git to finish, or remove the file if none runs.");
}

function replaceUnderLock(path: string, content: Buffer): void {
  const lock = enter(toBytes(`${path}.lock`));
  try {
    writeFileSync(lock, content, { flag: "wx" });
  } catch (error) {
    if (errnoOf(error) !== "EEXIST") rmSync(lock, { force: true });
    if (errnoOf(error) !== "EEXIST") throw error;
    // An interrupted undo may have left this very lock.
    if (!readSmallFile(`${path}.lock`, content.length)?.equals(content)) throw gitIsBusy(`${path}.lock`);
  }
  replaceFile(lock, enter(toBytes(path)));
}

function removePacked(gitFolder: string, path: string): void {
  const file = join(gitFolder, "packed-refs");
  const ending = ` ${toBytes(relative(gitFolder, path).replaceAll(sep, "/"))}`;
  const lines = readSmallFile(file, Infinity)?.toString("latin1").split("\n") ?? [];
  const left = lines.filter((line) => !line.endsWith(ending));
  if (left.length < lines.length) replaceUnderLock(file, Buffer.from(left.join("\n"), "latin1"));
}

/** With no `content` it is removed. */
export function restoreRef(gitFolder: string, bytes: string, content: Buffer | undefined): void {
  const path = fromBytes(bytes);
  const branches = join(gitFolder, BRANCHES);
  const isBranch = isWithin(dirname(path), branches);
  if (!isBranch && ![...HEAD_FILES, "index"].some((name) => path === join(gitFolder, name)))
    throw new Error(`${path} is no ref.`);
  const folders = isBranch ? ancestorsOf(path).filter((folder) => isWithin(dirname(folder), branches)) : [];
  if (content) {
    for (const folder of folders.toReversed()) unless(["EEXIST"], () => mkdirSync(enter(toBytes(folder))));
    // git leaves the empty folder of a deleted `topic/x`, which is in the way of `topic`.
    if (isBranch) unless(["ENOENT", "ENOTDIR"], () => rmdirSync(enter(bytes)));
    return replaceUnderLock(path, content);
  }
  // In this order the packed value never shows through.
  if (isBranch) removePacked(gitFolder, path);
  unless(["ENOENT"], () => rmSync(enter(bytes), { force: true }));
  for (const folder of folders) unless(["ENOENT", "ENOTEMPTY", "EEXIST"], () => rmdirSync(enter(toBytes(folder))));
  leave();
}
