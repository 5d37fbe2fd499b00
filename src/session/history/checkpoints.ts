// Cuts a session's changes into steps. A snapshot is taken before and after each call that may change files, and is
// told what was running meanwhile.
import { randomUUID } from "node:crypto";
import { Queue, settles } from "../../base/async.ts";
import { messageOf, PaddockError, unless } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { isEnvFile } from "../../explain/env-files.ts";
import { displayPath } from "../../os/paths.ts";
import type { FileChange } from "../../protocol/events.ts";
import type { Author, JournalRecord, Scope } from "../../protocol/history.ts";
import type { Client } from "../../protocol/messages.ts";
import { JobChanges } from "../jobs/changes.ts";
import type { Job } from "../jobs/job.ts";
import type { SessionParts } from "../parts.ts";
import type { ProjectHistory } from "./project-history.ts";
import { MAX_LABEL, RunningCalls, type RunningCall } from "./running-calls.ts";
import { Tracking } from "./tracking.ts";
import { UndoNews } from "./undo-news.ts";

// A command that has waited this long for the first snapshot goes ahead unrecorded, and is told so.
const COMMAND_WAIT_MS = 5 * 60_000;
// A file tool cannot be polled, so it must answer within its call.
const FILE_TOOL_WAIT_MS = 35_000;
const WAIT_SLICE_MS = 200;
const OFF = "Checkpoints are off.";

export interface FileCall {
  tool: string;
  client: Client | undefined;
  /** It names a `.env`, whose values may reach a file of another name through a link or a move. */
  hidesLines: boolean;
}

export interface RecordedChange {
  files: FileChange[];
  /** Says so when undo cannot take the change back. */
  note?: string;
}

export class Checkpoints {
  readonly #session: SessionParts;
  readonly #tracking: Tracking;
  readonly #queue = new Queue();
  readonly #running = new RunningCalls();
  readonly #news = new UndoNews();
  /** This session's records that are not on the timeline yet. */
  readonly #unshown: { record: JournalRecord; job: Job | undefined }[] = [];
  readonly #began = Date.now();
  /** The newest record that has been taken in. */
  #seen = this.#began;
  #failure: string | undefined;
  #hasToldOfWait = false;
  #enabled: boolean;

  constructor(session: SessionParts) {
    this.#session = session;
    this.#enabled = session.settings.checkpoints;
    this.#tracking = new Tracking(session);
  }

  get history(): ProjectHistory {
    return this.#tracking.history;
  }

