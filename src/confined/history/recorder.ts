// Adds to a project's history what has changed on the disk. Several sessions may do so: each first takes in what the
// others have recorded, so that every change is in the journal once.
import { rmSync } from "node:fs";
import { sep } from "node:path";
import { fromBytes, toBytes } from "../../base/bytes.ts";
import { enclosingWorktree } from "../../boundary/policy/git.ts";
import { deniedIn, type IsDenied } from "../../explain/denied-paths.ts";
import { fold, hasContent, nameIn, parentOf } from "../../history/changes.ts";
import { readIntent, writeIntent } from "../../history/intent.ts";
import { appendRecord } from "../../history/records.ts";
import { readRunners } from "../../history/running.ts";
import type { Store } from "../../history/store.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import type { CheckpointReplies, Suspects } from "../../protocol/checkpoints.ts";
import { UNKEPT_REASONS, type TrackedRoot, type TreeEntry } from "../../protocol/history.ts";
import { chooseJob, shareOut, shareUnseen, type UnrecordedShares } from "./attribution.ts";
import { DirtyPaths } from "./dirty.ts";
import { statOf } from "./entries.ts";
import { Findings } from "./findings.ts";
import { changesAfter } from "./index-file.ts";
import { makeRoom } from "./prune.ts";
import { Refs } from "./refs.ts";
import { isPlaceholder, Tracker, type DirtyPath } from "./tracker.ts";
import { Tree } from "./tree.ts";
import { UnkeptFolders } from "./unkept-folders.ts";

// Up to here, replaying the journal is quicker than saving a large tree again.
const MAX_UNSAVED = 1000;
const MAX_REPLAYED = 100;
const MAX_NOTES = 8;

export class Recorder {
  readonly #store: Store;
  readonly #dirty = new DirtyPaths(1 / 4);
  readonly #unkeptFolders = new UnkeptFolders();
  readonly #trackers: Tracker[] = [];
  /** The trackers whose root has no index yet. What their first walk finds is no change. */
  readonly #unindexed = new Set<Tracker>();
  readonly #refs: Refs;
  /** The unkept paths that the journal, and the person, have been told of. */
  readonly #journaled = new Set<string>();
  readonly #noted = new Set<string>();
  #seq: number;
  #journalIdentity: string;
  #deniesSeen = "";
  #isDenied: IsDenied = () => false;
  #isFirst = true;

