// Follows the branches, HEAD and staged files of the repositories in and around the roots.
import { basename, dirname, join } from "node:path";
import { fromBytes, toBytes } from "../../base/bytes.ts";
import { gitFoldersOf } from "../../boundary/policy/git.ts";
import type { Store } from "../../history/store.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { isWithin } from "../../os/paths.ts";
import type { TreeChange, TreeEntry } from "../../protocol/history.ts";
import type { DirtyPaths } from "./dirty.ts";
import { lastingIdentity } from "./entries.ts";
import type { Findings } from "./findings.ts";
import { BRANCHES, HEAD_FILES, readBranches, readRefFile, readStagedFiles, refEntry } from "./git-files.ts";
import { changesAfter, loadIndex, saveIndex } from "./index-file.ts";

export const REFS_INDEX = "refs";
const MAX_REPOSITORIES = 100;
const KEPT_NAMES = new Set([...HEAD_FILES, "index", "packed-refs", "refs"]);
/** Undo leaves these as they are, and says so. */
const UNKEPT_PARTS = ["reftable", "rebase-merge", "rebase-apply", join("refs", "stash"), join("refs", "tags")];

/** A linked worktree has a HEAD and an index of its own, and shares its branches. */
interface Part {
  kind: "head" | "branches";
  gitFolder: string;
  /** Another repository in the same place is not a change of this one. */
  identity: string | undefined;
  /** By path, with one character for each byte. */
  refs: Record<string, TreeEntry>;
}

const keyOf = ({ kind, gitFolder }: Pick<Part, "kind" | "gitFolder">): string => `${kind} ${gitFolder}`;

export class Refs {
  /** The saved index lacks a repository, or is behind the journal. */
  isUnsaved = false;
  readonly #store: Store;
  readonly #parts = new Map<string, Part>();
  /** The parts that this worker watches. Others are known from other sessions. */
  #watched = new Set<string>();

  constructor(store: Store) {
    this.#store = store;
    const index = loadIndex<Part[]>(store, REFS_INDEX);
    if (!index || index.mayLackContents) return;
    for (const part of index.value) this.#parts.set(keyOf(part), part);
    if (this.#parts.size === 0 || index.seq === store.journal.lastSeq) return;
    for (const change of changesAfter(store, index.seq)) this.apply(change);
    this.isUnsaved = true;
  }

  /** Takes in a change that someone else has recorded. */
  apply({ path, before, after }: TreeChange): void {
    const gitFolder = (before ?? after)?.gitFolder;
    if (gitFolder === undefined) return;
    const kind = dirname(fromBytes(path)) === gitFolder ? "head" : "branches";
    const refs = this.#parts.get(keyOf({ kind, gitFolder }))?.refs;
    if (refs && after) refs[path] = after;
    else if (refs) delete refs[path];
  }

  #gitFolderOf(path: string): string | undefined {
    const folders = [...this.#watched].map((key) => this.#parts.get(key)?.gitFolder ?? "");
    return folders.toSorted((a, b) => b.length - a.length).find((folder) => isWithin(path, folder));
  }

  /** What a change at a path means for its repository, if it lies in one. */
  meaningOf(bytes: string): { gitFolder: string; unkept?: string } | undefined {
    const path = fromBytes(bytes);
    const gitFolder = this.#gitFolderOf(path);
    if (gitFolder === undefined || path.endsWith(".lock")) return undefined;
    const unkept = UNKEPT_PARTS.map((part) => join(gitFolder, part)).find((part) => isWithin(path, part));
    const isKept =
      isWithin(path, join(gitFolder, BRANCHES)) || (dirname(path) === gitFolder && KEPT_NAMES.has(basename(path)));
    return isKept || unkept ? { gitFolder, unkept } : undefined;
  }

  #read({ kind, gitFolder }: Part, dirty: DirtyPaths): Map<string, Buffer | "unknown"> {
    const watch = (folder: string): void => dirty.watch(toBytes(folder));
    watch(gitFolder);
    if (kind === "branches") {
      for (const folder of ["refs", join("refs", "tags"), "reftable"]) watch(join(gitFolder, folder));
      return readBranches(gitFolder, watch);
    }
    const contents = new Map<string, Buffer | "unknown">();
    for (const path of HEAD_FILES.map((name) => join(gitFolder, name))) {
      const content = readRefFile(path);
      if (content) contents.set(path, content);
    }
    const staged = readStagedFiles(gitFolder);
    if (staged) contents.set(join(gitFolder, "index"), staged);
    return contents;
  }

  #compare(part: Part, contents: Map<string, Buffer | "unknown">, findings: Findings | undefined): void {
    const old = part.refs;
    part.refs = {};
    const unknown = new Set<string>();
    const disk = new DiskSnapshot();
    for (const [name, content] of contents) {
      const path = toBytes(name);
      if (content === "unknown") {
        unknown.add(path);
        continue;
      }
      const after = refEntry(part.gitFolder, content);
      part.refs[path] = after;
      if (old[path]?.hash === after.hash) continue;
      this.#store.objects.put(content, after.hash);
      findings?.add({ path, before: old[path], after }, { arrived: disk.stats(name)?.ctimeMs });
    }
    for (const [path, before] of Object.entries(old)) {
      if (!part.refs[path]) findings?.add({ path, before }, { isAdopted: unknown.has(path) });
    }
  }

  /** With no `paths`, every repository is read again. */
  snapshot(
    worktrees: readonly string[],
    paths: readonly string[] | undefined,
    dirty: DirtyPaths,
    findings: Findings,
  ): void {
    const meanings = (paths ?? []).flatMap((path) => this.meaningOf(path) ?? []);
    const touched = new Set(meanings.map(({ gitFolder }) => gitFolder));
    for (const path of new Set(meanings.flatMap(({ unkept }) => unkept ?? []))) {
      findings.unseen.push({ path: toBytes(path), why: "repository" });
    }

    const disk = new DiskSnapshot();
    const watched = new Set<string>();
    for (const worktree of worktrees.slice(0, MAX_REPOSITORIES)) {
      const [own, shared = own] = gitFoldersOf(disk, worktree);
      if (own === undefined || shared === undefined) continue;
      for (const place of [
        { kind: "head", gitFolder: own } as const,
        { kind: "branches", gitFolder: shared } as const,
      ]) {
        const key = keyOf(place);
        const stats = disk.stats(place.gitFolder);
        const identity = stats && lastingIdentity(stats);
        const known = this.#parts.get(key);
        const isKnown = known !== undefined && known.identity === identity;
        const isCurrent = isKnown && paths && this.#watched.has(key) && !touched.has(place.gitFolder);
        const isDone = watched.has(key) || isCurrent;
        watched.add(key);
        if (isDone) continue;
        const part = isKnown ? known : { ...place, identity, refs: {} };
        this.#parts.set(key, part);
        this.isUnsaved ||= !isKnown;
        this.#compare(part, this.#read(part, dirty), isKnown ? findings : undefined);
      }
    }
    this.#watched = watched;
  }

  hashes(): string[] {
    return [...this.#parts.values()].flatMap(({ refs }) => Object.values(refs).map(({ hash }) => hash));
  }

  save(): void {
    const disk = new DiskSnapshot();
    for (const [key, { gitFolder }] of this.#parts) if (!disk.stats(gitFolder)) this.#parts.delete(key);
    saveIndex(this.#store, REFS_INDEX, [...this.#parts.values()]);
    this.isUnsaved = false;
  }
}
