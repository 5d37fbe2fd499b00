// An undo, from the side of whoever asks for it: a worker that may write what it needs, and the question for the person.
import { PaddockError } from "../../base/errors.ts";
import { clip, count } from "../../base/text.ts";
import type { Sandbox } from "../../boundary/launch/sandbox.ts";
import { enclosingWorktree, gitFoldersOf, isGitFolder } from "../../boundary/policy/git.ts";
import type { Settings } from "../../boundary/policy/settings.ts";
import { stepsIn } from "../../history/steps.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { isWithin } from "../../os/paths.ts";
import type { CheckpointReplies, UndoSummary } from "../../protocol/checkpoints.ts";
import type { Question } from "../../protocol/events.ts";
import type { Doubt, Scope, Selection } from "../../protocol/history.ts";
import { CheckpointWorker } from "../workers/checkpoint-worker.ts";
import type { ProjectHistory } from "./project-history.ts";
import { addHidden, withDenies } from "./roots.ts";
import { interruptedLines } from "./step-list.ts";

const MAX_INTERRUPTED = 3;
const DOUBTS: Record<Doubt, string> = {
  meanwhile:
    "Some of these changes may be another job's, or your own: they were made while a job ran. If so, say no. An undo can be limited to some paths, or to one step.",
  late: "Some of these changes may be your own: they were recorded late, after a crash or a failed checkpoint.",
};

export interface UndoOptions {
  sandbox: Sandbox;
  settings: Settings;
  history: ProjectHistory;
  selection: Selection;
  scope: Scope;
  /** Whether it may write to a root that a step changed, and that the sandbox has no grant for. */
  opensRoots: boolean;
}

export interface PreparedUndo {
  summary: UndoSummary;
  /** `session` is the one that the undo's own step belongs to. By default, that of the step that it takes back. */
  carryOut(session: string | undefined): Promise<CheckpointReplies["undo"]>;
  close(): Promise<void>;
}

export function undoQuestion(summary: UndoSummary): Question {
  const { isFinishing, steps, stepCount, doubts, actions, actionCount, warnings } = summary;
  const shown = (text: string): string => clip(text.replaceAll("\n", "\\n"), 120);
  const more = actionCount - actions.length;
  return {
    kind: "undo",
    title: `${isFinishing ? "Finish the interrupted undo of" : "Undo"} ${count(stepCount, "step")}`,
    details: [
      ...steps.map(({ number, label, client }) => ({
        label: "step",
        value: shown(`#${number} ${client === undefined ? "" : `${client}: `}${label}`),
      })),
      ...actions.map(({ verb, what }) => ({ label: verb, value: shown(what) })),
      ...(more > 0 ? [{ label: "and", value: count(more, "more path") }] : []),
    ],
    warnings: [...doubts.map((doubt) => DOUBTS[doubt]), ...warnings],
  };
}

/** The worker's word is not enough to open a folder. It must be a repository in or around a root that was tracked. */
function isOwnRepository(gitFolder: string, roots: readonly string[]): boolean {
  const disk = new DiskSnapshot();
  const around = roots.flatMap((root) => gitFoldersOf(disk, enclosingWorktree(disk, root) ?? root));
  const isThere = disk.realPath(gitFolder) === gitFolder && isGitFolder(disk, gitFolder);
  return isThere && [...roots, ...around].some((folder) => isWithin(gitFolder, folder));
}

function checkRoots(needed: readonly string[], known: readonly string[], opensRoots: boolean): void {
  const disk = new DiskSnapshot();
  for (const root of needed) {
    if (!known.includes(root) || disk.realPath(root) !== root || !disk.stats(root))
      throw new PaddockError(
        "not_found",
        `Nothing was undone: ${root} is gone, or is now a link.`,
        "Put it back first.",
      );
    if (opensRoots) continue;
    throw new PaddockError(
      "denied_by_policy",
      `Nothing was undone: ${root} is no longer writable, as its grant was revoked or has ended.`,
      `\`/permission allow ${root}\` grants it again. \`paddock undo\` needs no grant.`,
    );
  }
}

/** Plans an undo and checks it against the disk. It changes nothing. */
export async function prepareUndo(options: UndoOptions): Promise<PreparedUndo> {
  const { sandbox, settings, history, selection, scope, opensRoots } = options;
  if (!history.exists)
    throw new PaddockError("not_found", "There is nothing to undo.", "A step is a call that changed files.");
  await sandbox.ready();
  const known = [...new Set([...history.record.roots.map(({ path }) => path), history.store.project])];
  const roots = known.map((root) => withDenies(settings, root));
  const { rules } = sandbox.policy();
  for (const root of roots) addHidden(root, rules);
  const granted = known.filter((root) => sandbox.writableRoots().some((writable) => isWithin(root, writable)));

  async function plan(opens: string[], barred: string[], moves: boolean): Promise<PreparedUndo> {
    const worker = new CheckpointWorker(sandbox, history.store, { restores: true, opens, moves });
    try {
      const writable = [...granted, ...opens];
      const reply = await worker.request({ operation: "plan_undo", selection, scope, roots, writable, barred, moves });
      if ("steps" in reply) {
        if (!reply.isFinishing) {
          const chosen = new Set(reply.steps.map(({ number }) => number));
          const others = stepsIn(history.store, {}).filter(({ number }) => !chosen.has(number));
          reply.warnings.push(...interruptedLines(others).slice(0, MAX_INTERRUPTED));
        }
        const carryOut: PreparedUndo["carryOut"] = (session) => worker.request({ operation: "undo", session });
        return { summary: reply, carryOut, close: () => worker.close() };
      }
      await worker.close();
      if (opens.length + barred.length > 0 || moves)
        throw new Error("The history changed while the undo was being planned.");
      checkRoots(reply.roots, known, opensRoots);
      const own = reply.gitFolders.filter((folder) => isOwnRepository(folder, known));
      return await plan(
        [...reply.roots, ...own],
        reply.gitFolders.filter((folder) => !own.includes(folder)),
        reply.moves,
      );
    } catch (error) {
      await worker.close();
      throw error;
    }
  }
  return plan([], [], false);
}
