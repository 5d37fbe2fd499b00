// What the person can do with the history from a session's screen: list it, read it, and take steps back.
import { PaddockError } from "../../base/errors.ts";
import { clip, count } from "../../base/text.ts";
import { stepsIn } from "../../history/steps.ts";
import type { DiffOptions } from "../../protocol/checkpoints.ts";
import type { Selection } from "../../protocol/history.ts";
import { flagLines } from "../flags.ts";
import type { SessionParts } from "../parts.ts";
import { CheckpointWorker } from "../workers/checkpoint-worker.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { typedPath } from "./roots.ts";
import { stepLines } from "./step-list.ts";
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

  /** It has a worker of its own, so that no call waits for it. */
  async #storedDiff(options: DiffOptions): Promise<string[]> {
    const { sandbox, id } = this.#session;
    const { history, diffScope: scope } = this.#checkpoints;
    if (!history.exists || !sandbox.backend) return [];
    const worker = new CheckpointWorker(sandbox, history.store, { outlivesGrants: true });
    const request = {
      operation: "diff",
      scope,
      options,
      roots: history.record.roots,
      maxLines: MAX_DIFF_LINES,
    } as const;
    const { lines, isCut, ending } = await worker.request(request).finally(() => worker.close());
    const cut = `# Cut here. \`/diff --stat\` is shorter, \`/diff PATH\` shows a part, and \`paddock diff ${id}\` prints all.`;
    return [...lines, ...(isCut ? [cut] : []), ...ending];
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
    this.#requireRecords();
    // The diff is made inside the sandbox, which may still be starting.
    await this.#session.startup.ready().catch(() => {});
    await this.#checkpoints.settled(() => this.#checkpoints.history.store.journal.refresh());
    const lines = await this.#storedDiff({ ...options, paths: this.#absolute(options.paths) });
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
