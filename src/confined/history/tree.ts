// One root as it was last seen. It is saved as an index, which the journal's later records bring up to date. So the
// next session, or whoever comes after a crash, reads only the files that have changed.
import { sep } from "node:path";
import { hasContent } from "../../history/changes.ts";
import type { Store } from "../../history/store.ts";
import { shortHash } from "../../os/locations.ts";
import type { TreeChange, TreeEntry } from "../../protocol/history.ts";
import { changesAfter, loadIndex, saveIndex, type Loaded } from "./index-file.ts";

export interface TreeNode {
  entry: TreeEntry;
  /** These three tell a file that cannot have changed. With a `changed` of 0, it must be read again. */
  ino: number;
  modified: number;
  changed: number;
  /** A kept folder's entries. */
  children: Map<string, TreeNode> | undefined;
}

type Row = [depth: number, name: string, entry: TreeEntry, ino: number, modified: number, changed: number];

/** What a tree holds, for its limits. */
class Totals {
  entries = 0;
  pathBytes = 0;
  bytes = 0;
  ignoredFiles = 0;
  ignoredBytes = 0;

  add(path: string, entry: TreeEntry, sign: 1 | -1): void {
    const bytes = hasContent(entry) ? sign * entry.size : 0;
    this.entries += sign;
    this.pathBytes += sign * path.length;
    this.bytes += bytes;
    if (!entry.ignored || entry.kind === "unkept") return;
    this.ignoredFiles += sign;
    this.ignoredBytes += bytes;
  }
}

export class Tree {
  /** This and all other paths here have one character for each byte. */
  readonly root: string;
  readonly totals = new Totals();
  /** The entries whose content is not kept, by path. */
  readonly unkept = new Map<string, TreeEntry>();
  /** The hashes of all that a `.env` has held. */
  readonly envHashes = new Set<string>();
  /** Holds the root, by its whole path. */
  readonly top = new Map<string, TreeNode>();

  constructor(root: string) {
    this.root = root;
  }

  holds(path: string): boolean {
    return path.startsWith(this.root) && (path.length === this.root.length || path[this.root.length] === sep);
  }

  /** Where a path's node is, or would be. Undefined when the folder above it is not kept. */
  placeOf(path: string): { siblings: Map<string, TreeNode>; name: string; parent?: TreeNode } | undefined {
    if (path === this.root) return { siblings: this.top, name: path };
    if (!this.holds(path)) return undefined;
    const names = path.slice(this.root.length + 1).split(sep);
    const name = names.pop() ?? "";
    let parent = this.top.get(this.root);
    for (const folder of names) parent = parent?.children?.get(folder);
    return parent?.children && { siblings: parent.children, name, parent };
  }

  /** Puts a node in a place, or empties it. What was below a folder that goes must have been taken out first. */
  set(siblings: Map<string, TreeNode>, name: string, path: string, node: TreeNode | undefined): void {
    const old = siblings.get(name);
    if (old) this.totals.add(path, old.entry, -1);
    if (old?.entry.kind === "unkept") this.unkept.delete(path);
    if (!node) return void siblings.delete(name);
    siblings.set(name, node);
    this.totals.add(path, node.entry, 1);
    if (node.entry.holdsValues && node.entry.size > 0) this.envHashes.add(node.entry.hash);
    if (node.entry.kind === "unkept") this.unkept.set(path, node.entry);
  }

  /** Takes out all that is below a folder, the deepest first. */
  empty(folder: TreeNode, path: string, onRemoved?: (path: string, node: TreeNode) => void): void {
    const { children } = folder;
    if (!children) return;
    for (const [name, node] of children) {
      const below = path + sep + name;
      this.empty(node, below, onRemoved);
      this.set(children, name, below, undefined);
      onRemoved?.(below, node);
    }
  }

  /** Takes in a change that someone else has recorded. */
  apply({ path, before, after }: TreeChange): void {
    const place = (before ?? after)?.kind === "ref" ? undefined : this.placeOf(path);
    if (!place) return;
    const old = place.siblings.get(place.name);
    const isFolder = after?.kind === "folder";
    if (old && !isFolder) this.empty(old, path);
    const children = isFolder ? (old?.children ?? new Map<string, TreeNode>()) : undefined;
    this.set(place.siblings, place.name, path, after && { entry: after, ino: 0, modified: 0, changed: 0, children });
  }

  /** Visits each node before those below it. */
  forEach(visit: (node: TreeNode, name: string, depth: number) => void, nodes = this.top, depth = 0): void {
    for (const [name, node] of nodes) {
      visit(node, name, depth);
      if (node.children) this.forEach(visit, node.children, depth + 1);
    }
  }

  get indexName(): string {
    return `tree-${shortHash(this.root)}`;
  }

  save(store: Store): void {
    const rows: Row[] = [];
    this.forEach(({ entry, ino, modified, changed }, name, depth) =>
      rows.push([depth, name, entry, ino, modified, changed]),
    );
    saveIndex(store, this.indexName, { root: this.root, rows });
  }

  /** The tree as the journal's end has it. Undefined when it has no index, or a damaged one. */
  static load(store: Store, root: string): Loaded<Tree> | undefined {
    return Tree.loadNamed(store, new Tree(root).indexName);
  }

  static loadNamed(store: Store, name: string): Loaded<Tree> | undefined {
    const index = loadIndex<{ root: string; rows: Row[] }>(store, name);
    if (!index) return undefined;
    const tree = new Tree(index.value.root);
    const folders = [{ children: tree.top, prefix: "" }];
    for (const [depth, name, entry, ino, modified, changed] of index.value.rows) {
      const { children: siblings = tree.top, prefix = "" } = folders[depth] ?? {};
      const children = entry.kind === "folder" ? new Map<string, TreeNode>() : undefined;
      tree.set(siblings, name, prefix + name, { entry, ino, modified, changed, children });
      if (children) folders[depth + 1] = { children, prefix: prefix + name + sep };
    }
    for (const change of changesAfter(store, index.seq)) tree.apply(change);
    return { ...index, value: tree };
  }
}
