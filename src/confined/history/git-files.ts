// Reads branches and the index from a git folder. It runs no git. The formats are in gitrepository-layout(5) and
// gitformat-index(5).
import { createHash } from "node:crypto";
import { dirname, join, relative, sep } from "node:path";
import { toBytes } from "../../base/bytes.ts";
import { MIB } from "../../base/limits.ts";
import { digestOf } from "../../base/secrets.ts";
import { GITLINK_MODE, HASH_OFFSET, SHA1_BYTES, SHA256_BYTES, visitIndex } from "../../boundary/policy/git-index.ts";
import { gitFoldersOf, sharedGitFolder } from "../../boundary/policy/git.ts";
import { parentOf } from "../../history/changes.ts";
import { DiskSnapshot, readSmallFile } from "../../os/disk.ts";
import type { TreeEntry } from "../../protocol/history.ts";

const MAX_GIT_FILE_BYTES = 256 * MIB;
const MAX_BRANCH_DEPTH = 32;
/** These say what is checked out, and what the next commit would be. */
export const HEAD_FILES = ["HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
export const BRANCHES = join("refs", "heads");
const REF_CONTENT = /^([0-9a-f]{40,64}\n)+$|^ref: refs\/[^\s\0]+\n$/;

// The parts of an index entry that only describe the file on the disk: its times, device and inode; its owner and size.
const STAT_RANGES = [
  [0, 24],
  [28, 40],
] as const;
const EXTENSION_HEAD_BYTES = 8;

function hashOf(gitFolder: string): { name: "sha1" | "sha256"; bytes: number } {
  const disk = new DiskSnapshot();
  const config = disk.read(join(sharedGitFolder(disk, gitFolder), "config")) ?? "";
  return /^\s*objectformat\s*=\s*sha256/im.test(config)
    ? { name: "sha256", bytes: SHA256_BYTES }
    : { name: "sha1", bytes: SHA1_BYTES };
}

/** A link is not followed, since the agent could point it at a denied file. */
function readGitFile(path: string): Buffer | undefined {
  const disk = new DiskSnapshot();
  return disk.realPath(path) === path ? readSmallFile(path, MAX_GIT_FILE_BYTES) : undefined;
}

export function readRefFile(path: string): Buffer | undefined {
  const content = readGitFile(path);
  return content && REF_CONTENT.test(content.toString("latin1")) ? content : undefined;
}

/** The files that git tracks in a worktree, and the folders that hold them, with one character for each byte. */
export function committedPaths(worktree: string): Set<string> {
  const paths = new Set<string>([toBytes(worktree)]);
  const [gitFolder] = gitFoldersOf(new DiskSnapshot(), worktree);
  const index = gitFolder === undefined ? undefined : readGitFile(join(gitFolder, "index"));
  if (gitFolder === undefined || !index) return paths;
  const prefix = toBytes(worktree) + sep;
  visitIndex(index, hashOf(gitFolder).bytes, (entry) => {
    let path = prefix + entry.name("latin1").replaceAll("/", sep);
    for (; !paths.has(path); path = parentOf(path)) paths.add(path);
  });
  return paths;
}

/**
 * The index without what `git status` refreshes, so that it changes only when something is staged. git takes it as it
 * is, and fills the rest in again. Undefined when nothing is staged, and `unknown` for a form that cannot be kept.
 */
export function readStagedFiles(gitFolder: string): Buffer | "unknown" | undefined {
  const index = readGitFile(join(gitFolder, "index"));
  if (!index) return undefined;
  const hash = hashOf(gitFolder);
  let entries = 0;
  const end = visitIndex(index, hash.bytes, ({ offset }) => {
    entries++;
    for (const [from, to] of STAT_RANGES) index.fill(0, offset + from, offset + to);
  });
  if (!end || end > index.length) return "unknown";

  const parts = [index.subarray(0, end)];
  for (let offset = end; offset + EXTENSION_HEAD_BYTES <= index.length - hash.bytes;) {
    const name = index.toString("latin1", offset, offset + 4);
    const next = offset + EXTENSION_HEAD_BYTES + index.readUInt32BE(offset + 4);
    // A split index has most of its entries in another file. An extension in capitals is only a cache.
    if (name === "link") return "unknown";
    if (!/^[A-Z]/.test(name)) parts.push(index.subarray(offset, next));
    offset = next;
  }
  if (entries === 0) return undefined;
  const body = Buffer.concat(parts);
  return Buffer.concat([body, createHash(hash.name).update(body).digest()]);
}

/** Each branch's content, by the path that it has as a loose file. `onFolder` hears of a folder before it is listed. */
export function readBranches(gitFolder: string, onFolder?: (folder: string) => void): Map<string, Buffer> {
  const branches = new Map<string, Buffer>();
  const disk = new DiskSnapshot();
  function readLoose(folder: string, depth: number): void {
    onFolder?.(folder);
    for (const { name, kind } of disk.children(folder)) {
      const path = join(folder, name);
      if (kind === "directory" && depth < MAX_BRANCH_DEPTH) readLoose(path, depth + 1);
      const content = kind === "file" && !name.endsWith(".lock") ? readRefFile(path) : undefined;
      if (content) branches.set(path, content);
    }
  }
  // git packs a branch before it removes the loose file, so in this order none is missed.
  readLoose(join(gitFolder, BRANCHES), 0);
  const packed = readGitFile(join(gitFolder, "packed-refs"))?.toString() ?? "";
  for (const [, id, name = ""] of packed.matchAll(/^([0-9a-f]{40,64}) refs\/heads\/(.+)$/gm)) {
    const isPlain = name.split("/").every((part) => /^[^.\\\0][^\\\0]*$/.test(part));
    const path = join(gitFolder, BRANCHES, name);
    if (isPlain && !branches.has(path)) branches.set(path, Buffer.from(`${id}\n`));
  }
  return branches;
}

export function refEntry(gitFolder: string, content: Buffer): TreeEntry {
  return { kind: "ref", mode: 0, size: content.length, hash: digestOf(content), gitFolder };
}

/** Reads single refs, and each repository's branches once. */
export class RefReader {
  readonly #branches = new Map<string, Map<string, Buffer>>();

  #contentAt(gitFolder: string, path: string): Buffer | "unknown" | undefined {
    if (path === join(gitFolder, "index")) return readStagedFiles(gitFolder);
    if (dirname(path) === gitFolder) return readRefFile(path);
    const branches = this.#branches.get(gitFolder) ?? readBranches(gitFolder);
    this.#branches.set(gitFolder, branches);
    return branches.get(path);
  }

  entryAt(gitFolder: string, path: string): TreeEntry | undefined {
    const content = this.#contentAt(gitFolder, path);
    return content && refEntry(gitFolder, Buffer.from(content));
  }
}

