import { CheckpointWorker } from "../workers/checkpoint-worker.ts";
import { fromBytes } from "../../base/bytes.ts";
import { displayPath, type Origin } from "../../os/paths.ts";
import type { TreeChange } from "../../protocol/checkpoints.ts";
import type { Question } from "../../protocol/events.ts";
import { clip, count } from "../../base/text.ts";
import type { Sandbox } from "../../boundary/launch/sandbox.ts";
import { notable } from "../../history/changes.ts";
import type { History, UndoPlan } from "./history.ts";

const MAX_LISTED = { steps: 8, files: 40 };

export function undoQuestion({ steps, changes, skipped, denied }: UndoPlan, origin: Origin): Question {
  const shown = (text: string): string => clip(text.replaceAll("\n", "\\n"), 120);
  const files = notable(changes).map(({ path, before, after }) => ({
    label: after ? (before ? "revert" : "restore") : "remove",
    value: shown(displayPath(fromBytes(path), origin)),
  }));
  const more = files.length - MAX_LISTED.files;
  return {
    kind: "undo",
    title: `Undo ${count(steps.length, "step")}`,
    details: [
      ...steps.slice(-MAX_LISTED.steps).map(({ label }) => ({ label: "step", value: shown(label) })),
      ...files.slice(0, MAX_LISTED.files),
      ...(more > 0 ? [{ label: "and", value: count(more, "more path") }] : []),
    ],
    warnings: [
      ...(steps.some(({ overlapping }) => overlapping)
        ? ["Some of these changes may be another job's, or your own: they were made while a job ran."]
        : []),
      ...skipped.slice(0, 5).map((path) => `${shown(displayPath(path, origin))} was not kept, and stays as it is.`),
      ...denied.slice(0, 5).map((path) => `${shown(displayPath(path, origin))} is denied now, and stays as it is.`),
    ],
  };
}

/** With `dryRun` it only checks that nothing stands in the way. An undo is a step itself, so it can be undone. */
export async function carryOutUndo(
  sandbox: Sandbox,
  history: History,
  { steps, changes }: UndoPlan,
  dryRun: boolean,
): Promise<TreeChange[]> {
  const objects = history.objects();
  const worker = new CheckpointWorker(sandbox, objects, "restore");
  const made = await worker.request({ operation: "restore", changes, objects, dryRun }).finally(() => worker.close());
  const label = `undo of ${steps.length === 1 ? steps[0]?.label : count(steps.length, "step")}`;
  const roots = [...new Set(steps.flatMap((step) => step.roots))];
  const json = Buffer.from(JSON.stringify(made).slice(1, -1));
  if (made.length > 0) history.appendStep({ type: "step", label: clip(label, 200), overlapping: false, roots }, [json]);
  return made;
}
