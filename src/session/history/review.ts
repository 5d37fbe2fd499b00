// What the person can do with the history from a session's screen: list it, read it, and take steps back.
import { PaddockError } from "../../base/errors.ts";
import { clip, count } from "../../base/text.ts";
import { stepsIn } from "../../history/steps.ts";
import { displayPath } from "../../os/paths.ts";
import type { DiffOptions, DiffRequest } from "../../protocol/checkpoints.ts";
import type { Selection } from "../../protocol/history.ts";
import type { Answer, QueryOf } from "../../protocol/queries.ts";
import { flagLines } from "../flags.ts";
import type { SessionParts } from "../parts.ts";
import { CheckpointWorker } from "../workers/checkpoint-worker.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { typedPath } from "./roots.ts";
import { describeStep, stepLines, stepNotes, undoOf } from "./step-list.ts";
import { prepareUndo, undoQuestion } from "./undo.ts";

const MAX_DIFF_LINES = 3000;
const MAX_LISTED_STEPS = 40;

export class Review {
  readonly #session: SessionParts;
  readonly #checkpoints: Checkpoints;

  constructor(session: SessionParts, checkpoints: Checkpoints) {
    this.#session = session;
    this.#checkpoints = checkpoints;
  }

  #requireRecords(): void {
    if (!this.#session.settings.checkpoints)
      throw new PaddockError("not_found", "Checkpoints are off.", "`session.checkpoints` switches them on.");
  }

  #absolute(paths: readonly string[] | undefined): string[] | undefined {
    return paths?.map((path) => typedPath(path, this.#session));
  }

  #failureLines(): string[] {
    const { failure } = this.#checkpoints;
    return failure === undefined ? [] : [`The latest changes are not recorded yet. ${failure}`];
  }