  /** The steps that are this session's to undo: its own, and all from before it. */
  get undoScope(): Scope {
    return { session: this.#session.id, before: this.#began };
  }

  /** What `/diff` shows: this session's changes, and all since it began. */
  get diffScope(): Scope {
    return { session: this.#session.id, after: this.#began };
  }

  get runningJobs(): Job[] {
    return this.#running.jobs;
  }

  /** Begins the first snapshot, and does not wait for it. */
  start(): void {
    if (this.#enabled) this.#tracking.begin();
  }

  /** A grant reaches running jobs, so a new root's first snapshot cannot wait for the next call. */
  followGrants(): void {
    const running = this.#running.jobs.flatMap((job) => this.#running.of(job) ?? []);
    if (running.length === 0) return;
    const before = this.#tracking.roots.tracked;
    void this.settled(() => {
      const { tracked, hasGitGrant } = this.#tracking.roots;
      const added = tracked.find((root) => !before.includes(root));
      for (const { author, changes } of running) {
        author.mayWriteGit ||= hasGitGrant || undefined;
        if (added) changes.markUnknown(`${added.path} became writable a moment before its first snapshot.`);
      }
    });
  }

  #authorOf(label: string, client: Client | undefined, isOutside: boolean): Author {
    return {
      id: randomUUID(),
      label: clip(label, MAX_LABEL),
      session: this.#session.id,
      client: client?.name,
      since: Date.now(),
      mayWriteGit: isOutside || this.#tracking.roots.hasGitGrant || undefined,
    };
  }

  #announce(): void {
    try {
      this.#tracking.announce(this.#running.newestAuthor);
    } catch (error) {
      this.#session.timeline.warn(`If this session is killed now, its step may be lost: ${messageOf(error)}.`);
    }
  }

  /** Takes in the journal's new records, whoever added them. */
  #catchUp(): void {
    for (const record of this.history.store.journal.refresh().after(this.#seen)) {
      const { author, number } = record;
      this.#seen = record.seq;
      if (author?.undoes) this.#news.add(record);
      const job = this.#running.take(record)?.job;
      if (number !== undefined && (job || author?.id === this.#running.owed?.id)) this.#unshown.push({ record, job });
    }
  }

  /** Puts a record on the timeline, with the diffs of its first files. */
  async show({ author, changes, count, doubt, number }: JournalRecord, job?: Job): Promise<void> {
    const { timeline } = this.#session;
    let files: FileChange[] = [];
    try {
      files = await this.#tracking.describe(changes);
    } catch (error) {
      timeline.warn(`This step is recorded, but its changes cannot be shown: ${messageOf(error)}`);
    }
    timeline.emit({
      type: "files_changed",
      job_id: job?.id,
      label: author?.label ?? "",
      files,
      more: count - files.length,
      overlapping: doubt !== undefined,
      step: number,
    });
  }

  #whyUnknown(): string | undefined {
    if (!this.#enabled) return OFF;
    return this.#session.sandbox.backend ? undefined : "The sandbox is not running, and checkpoints need it.";
  }

  /** Records what has changed since the last cut. A failure is told, and fails nothing else. */
  async #cut(collected?: RunningCall, written?: readonly FileChange[]): Promise<void> {
    const { timeline } = this.#session;
    const unknown = this.#whyUnknown();
    if (unknown !== undefined) return collected?.changes.markUnknown(unknown);
    const command = this.#running.commandFor(collected);
    const suspects = { ...this.#running.suspects(collected, this.#failure !== undefined), session: this.#session.id };
    if (collected && written) suspects.tool = { author: collected.author, paths: written.map(({ path }) => path) };
    try {
      const { unrecorded, notes } = await this.#tracking.cut(suspects);
      for (const text of notes) timeline.emit({ type: "notice", level: "info", text });
      this.#catchUp();
      command?.changes.addUnrecorded(unrecorded.job);
      collected?.changes.addUnrecorded(unrecorded.tool);
      for (const root of this.#tracking.roots.tooBroad) collected?.changes.markUnknown(`Checkpoints skip ${root}.`);
      this.#running.owed = this.#failure = undefined;
    } catch (error) {
      // Whoever is about to change files waits for it.
      if (this.#tracking.firstSnapshot && !collected) return;
      const cause = messageOf(error).replace(/\.?$/, ".");
      if (cause !== this.#failure)
        timeline.warn(`A checkpoint of the project failed, so its latest changes cannot be undone yet. ${cause}`);
      this.#failure = cause;
      if (collected) this.#running.owe(collected.author);
      collected?.changes.markUnknown(`A checkpoint failed. ${cause}`);
    }
    for (const { record, job } of this.#unshown.splice(0)) await this.show(record, job);
    this.#announce();
  }

  #enter(running: RunningCall): void {
    this.#running.add(running);
    this.#announce();
  }

  #leave(running: RunningCall): void {
    this.#running.remove(running);
    this.#announce();
  }

  /** As `settled`, but a first snapshot is waited for until `deadline`, or until `job` is stopped. */
  async #whenRecorded<Result>(
    deadline: number,
    job: Job | undefined,
    action: () => Promise<Result> | Result,
  ): Promise<Result> {
    for (;;) {
      const done = await this.settled(async () => {
        const goesOnWaiting = this.#tracking.firstSnapshot && Date.now() < deadline && !job?.stopRequest;
        return goesOnWaiting ? undefined : { result: await action() };
      });
      if (done) return done.result;
      this.#tellOfWait();
      await settles(WAIT_SLICE_MS, Promise.resolve(this.#tracking.firstSnapshot));
    }
  }

  #tellOfWait(): void {
    if (this.#hasToldOfWait) return;
    this.#hasToldOfWait = true;
    const text = "Calls that may change files wait for the first snapshot of this large project.";
    this.#session.timeline.emit({ type: "notice", level: "info", text });
  }

  /** Call before a job's command starts. */
  begin(job: Job): Promise<void> {
    return this.#whenRecorded(Date.now() + COMMAND_WAIT_MS, job, () => {
      const author = this.#authorOf(job.label, job.client, job.sandboxCwd === undefined);
      this.#enter({ author, job, changes: job.changes, isInBackground: job.takesInput });
      if (this.#tracking.firstSnapshot) job.changes.markUnknown("It began before the first snapshot was done.");
    });
  }

  /** Records what a job has changed so far. After `final`, nothing more is put down to it. */
  collect(job: Job, final: boolean): Promise<void> {
    return this.#queue.run(async () => {
      const running = this.#running.of(job);
      if (!running) return;
      running.isInBackground ||= !final;
      await this.#cut(running);
      if (final) this.#leave(running);
    });
  }

  /** What a job changes from now on is another step. */
  beginStep(job: Job, label: string, client?: Client): Promise<void> {
    return this.#queue.run(async () => {
      const running = this.#running.of(job);
      if (!running) return;
      await this.#cut(running);
      this.#running.remove(running);
      this.#enter({ ...running, author: this.#authorOf(label, client, job.sandboxCwd === undefined) });
    });
  }

  /** Call before a job gets input. */
  async beginInput(job: Job, text: string, client: Client | undefined): Promise<void> {
    if (text.trim() !== "") await this.beginStep(job, `${clip(job.label, MAX_LABEL / 4)} ← ${text.trim()}`, client);
  }

  /** Runs a file tool as one step. */
  change({ tool, client, hidesLines }: FileCall, action: () => Promise<FileChange[]>): Promise<RecordedChange> {
    return this.#whenRecorded(Date.now() + FILE_TOOL_WAIT_MS, undefined, async () => {
      if (this.#tracking.firstSnapshot) {
        const message =
          "Nothing was changed: the first snapshot of this large project, which undo needs, is not done yet.";
        throw new PaddockError("limit_exceeded", message, "Call again.");
      }
      const running = { author: this.#authorOf(tool, client, false), changes: new JobChanges(), isInBackground: false };
      this.#enter(running);
      try {
        const files = await action();
        for (const change of files) {
          const diff = hidesLines && !isEnvFile(change.path) ? ["\\ lines hidden"] : change.diff;
          this.#session.timeline.emit({ type: "file_written", ...change, diff }, client);
        }
        const names = files.map(({ path }) => displayPath(path, this.#session));
        running.author.label = clip([tool, ...names].join(" "), MAX_LABEL);
        await this.#cut(running, files);
        return { files, note: this.#enabled ? running.changes.undoNote() : undefined };
      } finally {
        this.#leave(running);
      }
    });
  }

  /** Runs `action` once all that has changed so far is recorded, and before any other call may change more. */
  settled<Result>(action: () => Promise<Result> | Result): Promise<Result> {
    return this.#queue.run(async () => {
      await this.#cut();
      return action();
    });
  }

  /** Why the latest changes are not recorded, if they are not. */
  get failure(): string | undefined {
    return this.#tracking.firstSnapshot ? "The first snapshot is still being taken." : this.#failure;
  }

  /** What a client has not been told yet of the person's undos, from any screen or command line. */
  newsFor(client: Client | undefined): string | undefined {
    if (!this.#enabled) return undefined;
    // A journal that cannot be read fails the next snapshot, which says so.
    unless(["io_error", "EACCES", "EPERM", "ENOTDIR", "EISDIR", "EIO"], () => this.#catchUp());
    return this.#news.takeFor(client?.id ?? "");
  }

  async close(): Promise<void> {
    await this.#queue.run(async () => this.#running.owed && (await this.#cut()));
    this.#enabled = false;
    this.#tracking.close();
  }
}
