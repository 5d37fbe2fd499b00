// Compares one root with its tree, stores what is new, and tells what has changed. It runs no git, so nothing that the
// workspace names (hook, filter, fsmonitor, attribute) has any effect.
import type { Stats } from "node:fs";
import { sep } from "node:path";
import { fromBytes } from "../../base/bytes.ts";
import type { IsDenied } from "../../explain/denied-paths.ts";
import { isEnvFile, isSample } from "../../explain/env-files.ts";
import { hasContent, parentOf, sameEntry } from "../../history/changes.ts";
import type { Objects } from "../../history/objects.ts";
import { DiskSnapshot, isMarked } from "../../os/disk.ts";
import type { TreeEntry, UnkeptReason } from "../../protocol/history.ts";
import { isDraft } from "../files/transaction.ts";
import type { DirtyPaths } from "./dirty.ts";
import { folderEntry, lastingIdentity, listNames, modeOf, readEntry, statOf, unkeptEntry } from "./entries.ts";
import type { Findings } from "./findings.ts";
import { Keeping, type Verdict } from "./keeping.ts";
import type { Tree, TreeNode } from "./tree.ts";

// File times are coarse: a file this fresh may change again with no trace in them.
const FRESH_MS = 50;
const MAX_WALKED_FOR_LINKS = 10_000;

export type DirtyPath = [path: string, isDeep: boolean];

/** A `touched` entry is read whatever its times say. A `deep` visit goes on to all that is below it. */
type Depth = "shallow" | "deep" | "touched" | "touched_deep";

/** Where the walk is. */
interface Place {
  siblings: Map<string, TreeNode>;
  name: string;
  path: string;
  inIgnored: boolean;
  /** When the newest of the new folders on the way came. A folder that is moved leaves its files' times alone. */
  arrived: number;
  /** It has only come into view, and is nobody's change. */
  isAdopted: boolean;
}

export interface Walk {
  findings: Findings;
  /** It is neither read nor recorded. */
  isSkipped: IsDenied;
  /** The session's first walk, which reads the ignore files and asks again about what was left out. */
  isFirst: boolean;
  /** A command may have run since the last walk. */
  followsCommand: boolean;
  /** Where each unkept entry was before the walk, by identity. */
  unkept: ReadonlyMap<string, string>;
}

/** Placeholders come and go with every command, and are no change. */
export function isPlaceholder(path: string, stats: Stats): boolean {
  return isMarked(stats) && new DiskSnapshot().isPlaceholder(fromBytes(path));
}

const isFolderEntry = ({ kind, isFolder }: TreeEntry): boolean => kind === "folder" || isFolder === true;

const isUntouched = (node: TreeNode, stats: Stats): boolean =>
  node.changed === stats.ctimeMs && node.ino === stats.ino && node.modified === stats.mtimeMs;

export class Tracker {
  readonly tree: Tree;
  /** How many entries have been read since the tree was saved. */
  unsaved = 0;
  /** Something has been taken out of the tree because it is denied now. */
  hasForgotten = false;
  readonly #keeping: Keeping;
  readonly #objects: Objects;
  readonly #dirty: DirtyPaths;
  /** Files with a second name, through which they can change unseen. */
  #linked = new Set<string>();

  constructor(tree: Tree, objects: Objects, dirty: DirtyPaths) {
    this.tree = tree;
    this.#keeping = new Keeping(tree);
    this.#objects = objects;
    this.#dirty = dirty;
  }