/** Whether git has surely thrown one of these objects away. */
export function lacksAnyOf(gitFolder: string, ids: readonly string[]): boolean {
  const disk = new DiskSnapshot();
  const objects = join(sharedGitFolder(disk, gitFolder), "objects");
  const isThere = (path: string): boolean => disk.entry(join(objects, path)).kind !== "absent";
  if (isThere("info/alternates")) return false;
  let unfound = ids.filter((id) => !isThere(join(id.slice(0, 2), id.slice(2))));
  for (const name of disk.list(join(objects, "pack"))) {
    // A partial clone fetches what it lacks.
    if (name.endsWith(".promisor")) return false;
    if (!name.endsWith(".idx") || unfound.length === 0) continue;
    const index = readSmallFile(join(objects, "pack", name), MAX_GIT_FILE_BYTES);
    unfound = unfound.filter((id) => index && !index.includes(Buffer.from(id, "hex")));
  }
  return unfound.length > 0;
}

/** The ids of the files' contents in an index. */
export function stagedIds(gitFolder: string, index: Buffer | undefined): Set<string> {
  const ids = new Set<string>();
  const { bytes } = hashOf(gitFolder);
  visitIndex(index ?? Buffer.alloc(0), bytes, ({ offset, mode }) => {
    if (mode !== GITLINK_MODE)
      ids.add(index?.toString("hex", offset + HASH_OFFSET, offset + HASH_OFFSET + bytes) ?? "");
  });
  return ids;
}

/** The HEAD file of each worktree in which a branch is checked out. */
export function headsOn(gitFolder: string, branch: string): string[] {
  const linked = new DiskSnapshot()
    .list(join(gitFolder, "worktrees"))
    .map((name) => join(gitFolder, "worktrees", name));
  const content = `ref: ${relative(gitFolder, branch).replaceAll(sep, "/")}\n`;
  return [gitFolder, ...linked]
    .map((folder) => join(folder, "HEAD"))
    .filter((head) => readRefFile(head)?.toString() === content);
}