  /** Call under the store's lock. */
  constructor(store: Store, roots: readonly TrackedRoot[]) {
    this.#store = store;
    this.#seq = store.journal.lastSeq;
    this.#journalIdentity = store.journal.identity;
    this.#refs = new Refs(store);
    for (const root of roots.map(({ path }) => toBytes(path))) {
      const index = Tree.load(store, root);
      const tracker = new Tracker(index?.value ?? new Tree(root), store.objects, this.#dirty);
      this.#trackers.push(tracker);
      if (!index) this.#unindexed.add(tracker);
      if (index?.mayLackContents) this.#findLostContents(tracker);
      if (index && store.journal.after(index.seq).length > MAX_REPLAYED) tracker.unsaved = Infinity;
    }
  }

  /** Makes the next walk store again each file whose copy has gone. */
  #findLostContents({ tree }: Tracker): boolean {
    const stored = new Set(this.#store.objects.hashes());
    let hasLost = false;
    tree.forEach((node) => {
      if (!hasContent(node.entry) || stored.has(node.entry.hash)) return;
      node.changed = 0;
      hasLost = true;
    });
    return hasLost;
  }

  /** Placeholders come and go with every command. They stand for denied paths, or names that begin with a dot. */
  #isHarmless(path: string): boolean {
    if (this.#refs.meaningOf(path)) return false;
    const tree = this.#trackers.findLast((tracker) => tracker.tree.placeOf(path))?.tree;
    const place = tree?.placeOf(path);
    if (!tree || !place) return true;
    if (place.siblings.has(place.name)) return false;
    const stats = statOf(path);
    if (stats === "absent") return path.includes(`${sep}.`, tree.root.length) || this.#isDenied(path);
    return stats !== "closed" && isPlaceholder(path, stats);
  }

  /** Whether a cut would surely find nothing. */
  isUnchanged(): boolean {
    const { paths, isComplete } = this.#dirty.peek();
    const areWatched = this.#trackers.every(({ tree }) => tree.top.get(tree.root)?.children);
    if (!isComplete || !areWatched || this.#store.journal.refresh().lastSeq !== this.#seq) return false;
    for (const path of paths.keys()) {
      if (!this.#isHarmless(path)) return false;
      paths.delete(path);
    }
    return this.#unkeptFolders.isUnchanged();
  }

  /** Takes in the other sessions' records. Returns the paths to look at, or undefined when all is to be walked. */
  #catchUp(roots: readonly TrackedRoot[]): DirtyPath[] | undefined {
    const { journal } = this.#store;
    const { paths, isComplete } = this.#dirty.take();
    for (const change of changesAfter(this.#store, this.#seq)) {
      this.#refs.apply(change);
      for (const { tree } of this.#trackers) tree.apply(change);
      paths.set(change.path, change.after?.kind === "folder");
    }
    const wasPruned = journal.identity !== this.#journalIdentity && this.#journalIdentity !== "";
    const hasLost = wasPruned && this.#trackers.filter((tracker) => this.#findLostContents(tracker)).length > 0;
    const denies = JSON.stringify(roots);
    const needsWalk = this.#isFirst || !isComplete || hasLost || denies !== this.#deniesSeen;
    this.#deniesSeen = denies;
    return needsWalk ? undefined : [...paths].toSorted(([a], [b]) => (a < b ? -1 : 1));
  }

  #unkept(): Map<string, TreeEntry> {
    return new Map(this.#trackers.flatMap(({ tree }) => [...tree.unkept]));
  }

  #worktrees(): string[] {
    const disk = new DiskSnapshot();
    const around = this.#trackers.flatMap(({ tree }) => enclosingWorktree(disk, fromBytes(tree.root)) ?? []);
    const inside = [...this.#unkept()].filter(([, { why }]) => why === "repository");
    return [...new Set([...around, ...inside.map(([path]) => fromBytes(parentOf(path)))])];
  }

  #walk(dirty: DirtyPath[] | undefined, followsCommand: boolean): Findings {
    const findings = new Findings();
    findings.mayBeOld = this.#isFirst;
    const isDenied = this.#isDenied;
    const rootPaths = new Set(this.#trackers.map(({ tree }) => tree.root));
    for (const tracker of this.#trackers) {
      const { tree } = tracker;
      // A root inside another has a tracker of its own.
      const isSkipped = (path: string, isFolder?: boolean): boolean =>
        isDenied(path, isFolder) || (rootPaths.size > 1 && path !== tree.root && rootPaths.has(path));
      const unkept = new Map([...tree.unkept].map(([path, { identity = "" }]) => [identity, path]));
      const walk = { isSkipped, unkept, isFirst: this.#isFirst, followsCommand };
      tracker.snapshot({ ...walk, findings: this.#unindexed.has(tracker) ? new Findings() : findings }, dirty);
    }
    return findings;
  }

  #snapshot(roots: readonly TrackedRoot[], followsCommand: boolean): Findings {
    this.#isDenied = deniedIn(roots);
    const dirty = this.#catchUp(roots);
    const findings = this.#walk(dirty, followsCommand);
    findings.unseen.push(...this.#unkeptFolders.look(this.#unkept(), this.#isDenied));
    const paths = dirty?.map(([path]) => path);
    this.#refs.snapshot(this.#worktrees(), paths, this.#dirty, findings);
    return findings;
  }

  #record(findings: Findings, unrecorded: UnrecordedShares, suspects: Suspects): void {
    const store = this.#store;
    const runners = readRunners(store.runningFolder, suspects.run);
    const job = chooseJob(suspects, runners);
    const intent = readIntent(store);
    const undo = intent?.isRecorded === false ? intent : undefined;
    const planned = undo && { author: undo.author, changes: store.loadChanges(undo.changes) ?? [] };
    const shares = shareOut(findings, job, suspects.tool, planned);

    if (undo && shares.undo.length > 0)
      appendRecord(store, {
        changes: shares.undo,
        author: undo.author,
        session: undo.author.session,
        isInterrupted: true,
      });
    if (undo) writeIntent(store, { ...undo, isRecorded: true });
    if (shares.adopted.length > 0) appendRecord(store, { changes: shares.adopted });
    if (shares.person.length > 0) appendRecord(store, { changes: shares.person, session: suspects.session });
    const makers = [
      { changes: shares.job, author: job?.author, doubt: job?.doubt, unrecorded: unrecorded.job },
      { changes: shares.tool, author: suspects.tool?.author, unrecorded: unrecorded.tool },
    ];
    for (const maker of makers) {
      const isNews = maker.unrecorded.some(({ path }) => !this.#journaled.has(path));
      if (!maker.author || (maker.changes.length === 0 && !isNews)) continue;
      appendRecord(store, { ...maker, session: maker.author.session });
      for (const { path } of maker.unrecorded) this.#journaled.add(path);
    }
    for (const { path, endedBy } of runners) if (endedBy !== undefined) rmSync(path, { force: true });
  }

  /** Stores what moves have brought in, before the next command can change it. */
  #adopt(arrivals: ReadonlySet<string>): void {
    if (arrivals.size === 0) return;
    const { changes } = this.#walk(
      [...arrivals].map((path) => [path, true]),
      false,
    );
    if (changes.length > 0) appendRecord(this.#store, { changes: fold(changes.map(({ change }) => change)) });
  }

  #save(maxBytes: number): string[] {
    let hasForgotten = false;
    for (const tracker of this.#trackers) {
      const isDue = this.#isFirst && tracker.unsaved > MAX_UNSAVED;
      if (!isDue && !tracker.hasForgotten && !this.#unindexed.has(tracker)) continue;
      tracker.tree.save(this.#store);
      hasForgotten ||= tracker.hasForgotten;
      tracker.hasForgotten = false;
    }
    this.#unindexed.clear();
    if (this.#refs.isUnsaved) this.#refs.save();
    return makeRoom(this.#store, maxBytes, hasForgotten);
  }

  /** Tells once of each part of the project that is left out. Caches and dependencies are left out as a rule. */
  #notes(): string[] {
    const notes: string[] = [];
    for (const [path, { why }] of this.#unkept()) {
      const isWorthTelling = why === "large" || why === "limit";
      if (!isWorthTelling || this.#noted.size >= MAX_NOTES || this.#noted.has(path)) continue;
      this.#noted.add(path);
      notes.push(`The history does not keep ${nameIn(this.#store.project, path)}: it is ${UNKEPT_REASONS[why]}.`);
    }
    return notes;
  }

  /** Call under the store's lock. After a failure, this recorder no longer agrees with the journal. */
  cut(roots: readonly TrackedRoot[], suspects: Suspects, maxBytes: number): CheckpointReplies["cut"] {
    const { project, journal } = this.#store;
    const findings = this.#snapshot(roots, suspects.job !== undefined);
    const unrecorded = shareUnseen(project, findings, suspects.tool);
    this.#record(findings, unrecorded, suspects);
    this.#adopt(findings.arrivals);
    const notes = [...this.#notes(), ...this.#save(maxBytes)];
    this.#seq = journal.lastSeq;
    this.#journalIdentity = journal.identity;
    this.#isFirst = false;
    return { unrecorded, notes };
  }

  close(): void {
    this.#dirty.close();
    this.#unkeptFolders.close();
  }
}