  /** A file that has become hidden leaves the tree with no change, since it has not been deleted. */
  #forget({ siblings, name, path }: Place): void {
    const old = siblings.get(name);
    if (!old) return;
    this.tree.empty(old, path);
    this.tree.set(siblings, name, path, undefined);
    this.hasForgotten = true;
  }

  #put(walk: Walk, place: Place, stats: Stats | undefined, entry: TreeEntry | undefined): TreeNode | undefined {
    const { siblings, name, path, isAdopted } = place;
    const { findings } = walk;
    const old = siblings.get(name);
    const isFolder = entry?.kind === "folder";
    if (old && !isFolder) {
      this.tree.empty(old, path, (below, node) => {
        if (!walk.isSkipped(below, isFolderEntry(node.entry)))
          findings.add({ path: below, before: node.entry }, { oldInode: node.ino });
      });
    }
    const node = stats &&
      entry && {
        entry,
        ino: stats.ino,
        modified: stats.mtimeMs,
        changed: Date.now() - stats.ctimeMs < FRESH_MS ? 0 : stats.ctimeMs,
        children: isFolder ? (old?.children ?? new Map<string, TreeNode>()) : undefined,
      };
    this.tree.set(siblings, name, path, node);
    this.unsaved++;
    if (sameEntry(old?.entry, entry) && old?.entry.identity === entry?.identity) return node;
    const arrived = stats && Math.max(stats.ctimeMs, place.arrived);
    findings.add({ path, before: old?.entry, after: entry }, { oldInode: old?.ino, stats, arrived, isAdopted });
    return node;
  }

  /** The verdict that an entry has had so far, unless it is to be asked for again. */
  #standingVerdict(walk: Walk, path: string, old: TreeEntry | undefined, stats: Stats): Verdict | undefined {
    if (old?.kind === "unkept" && old.identity === lastingIdentity(stats) && !this.#hasMovedHere(walk, path, stats)) {
      const mayDiffer = walk.isFirst || old.why === "moved" || (!stats.isDirectory() && old.why !== "generated");
      return mayDiffer ? undefined : { why: old.why };
    }
    const wasKept = stats.isDirectory() ? old?.kind === "folder" : hasContent(old);
    return wasKept && !this.#hasMovedHere(walk, path, stats) ? { ignored: old?.ignored } : undefined;
  }

  /** Whether it is something unkept that was elsewhere before this walk. */
  #hasMovedHere({ unkept }: Walk, path: string, stats: Stats): boolean {
    const moved = unkept.size > 0 ? unkept.get(lastingIdentity(stats)) : undefined;
    return moved !== undefined && moved !== path;
  }

  /** A move is recorded as one, so that it can be moved back. What it has brought into the project is kept from then on. */
  #asMove(walk: Walk, path: string, stats: Stats): UnkeptReason | undefined {
    if (!this.#hasMovedHere(walk, path, stats)) return undefined;
    walk.findings.arrivals.add(path);
    return "moved";
  }

  /** A sample is often the same as the file that was made from it. */
  #isCopyOfEnv(path: string, { hash }: TreeEntry): boolean {
    return this.tree.envHashes.has(hash) && !isSample(path);
  }

  #readFile(walk: Walk, { path, inIgnored }: Place, old: TreeNode | undefined, stats: Stats): TreeEntry {
    const { why, ignored } =
      this.#standingVerdict(walk, path, old?.entry, stats) ?? this.#keeping.ofFile(path, stats, inIgnored);
    const kept = hasContent(old?.entry) ? old.entry : undefined;
    const objection =
      why ?? this.#keeping.objectionTo(stats, ignored === true, kept?.size ?? 0) ?? this.#asMove(walk, path, stats);
    if (objection) return unkeptEntry(stats, objection);

    const read = readEntry(path, stats, walk.isSkipped);
    if (!read) {
      // After `chmod 000` it cannot be read, but its times say that it holds what it held.
      const isSame =
        kept?.kind === "file" && kept.size === stats.size && [0, stats.mtimeMs].includes(old?.modified ?? -1);
      return isSame ? { ...kept, mode: modeOf(stats) } : unkeptEntry(stats, "unreadable");
    }
    if (read.entry.hash !== kept?.hash || !this.#objects.has(kept.hash))
      this.#objects.put(read.content, read.entry.hash);
    const holdsValues = kept?.holdsValues ?? (isEnvFile(path) || this.#isCopyOfEnv(path, read.entry) || undefined);
    return { ...read.entry, ignored, holdsValues };
  }

  #visitFolder(walk: Walk, place: Place, old: TreeNode | undefined, stats: Stats, isDeep: boolean): void {
    const { path } = place;
    let verdict = this.#standingVerdict(walk, path, old?.entry, stats);
    let listed: string[] | undefined;
    if (!verdict) {
      listed = listNames(path);
      verdict = listed ? this.#keeping.ofFolder(path, listed, place.inIgnored) : { why: "unreadable" };
    }
    const { ignored } = verdict;
    const why = verdict.why ?? this.#asMove(walk, path, stats);
    const entry = why ? unkeptEntry(stats, why) : { ...folderEntry(modeOf(stats)), ignored };
    const isNew = old?.entry.kind !== "folder" || old.ino !== stats.ino;
    const isAdopted = place.isAdopted || (!why && old?.entry.identity === lastingIdentity(stats));
    const isSame = old && isUntouched(old, stats) && sameEntry(old.entry, entry);
    const children = (isSame ? old : this.#put(walk, { ...place, isAdopted }, stats, entry))?.children;
    if (!children || !(isDeep || isNew)) return;

    this.#dirty.watch(path);
    listed = listNames(path);
    // An unreadable folder keeps its recorded files.
    if (!listed && !isSame) walk.findings.unseen.push({ path, why: "unreadable" });
    if (!listed) return;
    if (walk.isFirst && listed.includes(".gitignore")) this.#keeping.ignores.learn(path);
    const arrived = isNew ? Math.max(place.arrived, stats.ctimeMs) : place.arrived;
    const inIgnored = ignored === true;
    const visit = (name: string): void =>
      this.#visit(walk, { siblings: children, name, path: path + sep + name, inIgnored, arrived, isAdopted }, "deep");
    // What has gone comes first, since it makes room.
    const present = new Set(listed);
    for (const name of children.keys()) if (!present.has(name)) visit(name);
    for (const name of listed) visit(name);
  }

  /** Only a folder is recorded under a masked name. A file there is forgotten, and counts as absent. */
  #statOfMasked(place: Place): ReturnType<typeof statOf> {
    const old = place.siblings.get(place.name);
    if (old && !isFolderEntry(old.entry)) this.#forget(place);
    const stats = statOf(place.path);
    return typeof stats === "string" || stats.isDirectory() ? stats : "absent";
  }

  #visit(walk: Walk, place: Place, how: Depth): void {
    const { siblings, name, path } = place;
    const isSkipped = walk.isSkipped(path);
    if (isSkipped && walk.isSkipped(path, true)) return this.#forget(place);
    const stats = isSkipped ? this.#statOfMasked(place) : statOf(path);
    const old = siblings.get(name);
    if (stats === "closed" || (!old && isDraft(name))) return;
    if (stats === "absent" || isPlaceholder(path, stats)) {
      if (old) this.#put(walk, place, undefined, undefined);
      return;
    }
    if (!old && !this.#keeping.hasRoomFor(1, path.length)) return walk.findings.leaveOut(parentOf(path));
    if (stats.isDirectory()) return this.#visitFolder(walk, place, old, stats, how.endsWith("deep"));

    if (stats.nlink > 1) this.#linked.add(path);
    const isAskedAgain = old?.entry.kind === "unkept" && (walk.isFirst || old.entry.why === "moved");
    if (old && isUntouched(old, stats) && !how.startsWith("touched") && !isAskedAgain) return;
    const entry = this.#readFile(walk, place, old, stats);
    // A file that was left out, and has not changed since, is no change for being kept now.
    const isAdopted = old?.entry.kind === "unkept" && old.entry.hash === unkeptEntry(stats, "large").hash;
    this.#put(walk, { ...place, isAdopted: place.isAdopted || (isAdopted && entry.kind !== "unkept") }, stats, entry);
  }

  #visitPath(walk: Walk, path: string, how: Depth): void {
    const found = this.tree.placeOf(path);
    if (!found) return;
    const { siblings, name, parent } = found;
    const inIgnored = parent?.entry.ignored === true;
    this.#visit(walk, { siblings, name, path, inIgnored, arrived: 0, isAdopted: false }, how);
  }

  /**
   * A write through a hard link gives no event for the file's other name, and the link may be gone again. So after a
   * command has made new names, a tree that is small enough is walked. A large one is walked when a link is seen.
   */
  #mayHideLinks(walk: Walk, dirty: readonly DirtyPath[]): boolean {
    const isSmall = this.tree.totals.entries <= MAX_WALKED_FOR_LINKS;
    return walk.followsCommand && isSmall && dirty.some(([path, isDeep]) => isDeep && this.tree.holds(path));
  }

  /** `dirty` is sorted, so that a folder is settled before what was in it. With none, the whole root is walked. */
  snapshot(walk: Walk, dirty: readonly DirtyPath[] | undefined): void {
    const { root, top } = this.tree;
    const [found, linked] = [walk.findings.changes.length, this.#linked.size];
    const isWatched = top.get(root)?.children !== undefined;
    for (const [path, isDeep] of dirty ?? []) this.#visitPath(walk, path, isDeep ? "touched_deep" : "touched");
    if (!dirty || !isWatched || this.#linked.size > linked || this.#mayHideLinks(walk, dirty)) {
      this.#visitPath(walk, root, "deep");
    } else if (walk.findings.changes.length > found) {
      // A visit puts back those that still have a second name.
      const paths = this.#linked;
      this.#linked = new Set();
      for (const path of paths) this.#visitPath(walk, path, "shallow");
    }
  }
}
