// Cuts a session's changes into steps. A snapshot cannot tell who changed a file, so what it finds is put down to what
// was running since the one before, and marked when that is in doubt.
import { Queue } from "../../base/async.ts";
import { messageOf, PaddockError } from "../../base/errors.ts";
import { clip, count } from "../../base/text.ts";
import { displayPath } from "../../os/paths.ts";
import { notable } from "../../history/changes.ts";
import type { TreeChange } from "../../protocol/checkpoints.ts";
import type { EventOf, FileChange } from "../../protocol/events.ts";
import { flagLines } from "../flags.ts";
import type { Job } from "../jobs/job.ts";
import type { SessionParts } from "../parts.ts";
import { withoutDenied } from "./denies.ts";
import { describeChanges, diffOfHistory } from "./diffs.ts";
import { History } from "./history.ts";
import { TrackedRoots } from "./roots.ts";
import { MAX_SHOWN_FILES, Snapshot } from "./snapshot.ts";
import { carryOutUndo, undoQuestion } from "./undo.ts";

const MAX_DIFF_LINES = 3000;
// By then the person may well have saved a file of their own.
const LONG_STEP_MS = 30_000;

interface Author {
  label: string;
  job?: Job;
  since: number;
}

export class Checkpoints {
  readonly #session: SessionParts;
  readonly #history: History;
  readonly #roots: TrackedRoots;
  readonly #queue = new Queue();
  readonly #running = new Map<Job, Author>();
  #enabled: boolean;
  #recorded = false;

  constructor(session: SessionParts, folder: string) {
    this.#session = session;
    this.#enabled = session.settings.checkpoints;
    this.#history = new History(folder);
    this.#roots = new TrackedRoots(
      session.sandbox,
      session.settings,
      () => this.#history.objects(),
      (level, text) => this.#enabled && session.timeline.emit({ type: "notice", level, text }),
    );
  }

  /** Begins the first snapshot, and does not wait for it. */
  start(): void {
    if (this.#enabled) this.#roots.update();
  }

  /** Puts `total` changes on the timeline, with the diffs of those in `first`. */
  async #show(
    first: TreeChange[],
    total: number,
    step: Pick<EventOf<"files_changed">, "job_id" | "label" | "overlapping">,
  ): Promise<void> {
    if (total === 0) return;
    const { sandbox, timeline } = this.#session;
    let files: FileChange[] = [];
    try {
      files = await describeChanges(sandbox, this.#history, first, this.#roots.idleWorker());
    } catch (error) {
      timeline.warn(`This step is recorded, but its changes cannot be shown: ${messageOf(error)}`);
    }
    timeline.emit({ type: "files_changed", ...step, files, more: total - files.length });
  }

  async #record({ json, names, first }: Snapshot, author: Author | undefined): Promise<void> {
    const overlapping =
      author !== undefined &&
      ([...this.#running.keys()].some((job) => job !== author.job) || Date.now() - author.since > LONG_STEP_MS);
    const label = clip(author?.label ?? "", 200);
    if (!this.#recorded) this.#history.appendStart();
    this.#recorded = true;
    this.#history.appendStep({ type: author ? "step" : "outside", label, overlapping, roots: this.#roots.roots }, json);
    if (!author) return;
    if (author.job) author.job.changedPaths = [...new Set([...(author.job.changedPaths ?? []), ...names])];
    await this.#show(first, names.length, { job_id: author.job?.id, label, overlapping });
  }

  /** Puts down to `author` what has changed since the last cut; with none, to the person. */
  async #cut(author: Author | undefined, shown: readonly FileChange[] = []): Promise<void> {
    if (!this.#enabled || !this.#session.sandbox.backend) return;
    try {
      const shownPaths = shown.map(({ path }) => path);
      const snapshot = new Snapshot(this.#session.cwd, shownPaths);
      await this.#roots.snapshot((page) => snapshot.add(page));
      if (!snapshot.isEmpty) await this.#record(snapshot, author);
    } catch (error) {
      this.#session.timeline.warn(`A checkpoint failed, so this step cannot be undone: ${messageOf(error)}.`);
    }
  }

  #cutBefore(): Promise<void> {
    return this.#cut([...this.#running.values()].at(-1));
  }

  /** Call before a job's command starts. */
  begin(job: Job): Promise<void> {
    return this.#queue.run(async () => {
      await this.#cutBefore();
      this.#running.set(job, { label: job.label, job, since: Date.now() });
    });
  }

  /** Makes a step of what a job has changed so far. After `final`, nothing more is put down to it. */
  collect(job: Job, final: boolean): Promise<void> {
    return this.#queue.run(async () => {
      const author = this.#running.get(job);
      if (author) await this.#cut(author);
      if (final) this.#running.delete(job);
    });
  }

  /** Runs a file tool as one step. */
  change(tool: string, action: () => Promise<FileChange[]>): Promise<FileChange[]> {
    return this.#queue.run(async () => {
      await this.#cutBefore();
      const changes = await action();
      for (const change of changes) this.#session.timeline.emit({ type: "file_written", ...change });
      const label = `${tool} ${changes.map(({ path }) => displayPath(path, this.#session)).join(" ")}`;
      await this.#cut({ label, since: Date.now() }, changes);
      return changes;
    });
  }

  #requireRecords(): void {
    if (!this.#enabled)
      throw new PaddockError("not_found", "Checkpoints are off.", "`session.checkpoints` switches them on.");
  }

  async diff(): Promise<string[]> {
    const flagged = (): string[] => flagLines(this.#session.flags.flagged, this.#session.cwd);
    if (!this.#enabled && flagged().length > 0) return [...flagged(), "Checkpoints are off."];
    this.#requireRecords();
    await this.#queue.run(() => this.#cutBefore());
    const { sandbox, cwd, id } = this.#session;
    const lines = this.#recorded ? await diffOfHistory(sandbox, this.#history, cwd, MAX_DIFF_LINES) : [];
    if (lines.length >= MAX_DIFF_LINES) lines.push(`# Cut here. \`paddock diff ${id}\` prints all of it.`);
    const all = [...flagged(), ...lines];
    return all.length > 0 ? all : ["Nothing has changed."];
  }

  async undo(steps: number, by: string): Promise<void> {
    const { sandbox, approvals, settings } = this.#session;
    this.#requireRecords();
    // What is new now counts as the person's, whatever is running, and so is safe from the undo.
    await this.#queue.run(() => this.#cut(undefined));
    if (!this.#recorded)
      throw new PaddockError("not_found", "There is nothing to undo.", "A step is a call that changed files.");
    await sandbox.ready();
    const plan = withoutDenied(this.#history.planUndo(steps), settings, sandbox.policy().rules);
    await carryOutUndo(sandbox, this.#history, plan, true);
    if ((await approvals.ask(undoQuestion(plan, this.#session)).resolution).decision !== "allowed") return;
    await this.#queue.run(async () => {
      await this.#cut(undefined);
      const allowed = withoutDenied(plan, settings, sandbox.policy().rules);
      const made = notable(await carryOutUndo(sandbox, this.#history, allowed, false));
      // The undo has recorded its own step.
      await this.#roots.snapshot(() => {});
      const label = `undo of ${count(steps, "step")}`;
      await this.#show(made.slice(0, MAX_SHOWN_FILES), made.length, { label, overlapping: false });
      this.#session.timeline.emit({ type: "undone", steps, paths: made.length, by });
    });
  }

  async close(): Promise<void> {
    await this.#queue.run(() => Promise.resolve());
    this.#enabled = false;
  }
}
