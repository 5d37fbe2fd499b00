// `paddock steps`, `diff` and `undo`: a project's history, whether its sessions are live or have ended.
import { messageOf, PaddockError } from "../../base/errors.ts";
import { count, visible, visibleJson } from "../../base/text.ts";
import type { ConfigFlags } from "../../boundary/authority/load-config.ts";
import { StoredDiff } from "../../explain/diffs/stored.ts";
import { fold, nameIn, notable } from "../../history/changes.ts";
import { readRunners } from "../../history/running.ts";
import { changesOfStep, stepsIn, type Step } from "../../history/steps.ts";
import type { Store } from "../../history/store.ts";
import { findLocations, type Locations } from "../../os/locations.ts";
import type { Question } from "../../protocol/events.ts";
import { listArchives, readArchive } from "../../session/archive.ts";
import { AuditLog, readAudit } from "../../session/audit.ts";
import { flagLines } from "../../session/flags.ts";
import { catchUp } from "../../session/history/catch-up.ts";
import type { ProjectHistory } from "../../session/history/project-history.ts";
import { typedPath } from "../../session/history/roots.ts";
import { stepLines } from "../../session/history/step-list.ts";
import { prepareUndo, undoQuestion } from "../../session/history/undo.ts";
import { diffTone, visibleDiffText } from "../screen/render/diff-text.ts";
import { paint, wantsColour } from "../screen/style.ts";
import { canConfirm, confirm } from "./confirm.ts";
import { printNote } from "./exit.ts";
import { findHistory, tryToCatchUp, withSandbox } from "./open-history.ts";
import { printPaged } from "./pager.ts";
import { print } from "./print.ts";

export interface PartOptions {
  only?: number;
  paths?: string[];
}

const absolute = (paths: string[] | undefined, { home }: Locations): string[] | undefined =>
  paths?.map((path) => typedPath(path, { cwd: process.cwd(), home }));

async function page(lines: Iterable<string>, history: ProjectHistory): Promise<number> {
  function* pieces(): Generator<string> {
    for (const line of lines) yield `${line}\n`;
  }
  await printPaged(pieces(), [history.store.project, ...history.record.roots.map(({ path }) => path)]);
  return 0;
}

function stepAsJson(store: Store, step: Step): string {
  const { number, time, author, doubt, undoneBy, records } = step;
  const changes = changesOfStep(store, step);
  const paths = changes
    ? notable(fold(changes)).map(({ path }) => nameIn(store.project, path))
    : records.flatMap((record) => record.paths);
  return visibleJson({
    number,
    time,
    session: author.session,
    client: author.client,
    label: author.label,
    paths,
    unrecorded: [...new Set(records.flatMap(({ unrecorded }) => unrecorded.map(({ path }) => path)))],
    overlapping: doubt !== undefined,
    undoes: author.undoes,
    undone_by: undoneBy,
    damaged: changes ? undefined : true,
  });
}

export async function steps(id: string | undefined, { json }: { json?: boolean }): Promise<number> {
  const history = await findHistory(findLocations(), id);
  await tryToCatchUp(history);
  const { store } = history;
  const all = stepsIn(store, { session: id });
  if (!json) return page(stepLines(store, all), history);
  if (store.journal.damage) printNote(store.journal.damage);
  function* lines(): Generator<string> {
    for (const step of all) yield `${stepAsJson(store, step)}\n`;
  }
  return print(lines());
}

function flagsOfLastRun(folder: string): Map<string, string> {
  const flagged = new Map<string, string>();
  let hasRestarted = false;
  for (const event of readAudit(folder)) {
    // An id can be used again, and a run in which nothing was flagged must not hide the run before it.
    hasRestarted ||= event.type === "session_started";
    if (event.type !== "protected_path_changed") continue;
    if (hasRestarted) flagged.clear();
    hasRestarted = false;
    flagged.set(event.path, event.text);
  }
  return flagged;
}

/** It needs no sandbox: this process holds no session, and reads nothing but the stored copies. */
export async function diff(id: string | undefined, options: PartOptions & { stat?: boolean }): Promise<number> {
  const locations = findLocations();
  const history = await findHistory(locations, id);
  await tryToCatchUp(history);
  const { store } = history;
  const newest = store.journal.records.findLast((record) => record.session && (record.count > 0 || record.author));
  const session = id ?? newest?.session ?? listArchives(locations).find(({ cwd }) => cwd === store.project)?.id;
  const archive = session === undefined ? undefined : readArchive(locations, session);
  const stored = new StoredDiff(
    store,
    { session: session ?? "" },
    { ...options, paths: absolute(options.paths, locations) },
    history.record.roots,
  );
  // A terminal must not act on what the agent wrote; `patch` needs it as it is.
  const shown = (line: string): string =>
    process.stdout.isTTY ? paint([[diffTone(line), visibleDiffText(line)]], wantsColour(process.stdout)) : line;
  function* lines(): Generator<string> {
    if (archive) yield* flagLines(flagsOfLastRun(archive.folder), store.project).map(shown);
    let isEmpty = true;
    for (const line of stored.lines()) {
      isEmpty = false;
      yield shown(line);
    }
    if (isEmpty && options.paths) printNote("Nothing has changed there.");
    yield* stored.ending().map(shown);
  }
  return page(lines(), history);
}

async function isConfirmed({ title, details, warnings }: Question, yes: boolean): Promise<boolean> {
  const lines = [title, ...details.map(({ label, value }) => `  ${label.padEnd(8)} ${value}`), ...warnings];
  if (!yes && canConfirm()) return confirm(lines, "Undo?");
  console.log(lines.map(visible).join("\n"));
  if (yes) return true;
  throw new PaddockError("denied_by_user", "Nothing was undone: there is no terminal to ask on.", "--yes goes ahead.");
}

function logUndo(locations: Locations, session: string | undefined, steps: number, paths: number): void {
  const archive = session === undefined ? undefined : readArchive(locations, session);
  try {
    if (archive)
      new AuditLog(archive.folder).write({
        type: "undone",
        steps,
        paths,
        by: "paddock undo",
        time: new Date().toISOString(),
      });
  } catch (error) {
    printNote(`The audit log cannot be written: ${messageOf(error)}.`);
  }
}

export async function undo(
  id: string | undefined,
  { yes = false, steps: last, only, paths }: PartOptions & { yes?: boolean; steps: number },
  flags: ConfigFlags,
): Promise<number> {
  const locations = findLocations();
  const history = await findHistory(locations, id);
  const selection = { steps: last, only, paths: absolute(paths, locations) };
  return withSandbox(history, flags, async (sandbox, settings) => {
    await catchUp(history, sandbox, settings);
    const prepared = await prepareUndo({
      sandbox,
      settings,
      history,
      selection,
      scope: { session: id },
      opensRoots: true,
    });
    try {
      const { summary } = prepared;
      const question = undoQuestion(summary);
      const runners = readRunners(history.store.runningFolder);
      if (runners.some(({ author }) => author))
        question.warnings.push("A job is still running, and may change files again.");
      if (!(await isConfirmed(question, yes))) return 1;
      await catchUp(history, sandbox, settings);
      process.once("SIGINT", () => {
        printNote("The undo was interrupted. The same command finishes it.");
        process.kill(process.pid, "SIGINT");
      });
      const done = await prepared.carryOut(id);
      logUndo(locations, id ?? summary.steps.at(-1)?.session, summary.stepCount, done.paths);
      for (const warning of done.warnings) console.log(visible(warning));
      console.log(`Undone: ${count(done.paths, "path")}. Another undo takes this back.`);
      return 0;
    } finally {
      await prepared.close();
    }
  });
}
