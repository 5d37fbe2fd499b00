// What the person is shown of an undo before it is carried out.
import { clip, count } from "../../base/text.ts";
import { describeRef } from "../../explain/diffs/refs.ts";
import { fold, nameIn, notable } from "../../history/changes.ts";
import type { Step } from "../../history/steps.ts";
import type { Store } from "../../history/store.ts";
import type { UndoSummary } from "../../protocol/checkpoints.ts";
import type { TreeChange, Unrecorded } from "../../protocol/history.ts";
import type { Inspection } from "./inspect.ts";
import type { Plan, StayReason } from "./plan.ts";

const MAX_LISTED = { steps: 8, actions: 30, warnings: 4 };
const MAX_NAME = 120;

const ONLY_COPY = "What is removed may be the only copy of something that was not kept. Another undo brings it back.";
const STAYS: Record<StayReason, string> = {
  unkept: "was not kept, and stays as it is",
  denied: "is denied now, and stays as it is",
  only_copy: "came from a place that is not kept. It is the only copy, and stays where it is",
  changed: "has changed since, and stays as it is",
  unmovable: "cannot be moved back, since a denied path or a mount is in the way",
  checked_out: "is checked out now, and stays as it is",
  lost_staged: "stays as it is: git no longer has a file that was staged",
  damaged: "has a damaged stored copy, and stays as it is",
  lost_commit: "stays as it is: git no longer has a commit that the repository would go back to",
  read_only: "stays as it is: its repository is no longer this project's",
};

/** A sentence for each of the first few names, and a count of the rest. */
function sentences(names: readonly string[], what: string): string[] {
  const first = [...new Set(names)].slice(0, MAX_LISTED.warnings).map((name) => `${clip(name, MAX_NAME)} ${what}.`);
  const more = new Set(names).size - first.length;
  return more > 0 ? [...first, `The same goes for ${count(more, "more path")}.`] : first;
}

export function stayWarnings(project: string, staying: Plan["staying"]): string[] {
  return Object.entries(STAYS).flatMap(([reason, what]) => {
    const names = staying.filter((stay) => stay.reason === reason).map(({ path }) => nameIn(project, path));
    return sentences(names, what);
  });
}

function actionOf({ project, objects }: Store, change: TreeChange): UndoSummary["actions"][number] {
  const { path, before, after } = change;
  if ((before ?? after)?.kind === "ref") return { verb: "git", what: describeRef(objects, project, change) };
  const verb = after ? (before ? "revert" : "restore") : "remove";
  return { verb, what: nameIn(project, path) };
}

/** What the steps did to unkept paths. That an undo leaves a cache needs no word. */
function unrecordedIn(steps: readonly Step[]): Unrecorded[] {
  const all = steps.flatMap(({ records }) => records.flatMap(({ unrecorded }) => unrecorded));
  return all.filter(({ why }) => why !== "generated");
}

function lossWarnings(project: string, steps: readonly Step[], plan: Plan, changes: readonly TreeChange[]): string[] {
  const unrecorded = unrecordedIn(steps);
  const overwritten = changes.filter(({ before }) => before?.kind === "unkept" && before.why !== "special");
  const removes = changes.some(({ before, after }) => before?.kind === "file" && !after);
  const mayRemoveOnlyCopy = removes && unrecorded.some(({ isGone, why }) => isGone && why !== "special");
  const unkept = plan.staying.filter(({ reason }) => reason === "unkept").map(({ path }) => nameIn(project, path));
  const others = plan.staying.filter(({ reason }) => reason !== "unkept");
  const toldOtherwise = new Set(others.map(({ path }) => nameIn(project, path)));
  return [
    ...sentences(
      overwritten.map(({ path }) => nameIn(project, path)),
      "is not kept as it is now, so what it holds will be lost for good",
    ),
    ...sentences(
      [...unkept, ...unrecorded.map(({ path }) => path)].filter((name) => !toldOtherwise.has(name)),
      STAYS.unkept,
    ),
    ...(mayRemoveOnlyCopy ? [ONLY_COPY] : []),
    ...stayWarnings(project, others),
  ];
}

export function summarize(
  store: Store,
  steps: readonly Step[],
  plan: Plan,
  found: Inspection,
  isFinishing: boolean,
): UndoSummary {
  const { project, journal } = store;
  const left = new Set(plan.staying.map(({ path }) => path));
  const changes = fold(found.tasks.filter(({ path }) => !left.has(path)));
  const isRef = ({ before, after }: TreeChange): number => Number((before ?? after)?.kind === "ref");
  const listed = notable(changes).toSorted((a, b) => isRef(b) - isRef(a));
  const moves = found.moves.map(({ from, to }) => ({
    verb: "move",
    what: `${nameIn(project, from)} back to ${nameIn(project, to)}`,
  }));
  const actions = [...moves, ...listed.slice(0, MAX_LISTED.actions).map((change) => actionOf(store, change))];
  return {
    isFinishing,
    steps: steps
      .slice(-MAX_LISTED.steps)
      .map(({ number, author: { label, client, session } }) => ({ number, label, client, session })),
    stepCount: steps.length,
    doubts: [...new Set(steps.flatMap(({ doubt }) => doubt ?? []))],
    actions: actions.slice(0, MAX_LISTED.actions).map(({ verb, what }) => ({ verb, what: clip(what, MAX_NAME) })),
    actionCount: moves.length + listed.length,
    warnings: [...lossWarnings(project, steps, plan, changes), ...(journal.damage ? [journal.damage] : [])],
  };
}
