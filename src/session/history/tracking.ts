// Keeps a worker that follows the session's writable roots. All that it knows is in the history's folder, so it is
// simply started again when it dies, or when the roots are other ones.
import { settles } from "../../base/async.ts";
import { messageOf, PaddockError } from "../../base/errors.ts";
import { RunningNote } from "../../history/running.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import type { CheckpointReplies, Suspects } from "../../protocol/checkpoints.ts";
import type { FileChange } from "../../protocol/events.ts";
import type { Author } from "../../protocol/history.ts";
import type { SessionParts } from "../parts.ts";
import { CheckpointWorker } from "../workers/checkpoint-worker.ts";
import { WorkerEndedError } from "../workers/worker-process.ts";
import { migrateCheckpoints } from "./migrate.ts";
import { ProjectHistory, removeUnusedHistories } from "./project-history.ts";
import { addHidden, chooseRoots, type RootChoice } from "./roots.ts";

// Past this a cut gives up, so that the calls behind it can answer within their own time.
const FIRST_SNAPSHOT_WAIT_MS = 20_000;

type Cut = CheckpointReplies["cut"];
const NOTHING: Cut = { unrecorded: [], notes: [] };

export class Tracking {
  readonly history: ProjectHistory;
  roots: RootChoice = { tracked: [], tooBroad: [], hasGitGrant: false };
  readonly #session: SessionParts;
  #worker: CheckpointWorker | undefined;
  /** The roots and the store that the worker was started for. */
  #startedFor = "";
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

  /** It differs when a grant comes or goes, and when the person replaces a root or removes Paddock's state. */
  #situation(): string {
    const disk = new DiskSnapshot();
    const { objects, indexFolder, runningFolder } = this.history.store;
    const roots = this.#session.sandbox.writableRoots();
    const folders = roots.filter((root) => disk.entry(root).kind === "directory");
    const stored = this.roots.tracked.length > 0 ? [objects.folder, indexFolder, runningFolder] : [];
    return JSON.stringify([roots, [...folders, ...stored].map((path) => disk.entry(path).identity)]);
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
    this.#worker = undefined;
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
    this.#startedFor = this.#situation();
    return this.#worker ? this.#request(this.#worker, suspects) : NOTHING;
  }

  async #waitForStart({ cut, since }: { cut: Promise<Cut>; since: number }): Promise<Cut> {
    if (!(await settles(since + FIRST_SNAPSHOT_WAIT_MS - Date.now(), cut)))
      throw new PaddockError("io_error", "The first snapshot is still being taken.", "Later steps are recorded.");
    this.#starting = undefined;
    return cut;
  }

  /** Begins the first snapshot. What it finds changed between sessions, and belongs to none. */
  begin(): void {
    const { locations, id, timeline } = this.#session;
    const warn = (text: string): void => timeline.warn(text);
    const cut = migrateCheckpoints(locations, id, warn).then(() => this.#start({}));
    this.#starting = { cut, since: Date.now() };
    // The next cut tells of a failure.
    void Promise.allSettled([cut])
      .then(() => removeUnusedHistories(locations))
      .catch((error: unknown) => warn(`Unused histories could not be removed: ${messageOf(error)}.`));
  }

  async #cutOnce(suspects: Suspects): Promise<Cut> {
    const worker = this.#worker;
    const needsWorker = this.roots.tracked.length > 0;
    if ((needsWorker && !worker?.alive) || this.#startedFor !== this.#situation()) {
      this.#starting = { cut: this.#start(suspects), since: Date.now() };
      return this.#waitForStart(this.#starting);
    }
    if (!worker || (await worker.request({ operation: "is_unchanged" }))) return NOTHING;
    return this.#request(worker, suspects);
  }

  /** Records what has changed. Only one may be under way. */
  async cut(suspects: Suspects): Promise<Cut> {
    // A start that failed is tried again below, with these suspects.
    const keepWaiting = (error: unknown): Cut => {
      if (this.#starting) throw error;
      return NOTHING;
    };
    const first = this.#starting ? await this.#waitForStart(this.#starting).catch(keepWaiting) : NOTHING;
    const { unrecorded, notes } = await this.#cutOnce(suspects).catch((error: unknown) => {
      if (error instanceof WorkerEndedError) return this.#cutOnce(suspects);
      throw error;
    });
    return { unrecorded, notes: [...first.notes, ...notes] };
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
