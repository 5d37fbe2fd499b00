// The journal's records, seen as numbered steps.
import { PaddockError } from "../base/errors.ts";
import type { Author, Doubt, JournalRecord, Scope, TreeChange } from "../protocol/history.ts";
import type { Store } from "./store.ts";

export interface Step {
  number: number;
  time: string;
  author: Author;
  doubt: Doubt | undefined;
  records: JournalRecord[];
  /** The newest step that took this one back. */
  undoneBy?: number;
  /** That undo left some of its paths, or was not finished. */
  remains?: "other_paths" | "unfinished";
}

export function isInScope({ seq, session, author }: JournalRecord, scope: Scope): boolean {
  if (scope.session === undefined || session === scope.session) return true;
  const beganBefore = author !== undefined && author.since <= (scope.before ?? -1);
  return beganBefore || (session !== undefined && seq > (scope.after ?? Infinity));
}

/** A record names only some of its paths, so a step with very many never counts as covered. */
function covers(undo: JournalRecord, { records }: Step): boolean {
  return records.every(
    ({ paths, count }) => paths.length === count && paths.every((path) => undo.paths.includes(path)),
  );
}

/** Oldest first. */
export function stepsOf(records: readonly JournalRecord[]): Step[] {
  const steps = new Map<number, Step>();
  for (const record of records) {
    const { number, author, time, doubt, isInterrupted } = record;
    if (number !== undefined && author) {
      const step = steps.get(number) ?? { number, time, author, doubt, records: [] };
      step.records.push(record);
      step.doubt ??= doubt;
      steps.set(number, step);
    }
    for (const earlier of author?.undoes?.flatMap((undone) => steps.get(undone) ?? []) ?? []) {
      earlier.undoneBy = number ?? earlier.undoneBy;
      earlier.remains = author?.isByPath && !covers(record, earlier) ? "other_paths" : undefined;
      if (isInterrupted) earlier.remains = "unfinished";
    }
  }
  return [...steps.values()];
}

export function stepsIn({ journal }: Store, scope: Scope): Step[] {
  return stepsOf(journal.records).filter(({ records }) => records.some((record) => isInScope(record, scope)));
}

/** Numbers belong to the project, so any session's step can be named. */
export function stepNumbered({ journal }: Store, number: number): Step {
  const steps = stepsOf(journal.records);
  const step = steps.find((candidate) => candidate.number === number);
  if (step) return step;
  const [first] = steps;
  const hint = first && number < first.number ? "Old steps make room for new ones." : "`paddock steps` lists them.";
  throw new PaddockError("not_found", `There is no step #${number}.`, journal.damage ?? hint);
}

/** Undefined when a part of the step is missing or damaged. */
export function changesOfStep(store: Store, { records }: Step): TreeChange[] | undefined {
  const lists = records.map(({ changes }) => store.loadChanges(changes));
  return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
}

export const damagedStep = (number: number): string => `The stored list of step #${number}'s changes is damaged.`;