  steps(): Promise<string[]> {
    this.#requireRecords();
    return this.#checkpoints.settled(() => {
      const { store } = this.#checkpoints.history;
      store.journal.refresh();
      const steps = stepsIn(store, {});
      const older = steps.length - MAX_LISTED_STEPS;
      const heading = older > 0 ? [`\`paddock steps\` lists the ${count(older, "older step")} too.`] : [];
      return [...heading, ...stepLines(store, steps.slice(-MAX_LISTED_STEPS)), ...this.#failureLines()];
    });
  }

  stepsBefore(before: number = Infinity): Promise<Answer<"get_steps">> {
    this.#requireRecords();
    return this.#checkpoints.settled(() => {
      const { store } = this.#checkpoints.history;
      store.journal.refresh();
      const all = stepsIn(store, {}).filter(({ number }) => number < before);
      const steps = all.slice(-MAX_LISTED_STEPS);
      const notes = [...stepNotes(store, steps), ...this.#failureLines()];
      return { steps: steps.map(describeStep).toReversed(), older: all.length - steps.length, notes };
    });
  }

  /** It has a worker of its own, so that no call waits for it. Undefined when nothing is recorded yet. */
  async #readChanges<Result>(
    wanted: DiffOptions,
    read: (worker: CheckpointWorker, request: Omit<DiffRequest, "maxLines">) => Promise<Result>,
  ): Promise<Result | undefined> {
    const { sandbox, startup } = this.#session;
    const { history, diffScope: scope } = this.#checkpoints;
    this.#requireRecords();
    // The diff is made inside the sandbox, which may still be starting.
    await startup.ready().catch(() => {});
    await this.#checkpoints.settled(() => history.store.journal.refresh());
    if (!history.exists || !sandbox.backend) return undefined;
    const options = { ...wanted, paths: this.#absolute(wanted.paths) };
    const worker = new CheckpointWorker(sandbox, history.store, { outlivesGrants: true });
    return read(worker, { scope, options, roots: history.record.roots }).finally(() => worker.close());
  }

  async #storedDiff(options: DiffOptions): Promise<string[]> {
    const found = await this.#readChanges(options, (worker, request) =>
      worker.request({ operation: "diff", ...request, maxLines: MAX_DIFF_LINES }),
    );
    if (!found) return [];
    const { lines, isCut, ending } = found;
    const cut = `# Cut here. \`/diff --stat\` is shorter, \`/diff PATH\` shows a part, and \`paddock diff ${this.#session.id}\` prints all.`;
    return [...lines, ...(isCut ? [cut] : []), ...ending];
  }

  async changes({ step, path }: QueryOf<"get_changes">): Promise<Answer<"get_changes">> {
    const { flags, cwd, startup } = this.#session;
    // Without a sandbox there would be no files, which reads as no change.
    await startup.ready();
    const options = { only: step, paths: path === undefined ? undefined : [path] };
    const maxLines = path === undefined ? 0 : MAX_DIFF_LINES;
    const found = await this.#readChanges(options, (worker, request) =>
      worker.request({ operation: "list_changes", ...request, maxLines }),
    );
    const notes = [...flagLines(flags.flagged, cwd), ...(found?.notes ?? []), ...this.#failureLines()];
    const name = path === undefined ? undefined : displayPath(path, { cwd, home: "/" });
    const undone_by = name && found ? undoOf(stepsIn(this.#checkpoints.history.store, {}), name, step) : undefined;
    return { files: [], is_cut: false, ...found, undone_by, notes: notes.map((line) => line.replace(/^# /, "")) };
  }

  #nothingChanged({ paths, only }: DiffOptions): string {
    if (paths || only !== undefined) return "Nothing has changed there.";
    const earlier = stepsIn(this.#checkpoints.history.store, this.#checkpoints.undoScope).filter(
      ({ author }) => author.session !== this.#session.id,
    );
    if (earlier.length === 0) return "Nothing has changed.";
    return `This session has changed nothing. /steps lists ${count(earlier.length, "earlier step")}, and /diff #N shows one.`;
  }

  async diff(options: DiffOptions): Promise<string[]> {
    const { flags, cwd, settings } = this.#session;
    if (!settings.checkpoints && flags.flagged.size > 0)
      return [...flagLines(flags.flagged, cwd), "Checkpoints are off."];
    const lines = await this.#storedDiff(options);
    const all = [...flagLines(flags.flagged, cwd), ...lines, ...this.#failureLines().map((line) => `# ${line}`)];
    return all.length > 0 ? all : [this.#nothingChanged(options)];
  }

  #runningWarnings(): string[] {
    const [job, ...others] = this.#checkpoints.runningJobs;
    if (!job) return [];
    const which = others.length > 0 ? `${others.length + 1} jobs are` : `${job.id} (${clip(job.label, 60)}) is`;
    return [`${which} still running, and may change files again. /stop ends a job.`];
  }

  async undo(selection: Selection, by: string): Promise<string[]> {
    const { sandbox, settings, approvals, timeline, id } = this.#session;
    const checkpoints = this.#checkpoints;
    const { history, undoScope: scope } = checkpoints;
    this.#requireRecords();
    await checkpoints.settled(() => {});
    const wanted = { ...selection, paths: this.#absolute(selection.paths) };
    const undo = await prepareUndo({ sandbox, settings, history, selection: wanted, scope, opensRoots: false });
    try {
      const question = undoQuestion(undo.summary);
      question.warnings.push(...this.#failureLines(), ...this.#runningWarnings());
      if ((await approvals.ask(question).resolution).decision !== "allowed") return [];
      return await checkpoints.settled(async () => {
        const seq = history.store.journal.refresh().lastSeq;
        const { paths, warnings } = await undo.carryOut(id);
        const record = history.store.journal
          .refresh()
          .after(seq)
          .findLast(({ author }) => author?.undoes);
        if (record) await checkpoints.show(record);
        timeline.emit({ type: "undone", steps: undo.summary.stepCount, paths, by });
        return warnings;
      });
    } finally {
      await undo.close();
    }
  }
}
