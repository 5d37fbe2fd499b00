// Works out what an undo is to do, from the history alone.
import { fromBytes, toBytes } from "../../base/bytes.ts";
import { PaddockError } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import { isDeniedChange, type IsDenied } from "../../explain/denied-paths.ts";
import { fold, hasContent, movesIn, nameIn, notable, sameEntry } from "../../history/changes.ts";
import { changesOfStep, damagedStep, stepNumbered, stepsIn, type Step } from "../../history/steps.ts";
import type { Store } from "../../history/store.ts";
import { ancestorsOf, isWithin } from "../../os/paths.ts";
import type { Scope, Selection, TreeChange } from "../../protocol/history.ts";

export interface Chosen {
  steps: Step[];
  /** What each did, in order. */
  lists: TreeChange[][];
}

/** Why a path is left as it is. */
export type StayReason =
  | "unkept"
  | "unmovable"
  | "checked_out"
  | "lost_staged"
  | "denied"
  | "only_copy"
  | "changed"
  | "damaged"
  | "lost_commit"
  | "read_only";

export interface Plan {
  /** From the tree as it is to the tree as it was. The two ends of a move are among them. */
  changes: TreeChange[];
  staying: { path: string; reason: StayReason }[];
}

export function conflict(paths: readonly string[], laterStep?: number): PaddockError {
  const more = paths.length > 5 ? ` and ${paths.length - 5} more` : "";
  const way = laterStep === undefined ? "" : ` Step #${laterStep} changed it again, so take that back first.`;
  return new PaddockError(
    "io_error",
    `Nothing was undone: ${paths.slice(0, 5).map(fromBytes).join(", ")}${more} changed meanwhile.`,
    `Undo never overwrites later work.${way} Any other file can be undone by its path.`,
  );
}

function loaded(store: Store, step: Step): TreeChange[] {
  const changes = changesOfStep(store, step);
  if (changes) return changes;
  const hint = "The other steps can be undone by their numbers.";
  throw new PaddockError("io_error", `Nothing was undone. ${damagedStep(step.number)}`, hint);
}

function lastSteps(store: Store, all: readonly Step[], wanted: number): Step[] {
  if (all.length >= wanted) return all.slice(-wanted);
  const only = `There ${all.length === 1 ? "is" : "are"} only ${count(all.length, "step")}.`;
  const hint = store.journal.damage ?? "A step is a call that changed files.";
  throw new PaddockError("not_found", all.length === 0 ? "There is nothing to undo." : only, hint);
}

/** A step's changes at or below some paths, with the other end of each move and the folders that came or went above. */
function partAt(changes: readonly TreeChange[], paths: readonly string[]): TreeChange[] {
  const isAsked = (path: string): boolean => paths.some((asked) => isWithin(path, asked));
  const ends = movesIn(changes).flatMap(({ from, to }) => (isAsked(from) || isAsked(to) ? [from, to] : []));
  return changes.filter(({ path, before, after }) => {
    if (isAsked(path) || ends.includes(path)) return true;
    const cameOrWent = (before ?? after)?.kind === "folder" && !(before && after);
    return cameOrWent && [...paths, ...ends].some((asked) => isWithin(asked, path));
  });
}

function newestChangesAt(store: Store, steps: readonly Step[], paths: readonly string[]): Chosen {
  const chosen: Chosen = { steps: [], lists: [] };
  let unfound = paths.map(toBytes);
  for (const step of steps.toReversed()) {
    if (unfound.length === 0) break;
    // A damaged step may hold the newest change. The disk then differs from an older step's, which stops the undo.
    const changes = fold(changesOfStep(store, step) ?? []);
    const touched = notable(changes);
    const isChanged = (asked: string): boolean =>
      touched.some(({ path }) => isWithin(path, asked)) || changes.some(({ path }) => path === asked);
    const found = unfound.filter(isChanged);
    if (found.length === 0) continue;
    unfound = unfound.filter((asked) => !found.includes(asked));
    chosen.steps.unshift(step);
    chosen.lists.unshift(partAt(changes, found));
  }
  const [missing] = unfound;
  if (missing === undefined) return chosen;
  const who = steps.length === 1 ? `step #${steps[0]?.number} did not change` : "no step has changed";
  const message = `Nothing was undone: ${who} ${nameIn(store.project, missing)}.`;
  throw new PaddockError("not_found", message, "Your own edits between tool calls are never undone.");
}

