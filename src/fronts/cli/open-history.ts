// How a command finds a project's history, and brings it up to date, with no session of its own.
import { existsSync } from "node:fs";
import { failureOf, PaddockError } from "../../base/errors.ts";
import { loadConfig, NO_FLAGS, type ConfigFlags } from "../../boundary/authority/load-config.ts";
import { Sandbox } from "../../boundary/launch/sandbox.ts";
import type { Settings } from "../../boundary/policy/settings.ts";
import { readRunners } from "../../history/running.ts";
import { findLocations, type Locations } from "../../os/locations.ts";
import { ancestorsOf } from "../../os/paths.ts";
import { findArchive, readArchive } from "../../session/archive.ts";
import { catchUp, isBehind } from "../../session/history/catch-up.ts";
import { migrateCheckpoints } from "../../session/history/migrate.ts";
import { ProjectHistory } from "../../session/history/project-history.ts";
import { printNote } from "./exit.ts";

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
    if (id === undefined || sessions.some(({ session }) => session === id)) return here;
  }
  if (id !== undefined && !readArchive(locations, id) && existsSync(id))
    throw new PaddockError(
      "unknown_session",
      `There is no record of a session ${id}.`,
      `A path goes after --, as in \`-- ${id}\`.`,
    );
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
