// How a command finds a project's history, and brings it up to date, with no session of its own.
import { existsSync, statSync } from "node:fs";
import { failureOf, PaddockError } from "../../base/errors.ts";
import { loadConfig, NO_FLAGS, type ConfigFlags } from "../../boundary/authority/load-config.ts";
import { Sandbox } from "../../boundary/launch/sandbox.ts";
import type { Settings } from "../../boundary/policy/settings.ts";
import { readRunners } from "../../history/running.ts";
import type { Store } from "../../history/store.ts";
import { findLocations, type Locations } from "../../os/locations.ts";
import { ancestorsOf, isWithin } from "../../os/paths.ts";
import { findArchive, listArchives, readArchive } from "../../session/archive.ts";
import { catchUp, isBehind } from "../../session/history/catch-up.ts";
import { migrateCheckpoints } from "../../session/history/migrate.ts";
import { ProjectHistory } from "../../session/history/project-history.ts";
import { printNote } from "./exit.ts";

function refuseMistakenId(id: string): void {
  const message = `There is no record of a session ${id}.`;
  if (/^#?\d+$/.test(id)) throw new PaddockError("unknown_session", message, "A step's number goes after --only.");
  if (existsSync(id)) throw new PaddockError("unknown_session", message, `A path goes after --, as in \`-- ${id}\`.`);
}

/** A session that was started in a subfolder has a history of its own, which a person at the top would not expect. */
function tellOfInnerHistories(locations: Locations, { project, journal }: Store): void {
  const inner = listArchives(locations).filter(({ cwd }) => cwd !== project && isWithin(cwd, project));
  for (const folder of new Set(inner.map(({ cwd }) => cwd))) {
    const { path } = new ProjectHistory(locations, folder).store.journal;
    const changed = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const newest = journal.records.findLast(({ number }) => number !== undefined)?.seq ?? 0;
    if (changed > newest)
      printNote(`${folder} has a history of its own, which is newer. Run this command there to use it.`);
  }
}

/** The history of this folder or the nearest above it comes first, since an id can be used in several folders. */
export async function findHistory(locations: Locations, id: string | undefined): Promise<ProjectHistory> {
  await migrateCheckpoints(locations, undefined, printNote);
  const cwd = process.cwd();
  const here = [cwd, ...ancestorsOf(cwd)]
    .map((folder) => new ProjectHistory(locations, folder))
    .find(({ exists }) => exists);
  if (here) {
    const { journal, runningFolder } = here.store;
    const sessions = [
      ...journal.refresh().records,
      ...readRunners(runningFolder).flatMap(({ author }) => author ?? []),
    ];
    if (id === undefined) tellOfInnerHistories(locations, here.store);
    if (id === undefined || sessions.some(({ session }) => session === id)) return here;
  }
  if (id !== undefined && !readArchive(locations, id)) refuseMistakenId(id);
  const history = new ProjectHistory(locations, findArchive(locations, id, cwd).cwd);
  history.store.journal.refresh();
  return history;
}

export async function withSandbox<Result>(
  { store }: ProjectHistory,
  flags: ConfigFlags,
  use: (sandbox: Sandbox, settings: Settings) => Promise<Result>,
): Promise<Result> {
  const locations = findLocations();
  const workspace = store.project;
  const { settings } = await loadConfig({ flags, use: "session", cwd: workspace, locations });
  const sandbox = new Sandbox({ settings, workspace, locations, inherited: process.env, warn: printNote });
  try {
    await sandbox.ready();
    return await use(sandbox, settings);
  } finally {
    await sandbox.close();
  }
}

/** For a command that only looks, and so works where no sandbox can start. */
export async function tryToCatchUp(history: ProjectHistory): Promise<void> {
  if (!isBehind(history)) return;
  try {
    await withSandbox(history, NO_FLAGS, (sandbox, settings) => catchUp(history, sandbox, settings));
  } catch (error) {
    printNote(`The latest changes are not recorded yet, and are left out. ${failureOf(error).message}`);
  }
}
