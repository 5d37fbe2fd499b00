// Takes a tree from each change's `before` to its `after`. Everything is checked before anything is touched.
import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
} from "node:fs";
import { dirname, join, sep } from "node:path";
import { PaddockError, unless } from "../../base/errors.ts";
import { replaceFile } from "../../base/replace.ts";
import { digestOf } from "../../base/secrets.ts";
import { ancestorsOf } from "../../os/paths.ts";
import { conflict } from "../../history/changes.ts";
import { sameEntry, type TreeChange, type TreeEntry } from "../../protocol/checkpoints.ts";
import { fileError } from "../files/errors.ts";
import { fromBytes } from "../../base/bytes.ts";
import { draftName, writeDraft, writeInPlace } from "../files/transaction.ts";
import { onDisk, readEntry, statOf } from "./entries.ts";

function isAsRecorded({ path, before }: TreeChange): boolean {
  const stats = unless(["EACCES"], () => statOf(path) ?? null);
  // Below a folder that the step itself closed.
  if (stats === undefined) return true;
  const entry = stats ? (readEntry(path, stats)?.entry ?? { kind: "unkept", mode: 0, size: 0, hash: "" }) : undefined;
  const unreadable =
    entry?.kind === "unkept" && before?.kind === "file" && entry.size === before.size && entry.mode === before.mode;
  return unreadable || sameEntry(entry, before);
}

function findConflicts(changes: readonly TreeChange[]): string[] {
  const planned = new Set(changes.map(({ path }) => path));
  const isRedirected = (folder: string): boolean =>
    !planned.has(folder) && unless(["EACCES"], () => statOf(folder))?.isDirectory() === false;
  const holdsOthers = ({ path, before, after }: TreeChange): boolean =>
    before?.kind === "folder" &&
    after !== undefined &&
    after.kind !== "folder" &&
    readdirSync(onDisk(path), "latin1").some((name) => !planned.has(path + sep + name));
  const redirected = [...new Set(changes.flatMap(({ path }) => ancestorsOf(path)))].filter(isRedirected);
  const isInPlace = ({ path }: TreeChange): boolean =>
    !ancestorsOf(path).some(
      (folder) => planned.has(folder) && unless(["EACCES"], () => statOf(folder))?.isSymbolicLink(),
    );
  return [
    ...redirected,
    ...changes
      .filter((change) => isInPlace(change) && (!isAsRecorded(change) || holdsOthers(change)))
      .map(({ path }) => path),
  ];
}

function storedContent(objects: string, path: string, { hash }: TreeEntry): Buffer {
  const content = unless(["ENOENT"], () => readFileSync(join(objects, hash)));
  if (content && digestOf(content) === hash) return content;
  throw new PaddockError(
    "io_error",
    `Nothing was undone: the stored copy of ${fromBytes(path)} is missing or damaged.`,
    "Old checkpoints are pruned.",
  );
}

function put(path: string, entry: TreeEntry, objects: string): void {
  const folder = dirname(path);
  mkdirSync(onDisk(folder), { recursive: true });
  if (realpathSync.native(onDisk(folder), "latin1") !== folder) throw conflict([folder]);
  if (entry.kind === "folder") return void mkdirSync(onDisk(path), { recursive: true, mode: 0o700 });
  const [content, draft] = [storedContent(objects, path, entry), onDisk(join(folder, draftName()))];
  try {
    const replace = (): boolean => {
      if (entry.kind === "link") symlinkSync(content, draft);
      else writeDraft(draft, content, entry.mode);
      return replaceFile(draft, onDisk(path)) ?? true;
    };
    if (unless(entry.kind === "file" && statOf(path)?.isFile() ? ["EROFS", "EBUSY"] : [], replace)) return;
    writeInPlace(onDisk(path), content);
    chmodSync(onDisk(path), entry.mode);
  } finally {
    unless(["EROFS", "EACCES"], () => rmSync(draft, { force: true }));
  }
}

/** Returns the changes that were made: a folder that has come to hold something else stays. */
export function restore(wanted: readonly TreeChange[], objects: string, dryRun: boolean): TreeChange[] {
  const changes = wanted.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  const conflicts = findConflicts(changes);
  if (conflicts.length > 0) throw conflict(conflicts);
  for (const { path, after } of changes) if (after && after.kind !== "folder") storedContent(objects, path, after);
  if (dryRun) return [];

  const stayed = new Set<string>();
  function each(list: readonly TreeChange[], act: (change: TreeChange) => void): void {
    for (const change of list) {
      try {
        act(change);
      } catch (error) {
        throw fileError(error, fromBytes(change.path));
      }
    }
  }
  each(changes, ({ path, before }) => before?.kind === "folder" && chmodSync(onDisk(path), before.mode | 0o700));
  each(changes.toReversed(), ({ path, before, after }) => {
    if (!before || (after && (before.kind === "folder") === (after.kind === "folder"))) return;
    if (before.kind !== "folder") unlinkSync(onDisk(path));
    else if (!unless(["ENOTEMPTY", "EBUSY", "EEXIST"], () => rmdirSync(onDisk(path)) ?? true)) stayed.add(path);
  });
  each(changes, ({ path, after }) => after && put(path, after, objects));
  each(changes.toReversed(), ({ path, before, after }) => {
    const entry = stayed.has(path) ? before : after;
    if (entry?.kind === "folder") chmodSync(onDisk(path), entry.mode);
  });
  return changes.filter(({ path }) => !stayed.has(path));
}
