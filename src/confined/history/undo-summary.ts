// What the person is shown of an undo before it is carried out.
import { clip, count } from "../../base/text.ts";
import { describeRef } from "../../explain/diffs/refs.ts";
import { fold, nameIn, notable } from "../../history/changes.ts";
import type { Step } from "../../history/steps.ts";
import type { Store } from "../../history/store.ts";
import type { UndoSummary } from "../../protocol/checkpoints.ts";
import type { TreeChange } from "../../protocol/history.ts";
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

/** What the steps did to unkept paths, and the undo leaves. A cache that has only changed needs no word. */
function unkeptWarnings(project: string, steps: readonly Step[], plan: Plan, changes: readonly TreeChange[]): string[] {
  const unrecorded = steps.flatMap(({ records }) => records.flatMap((record) => record.unrecorded));
  const gone = unrecorded.filter(({ isGone, why }) => isGone && why !== "special").map(({ path }) => path);
  const altered = unrecorded.filter(({ why }) => why !== "generated").map(({ path }) => path);
  const nameOf = ({ path }: { path: string }): string => nameIn(project, path);
  const unkept = plan.staying.filter(({ reason }) => reason === "unkept");
  const others = plan.staying.filter(({ reason }) => reason !== "unkept");
  const reopened = changes.filter(({ before, after }) => before?.kind === "folder" && after?.kind === "folder");
  const toldOtherwise = new Set([...gone, ...others.map(nameOf), ...reopened.map(nameOf)]);
  const left = [...unkept.map(nameOf), ...altered].filter((name) => !toldOtherwise.has(name));
  const overwritten = changes.filter(({ before }) => before?.kind === "unkept" && before.why !== "special");
  const removes = changes.some(({ before, after }) => before?.kind === "file" && !after);
  return [
    ...sentences(overwritten.map(nameOf), "is not kept as it is now, so what it holds will be lost for good"),
    ...sentences(gone, "is gone, and cannot be restored, since it was not kept"),
    ...(removes && gone.length > 0 ? [ONLY_COPY] : []),
    ...sentences(left, STAYS.unkept),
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
    warnings: [...unkeptWarnings(project, steps, plan, changes), ...(journal.damage ? [journal.damage] : [])],
  };
}
