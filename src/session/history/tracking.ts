// Keeps a worker that follows the session's writable roots. All that it knows is in the history's folder, so it is
// simply started again when it dies, or when the roots are other ones.
import { settles } from "../../base/async.ts";
import { messageOf, PaddockError } from "../../base/errors.ts";
import { RunningNote } from "../../history/running.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import type { CheckpointReplies, Suspects } from "../../protocol/checkpoints.ts";
import type { FileChange } from "../../protocol/events.ts";
import type { Author, Unrecorded } from "../../protocol/history.ts";
import type { SessionParts } from "../parts.ts";
import { CheckpointWorker } from "../workers/checkpoint-worker.ts";
import { WorkerEndedError } from "../workers/worker-process.ts";
import { catchUp } from "./catch-up.ts";
import { migrateCheckpoints } from "./migrate.ts";
import { ProjectHistory, removeUnusedHistories } from "./project-history.ts";
import { addHidden, chooseRoots, type RootChoice } from "./roots.ts";

// Past this a cut gives up, so that the calls behind it can answer within their own time.
const FIRST_SNAPSHOT_WAIT_MS = 20_000;

type Cut = CheckpointReplies["cut"];
const NOTHING: Cut = { unrecorded: { job: [], tool: [] }, notes: [] };

function joined(first: Cut, second: Cut): Cut {
  const both = (who: "job" | "tool"): Unrecorded[] => [...first.unrecorded[who], ...second.unrecorded[who]];
  return { unrecorded: { job: both("job"), tool: both("tool") }, notes: [...first.notes, ...second.notes] };
}

export class Tracking {
  readonly history: ProjectHistory;
  roots: RootChoice = { tracked: [], tooBroad: [], hasGitGrant: false };
  readonly #session: SessionParts;
  #worker: CheckpointWorker | undefined;
  /** What the worker was started for: the writable roots, and the identity of each folder that it has open. */
  #startedFor: { roots: string; folders: Map<string, string | undefined> } | undefined;
  #starting: { cut: Promise<Cut>; since: number } | undefined;
  #note: RunningNote | undefined;
  #running: Author | undefined;
  #isClosed = false;

  constructor(session: SessionParts) {
    this.#session = session;
    this.history = new ProjectHistory(session.locations, session.cwd);
  }

  /** The first snapshot of some root, while it is being taken. */
  get firstSnapshot(): Promise<unknown> | undefined {
    return this.#starting?.cut;
  }

