// One undo: it is planned, shown to the person, checked again, written down as an intent, and carried out. It is a
// step itself, and so can be undone.
import { randomUUID } from "node:crypto";
import { dirname } from "node:path";
import { fromBytes, toBytes } from "../../base/bytes.ts";
import { failureOf, messageOf, PaddockError } from "../../base/errors.ts";
import { clip, count } from "../../base/text.ts";
import { deniedIn, isDeniedChange } from "../../explain/denied-paths.ts";
import { fold, hasContent, movesIn, nameIn, notable } from "../../history/changes.ts";
import { clearIntent, unfinishedUndo, writeIntent, type Intent } from "../../history/intent.ts";
import { appendRecord } from "../../history/records.ts";
import { changesOfStep, stepsOf, type Step } from "../../history/steps.ts";
import type { Store } from "../../history/store.ts";
import { isWithin } from "../../os/paths.ts";
import type { CheckpointReplies, UndoRequest } from "../../protocol/checkpoints.ts";
import type { Author, Selection, TreeChange } from "../../protocol/history.ts";
import { statOf } from "./entries.ts";
import { Inspector, type Inspection } from "./inspect.ts";
import { choose, conflict, planOf, type Plan, type StayReason } from "./plan.ts";
import { gitIsBusy } from "./restore-refs.ts";
import { Restore } from "./restore.ts";
import { stayWarnings, summarize } from "./undo-summary.ts";
import { gitFolderOf, unsafeRefs } from "./unsafe-refs.ts";

const MAX_UNDONE_NUMBERS = 1000;

const isSameSelection = (a: Selection, b: Selection): boolean =>
  a.only === b.only && a.paths?.join("\0") === b.paths?.join("\0");

export class Undo {
  readonly #store: Store;
  readonly #request: UndoRequest;
  readonly #steps: Step[];
  readonly #plan: Plan;
  /** The undo that this one finishes. */
  readonly #earlier: Intent | undefined;

  /** Call this and each method under the store's lock. */
  constructor(store: Store, request: UndoRequest) {
    const { selection, scope, roots } = request;
    this.#store = store;
    this.#request = request;
    const isDenied = deniedIn(roots);
    const intent = unfinishedUndo(store);
    const isPlain = selection.only === undefined && selection.paths === undefined;
    const isRetry = intent && (isPlain || isSameSelection(intent.selection, selection));
    const left = isRetry ? store.loadChanges(intent.changes) : undefined;
    if (intent && left) {
      this.#earlier = intent;
      this.#steps = stepsOf(store.journal.records).filter(({ number }) => intent.author.undoes?.includes(number));
      this.#plan = { changes: left, staying: [] };
      this.#leave("denied", (change) => isDeniedChange(change, isDenied));
    } else {
      const chosen = choose(store, selection, scope);
      this.#steps = chosen.steps;
      this.#plan = planOf(chosen, isDenied);
    }
  }

  #leave(reason: StayReason, isLeft: (change: TreeChange) => boolean): void {
    const left = new Set(this.#plan.changes.filter(isLeft));
    if (left.size === 0) return;
    for (const { path } of left) this.#plan.staying.push({ path, reason });
    this.#plan.changes = this.#plan.changes.filter((change) => !left.has(change));
  }

