// The list of steps, as `/steps` and `paddock steps` print it.
import { clip, visible } from "../../base/text.ts";
import { unfinishedUndo } from "../../history/intent.ts";
import type { Step } from "../../history/steps.ts";
import type { Store } from "../../history/store.ts";
import type { Answer } from "../../protocol/queries.ts";

const MAX_LABEL = 70;
const MAX_CLIENT = 20;
const MAX_NAMED_FILES = 3;

function whenOf(time: string): string {
  const date = new Date(time);
  const two = (number: number): string => String(number).padStart(2, "0");
  const clock = `${two(date.getHours())}:${two(date.getMinutes())}`;
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? clock : `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())} ${clock}`;
}

function clientOf({ author }: Step): string | undefined {
  return author.undoes ? "you" : author.client;
}

function filesOf({ records }: Step): string {
  const paths = [...new Set(records.flatMap((record) => record.paths))];
  const named = paths.slice(0, MAX_NAMED_FILES).map((path) => clip(path, MAX_LABEL));
  const more = records.reduce((sum, record) => sum + record.count - record.paths.length, paths.length - named.length);
  return named.join(", ") + (more > 0 ? ` and ${more} more` : "");
}

export function interruptedLines(steps: readonly Step[]): string[] {
  const unfinished = steps.filter(({ remains }) => remains === "unfinished");
  return unfinished
    .toReversed()
    .map(({ number }) => `The undo of #${number} was interrupted. Undoing #${number} again finishes it.`);
}

export function describeStep(step: Step): Answer<"get_steps">["steps"][number] {
  const marks = [
    ...(step.undoneBy === undefined ? [] : [`${step.remains ? "partly " : ""}undone by #${step.undoneBy}`]),
    ...(step.doubt ? ["may hold others' changes"] : []),
  ];
  const { number, time, author } = step;
  return { number, time, client: clientOf(step), label: author.label, files: filesOf(step), marks };
}

/** The undo in force that took back a step's change of a path. By default, the newest step that is no undo. */
export function undoOf(steps: readonly Step[], name: string, wanted: number | undefined): number | undefined {
  const names = ({ records }: Step): boolean => records.some(({ paths }) => paths.includes(name));
  const undoneBy = new Map<number, number>();
  for (const step of steps.toReversed()) {
    const { undoes = [], isByPath } = step.author;
    const isWhole = !isByPath && !step.records.at(-1)?.isInterrupted;
    if (undoneBy.has(step.number) || !(isWhole || names(step))) continue;
    for (const number of undoes) undoneBy.set(number, step.number);
  }
  const newest = steps.findLast((step) => !step.author.undoes && names(step));
  return undoneBy.get(wanted ?? newest?.number ?? 0);
}

/** What is amiss with the history. */
export function stepNotes(store: Store, steps: readonly Step[]): string[] {
  return [
    ...(unfinishedUndo(store) ? ["An undo was interrupted. Undo again to finish it."] : interruptedLines(steps)),
    ...(store.journal.damage ? [visible(store.journal.damage)] : []),
  ];
}

export function stepLines(store: Store, steps: readonly Step[]): string[] {
  const rows = steps.map(describeStep).map(({ number, time, client = "", label, files, marks }) => {
    const what = `${clip(label, MAX_LABEL)}  · ${files}`;
    const marked = marks.length > 0 ? `${what}  (${marks.join("; ")})` : what;
    return [`#${number}`, whenOf(time), clip(client, MAX_CLIENT), marked].map(visible);
  });
  const widths = [0, 1, 2].map((column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return [
    ...rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ")),
    ...(steps.length === 0 ? ["There are no steps. A step is a call that changed files."] : []),
    ...stepNotes(store, steps),
  ];
}