  /** Says what the session runs now, for other sessions and for after a crash. */
  announce(author: Author | undefined): void {
    if (author === this.#running) return;
    this.#running = author;
    this.#note?.set(author);
  }

  #noteSituation(): void {
    const disk = new DiskSnapshot();
    const { objects, indexFolder, runningFolder } = this.history.store;
    // A file that was granted by itself gets a new identity whenever the person saves it.
    const roots = this.roots.tracked.map(({ path }) => path).filter((path) => disk.entry(path).kind !== "file");
    const folders = this.#worker ? [...roots, objects.folder, indexFolder, runningFolder] : [];
    this.#startedFor = {
      roots: this.#session.sandbox.writableRoots().join("\0"),
      folders: new Map(folders.map((path) => [path, disk.entry(path).identity])),
    };
  }

  /** False when it has died, the person has replaced a root, or Paddock's state has been removed. */
  #isWorkerFit(): boolean {
    if (!this.#startedFor || this.#worker?.alive === false) return false;
    const disk = new DiskSnapshot();
    return [...this.#startedFor.folders].every(([path, identity]) => disk.entry(path).identity === identity);
  }

  #renewNote(): void {
    const note = new RunningNote(this.history.store.runningFolder);
    note.set(this.#running);
    this.#note?.set(undefined);
    this.#note?.close();
    this.#note = note;
  }

  #request(worker: CheckpointWorker, suspects: Suspects): Promise<Cut> {
    const { sandbox, settings } = this.#session;
    const { rules } = sandbox.policy();
    const roots = this.roots.tracked;
    const before = JSON.stringify(roots);
    for (const root of roots) addHidden(root, rules);
    // Whoever records after a crash must leave out what this session would have.
    if (JSON.stringify(roots) !== before) this.history.open(roots, true);
    const maxBytes = settings.historyBytes;
    return worker.request({ operation: "cut", roots, suspects: { ...suspects, run: this.#note?.name }, maxBytes });
  }

  async #start(suspects: Suspects): Promise<Cut> {
    const { sandbox, settings, timeline } = this.#session;
    await this.#worker?.close();
    this.#worker = this.#startedFor = undefined;
    const told = this.roots.tooBroad;
    this.roots = chooseRoots(sandbox, settings, this.roots.tracked);
    for (const root of this.roots.tooBroad.filter((path) => !told.includes(path))) {
      timeline.emit({ type: "notice", level: "info", text: `Checkpoints skip ${root}: it holds your home folder.` });
    }
    if (this.roots.tracked.length > 0 && !this.#isClosed) {
      this.history.open(this.roots.tracked, true);
      this.#renewNote();
      this.#worker = new CheckpointWorker(sandbox, this.history.store, { outlivesGrants: true });
    }
    this.#noteSituation();
    return this.#worker ? this.#request(this.#worker, suspects) : NOTHING;
  }

  async #waitForStart({ cut, since }: { cut: Promise<Cut>; since: number }): Promise<Cut> {
    if (!(await settles(since + FIRST_SNAPSHOT_WAIT_MS - Date.now(), cut)))
      throw new PaddockError("io_error", "The first snapshot is still being taken.", "Later steps are recorded.");
    this.#starting = undefined;
    return cut;
  }

  /** A session that was killed may have changed a root that this one has no grant for. */
  async #recover(): Promise<void> {
    const { sandbox, settings } = this.#session;
    const hasOtherRoots = this.history.record.latest.some((root) => !sandbox.writableRoots().includes(root));
    if (hasOtherRoots) await catchUp(this.history, sandbox, settings);
  }

  /** Begins the first snapshot. What it finds changed between sessions, and belongs to none. */
  begin(): void {
    const { locations, id, timeline } = this.#session;
    const warn = (text: string): void => timeline.warn(text);
    const cut = migrateCheckpoints(locations, id, warn)
      .then(() => this.#recover())
      .then(() => this.#start({}));
    this.#starting = { cut, since: Date.now() };
    // The next cut tells of a failure.
    void Promise.allSettled([cut])
      .then(() => removeUnusedHistories(locations))
      .catch((error: unknown) => warn(`Unused histories could not be removed: ${messageOf(error)}.`));
  }

  async #cutOnce(suspects: Suspects): Promise<Cut> {
    const worker = this.#worker;
    const isFit = this.#isWorkerFit();
    // This comes before a change of roots too, since a revoked root still holds what its last job did.
    const hasChanges = isFit && worker && !(await worker.request({ operation: "is_unchanged" }));
    const cut = hasChanges ? await this.#request(worker, suspects) : NOTHING;
    if (isFit && this.#startedFor?.roots === this.#session.sandbox.writableRoots().join("\0")) return cut;
    this.#starting = { cut: this.#start(suspects), since: Date.now() };
    return joined(cut, await this.#waitForStart(this.#starting));
  }

  /** Records what has changed. Only one may be under way. */
  async cut(suspects: Suspects): Promise<Cut> {
    // A start that failed is tried again below, with these suspects.
    const keepWaiting = (error: unknown): Cut => {
      if (this.#starting) throw error;
      return NOTHING;
    };
    const first = this.#starting ? await this.#waitForStart(this.#starting).catch(keepWaiting) : NOTHING;
    const cut = await this.#cutOnce(suspects).catch((error: unknown) => {
      if (error instanceof WorkerEndedError) return this.#cutOnce(suspects);
      throw error;
    });
    return joined(first, cut);
  }

  /** The first of a record's changes, with their diffs. */
  async describe(changes: string): Promise<FileChange[]> {
    return (await this.#worker?.request({ operation: "describe", changes })) ?? [];
  }

  close(): void {
    this.#isClosed = true;
    this.#note?.close();
    this.#note = undefined;
  }
}