export function choose(store: Store, { steps: wanted, only, paths }: Selection, scope: Scope): Chosen {
  const candidates = only === undefined ? stepsIn(store, scope) : [stepNumbered(store, only)];
  if (paths) return newestChangesAt(store, candidates, paths);
  const steps = only === undefined ? lastSteps(store, candidates, wanted) : candidates;
  return { steps, lists: steps.map((step) => loaded(store, step)) };
}

/** The paths that someone else changed between two of the changes. */
function interrupted(forward: readonly TreeChange[]): string[] {
  const last = new Map<string, TreeChange>();
  const paths = new Set<string>();
  for (const change of forward) {
    const earlier = last.get(change.path);
    last.set(change.path, change);
    const holdsWork = hasContent(earlier?.after) || hasContent(change.before);
    if (earlier && holdsWork && !sameEntry(earlier.after, change.before)) paths.add(change.path);
  }
  return [...paths];
}

/** Once a moved folder is kept, later changes inside it have paths that the move back would take away. */
function checkMovesAreWhole(lists: readonly TreeChange[][]): void {
  const arrived = new Set<string>();
  for (const changes of lists) {
    for (const { path, before } of arrived.size > 0 ? changes : []) {
      const folder = [...(before?.kind === "unkept" ? [] : [path]), ...ancestorsOf(path)].find((above) =>
        arrived.has(above),
      );
      if (folder === undefined) continue;
      throw new PaddockError(
        "io_error",
        `Nothing was undone: ${fromBytes(folder)} was moved in one of these steps, and changed in a later one.`,
        "Undo them one at a time by their numbers, the later first.",
      );
    }
    for (const { path, after } of changes) if (after?.why === "moved") arrived.add(path);
  }
}

function reasonToStay(change: TreeChange, leaves: boolean, arrives: boolean): StayReason | undefined {
  const { before, after, movedIn } = change;
  if (after?.kind === "unkept" && !arrives) return "unkept";
  if (leaves) return undefined;
  if (movedIn && (!after || before?.kind === "unkept")) return "only_copy";
  // An unkept file gives way to the kept one that it replaced, which the question says. Nothing else unkept is removed.
  if (before?.kind === "unkept" && (!after || before.isFolder)) return "unkept";
  return undefined;
}

export function planOf({ lists }: Chosen, isDenied: IsDenied): Plan {
  checkMovesAreWhole(lists);
  const forward = lists.flat();
  const overlaid = interrupted(forward).filter((path) => !isDenied(path));
  if (overlaid.length > 0) throw conflict(overlaid);
  const back = fold(forward).map(({ path, before, after, movedIn }) => ({
    path,
    before: after,
    after: before,
    movedIn,
  }));
  const denied = new Set(back.filter((change) => isDeniedChange(change, isDenied)).map(({ path }) => path));
  const moves = movesIn(back).filter(({ from, to }) => !denied.has(from) && !denied.has(to));
  const leaving = new Set(moves.map(({ from }) => from));
  const arriving = new Set(moves.map(({ to }) => to));

  const plan: Plan = { changes: [], staying: [] };
  for (const change of back) {
    const { path, before, after } = change;
    const reason = denied.has(path) ? "denied" : reasonToStay(change, leaving.has(path), arriving.has(path));
    const isCache = [before, after].every((entry) => !entry || entry.why === "generated");
    if (reason && !isCache) plan.staying.push({ path, reason });
    // What was there cannot come back, but what lies there now still goes back to where it came from.
    if (!reason || leaving.has(path)) plan.changes.push({ path, before, after: reason ? undefined : after });
  }
  return plan;
}