  /** What the undo must write, and this worker cannot. */
  #needs(): { roots: string[]; gitFolders: string[] } {
    const { writable, roots: known } = this.#request;
    const [roots, gitFolders] = [new Set<string>(), new Set<string>()];
    for (const change of this.#plan.changes) {
      const gitFolder = gitFolderOf(change);
      const path = fromBytes(change.path);
      if (gitFolder !== undefined && !writable.includes(gitFolder)) gitFolders.add(gitFolder);
      if (gitFolder !== undefined || writable.some((root) => isWithin(path, root))) continue;
      roots.add(known.find((root) => isWithin(path, root.path))?.path ?? dirname(path));
    }
    return { roots: [...roots], gitFolders: [...gitFolders] };
  }

  #leaveImpossibleRefs(): void {
    this.#leave("read_only", (change) => this.#request.barred.includes(gitFolderOf(change) ?? ""));
    const unsafe = unsafeRefs(this.#store.objects, this.#plan.changes);
    for (const reason of new Set(unsafe.values())) this.#leave(reason, ({ path }) => unsafe.get(path) === reason);
  }

  #laterStepAt(path: string): number | undefined {
    const chosen = this.#steps.map(({ number }) => number);
    const later = stepsOf(this.#store.journal.records).filter(
      ({ number }) => number > Math.min(...chosen) && !chosen.includes(number),
    );
    return later.findLast((step) => changesOfStep(this.#store, step)?.some((change) => change.path === path))?.number;
  }

  #inspect(): { inspector: Inspector; found: Inspection } {
    const roots = this.#request.writable.map(toBytes);
    const inspector = new Inspector(this.#store.objects, roots, this.#earlier !== undefined);
    const found = inspector.inspect(this.#plan.changes);
    const [first] = found.conflicts;
    if (first !== undefined && !this.#earlier) throw conflict(found.conflicts, this.#laterStepAt(first));
    if (first === undefined) return { inspector, found };

    // Later work must neither be overwritten nor keep an interrupted undo from being finished.
    const size = this.#plan.changes.length;
    const movedAway = new Set(
      this.#plan.changes.map(({ path, before }) => found.conflicts.includes(path) && before?.identity),
    );
    const isInConflict = ({ path, after }: TreeChange): boolean =>
      found.conflicts.some((other) => isWithin(path, other)) || movedAway.has(after?.identity ?? "none");
    this.#leave("changed", isInConflict);
    if (this.#plan.changes.length === size) throw conflict(found.conflicts);
    return this.#inspect();
  }

  /** Undo by path goes on without a damaged file, so that one bad copy does not hold a whole folder back. */
  #checkContents({ tasks }: Inspection): void {
    const sound = new Set<string>();
    const damaged = new Set<string>();
    for (const { path, after } of tasks) {
      if (!hasContent(after) || sound.has(after.hash)) continue;
      if (this.#store.objects.get(after.hash)) sound.add(after.hash);
      else damaged.add(path);
    }
    const [first] = damaged;
    const goesOn = this.#earlier ?? (this.#request.selection.paths && sound.size > 0);
    if (first === undefined || goesOn) return this.#leave("damaged", ({ path }) => damaged.has(path));
    throw new PaddockError(
      "io_error",
      `Nothing was undone: the stored copy of ${fromBytes(first)} is missing or damaged.`,
      "An undo by path, such as of `.`, restores the other files. Other steps can be undone by their numbers.",
    );
  }

  #checkGitIsIdle({ tasks }: Inspection): void {
    const held = tasks.find((task) => gitFolderOf(task) !== undefined && statOf(`${task.path}.lock`) !== "absent");
    if (!held || this.#earlier) return;
    const { code, message, hint } = gitIsBusy(`${fromBytes(held.path)}.lock`);
    throw new PaddockError(code, `Nothing was undone: ${message}`, hint);
  }

  /** Changes nothing in the project. */
  preview(): CheckpointReplies["plan_undo"] {
    this.#leaveImpossibleRefs();
    const needs = this.#needs();
    const moves = movesIn(this.#plan.changes).length > 0;
    if (needs.roots.length + needs.gitFolders.length > 0 || (moves && !this.#request.moves)) return { ...needs, moves };
    const { found } = this.#inspect();
    this.#checkContents(found);
    this.#checkGitIsIdle(found);
    const summary = summarize(this.#store, this.#steps, this.#plan, found, this.#earlier !== undefined);
    if (summary.actionCount > 0 || this.#earlier) return summary;
    const cause = summary.warnings.join(" ") || "Those files are as they were already.";
    const hint = "An earlier step can be undone by its number, with `/undo #N` or `--only N`.";
    throw new PaddockError("not_found", `Nothing was undone. ${cause}`, hint);
  }

  #author(session: string | undefined): Author {
    const [first, second] = this.#steps;
    const paths = this.#request.selection.paths?.map((path) => nameIn(this.#store.project, toBytes(path)));
    const steps = second || !first ? count(this.#steps.length, "step") : first.author.label;
    return {
      id: randomUUID(),
      label: clip(`undo of ${paths?.join(" ") ?? steps}`, 200),
      session: session ?? this.#steps.at(-1)?.author.session,
      since: Date.now(),
      undoes: this.#steps.map(({ number }) => number).slice(-MAX_UNDONE_NUMBERS),
      isByPath: paths && true,
    };
  }

  /** The plan, with the folders that the inspection added. Their modes must come back after an interruption too. */
  #withFolders({ tasks }: Inspection): TreeChange[] {
    const planned = new Set(this.#plan.changes.map(({ path }) => path));
    const added = tasks.filter(({ path }) => !planned.has(path));
    return [...this.#plan.changes, ...added.map(({ path, before, after }) => ({ path, before, after }))];
  }

  /** What the inspection found to do, as it goes into the journal. */
  #changesOf({ tasks, moves }: Inspection, isDone: (path: string) => boolean): TreeChange[] {
    const done = moves.filter(({ to }) => isDone(to));
    const entries = new Map(
      this.#plan.changes.flatMap(({ before }) => (before?.identity ? [[before.identity, before]] : [])),
    );
    return fold([
      ...done.map(({ place, identity }) => ({ path: place, before: entries.get(identity) })),
      ...tasks.filter(({ path }) => isDone(path)).map(({ path, before, after }) => ({ path, before, after })),
      ...done.map(({ to, identity }) => ({ path: to, after: entries.get(identity) })),
    ]);
  }

  #begin(author: Author, changes: readonly TreeChange[]): void {
    const store = this.#store;
    try {
      const { selection, seq } = this.#earlier ?? { selection: this.#request.selection, seq: store.journal.lastSeq };
      const list = store.saveChanges(changes).hash;
      writeIntent(store, { version: 2, author, selection, changes: list, seq, isRecorded: false });
    } catch (error) {
      const hint = "An undo first writes down what it will do, in Paddock's state folder.";
      throw new PaddockError("io_error", `Nothing was undone: ${messageOf(error)}.`, hint);
    }
  }

  carryOut(session: string | undefined): CheckpointReplies["undo"] {
    const store = this.#store;
    const { inspector, found } = this.#inspect();
    const author = this.#earlier?.author ?? this.#author(session);
    this.#begin(author, this.#withFolders(found));

    const restore = new Restore(store.objects, inspector);
    const made = (): TreeChange[] => this.#changesOf(found, (path) => restore.done.has(path));
    try {
      restore.run(found);
      const record = made();
      if (record.length > 0 || this.#earlier) appendRecord(store, { changes: record, author, session: author.session });
      clearIntent(store);
      const stayed = [...restore.stayed].flatMap(([path, reason]) => (reason ? [{ path, reason }] : []));
      return { paths: notable(record).length, warnings: stayWarnings(store.project, stayed) };
    } catch (error) {
      const all = notable(this.#changesOf(found, () => true));
      const { code, message } = failureOf(error);
      throw new PaddockError(
        code,
        `The undo stopped after ${notable(made()).length} of ${count(all.length, "path")}. ${message}`,
        "Nothing is lost. Mend that and undo again, which finishes it.",
      );
    }
  }
}
