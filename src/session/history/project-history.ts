// Where each project's history lies. The worker can write only its `store`. The record beside that says which roots an
// undo may open, so the session alone writes it.
import { existsSync, readdirSync, statSync, utimesSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { unless } from "../../base/errors.ts";
import { readRecord, writeRecord } from "../../base/stored.ts";
import { readRunners } from "../../history/running.ts";
import { Store } from "../../history/store.ts";
import { realPath } from "../../os/disk.ts";
import { ensurePrivateFolder, type Locations, shortHash } from "../../os/locations.ts";
import { type TrackedRoot, trackedRootSchema } from "../../protocol/history.ts";

const DAY_MS = 86_400_000;
/** How long an unused history is kept. It is `idle` when it has no record, or its folder has gone. */
const KEPT_DAYS = { usual: 180, idle: 14 };

const recordSchema = z.object({
  version: z.literal(2),
  folder: z.string(),
  /** Every root that has been tracked, with what was denied in it. */
  roots: z.array(trackedRootSchema),
  /** Those of the latest session. */
  latest: z.array(z.string()),
});
type HistoryRecord = z.output<typeof recordSchema>;

const parentOfAll = ({ state }: Locations): string => join(realPath(state), "history");
const recordIn = (folder: string): string => join(folder, "history.json");

/** A damaged record costs no step. It is written anew by the next session. */
const readOwnRecord = (folder: string): HistoryRecord | undefined =>
  unless(["io_error", "ENOTDIR"], () => readRecord(recordIn(folder), recordSchema));

export class ProjectHistory {
  readonly store: Store;
  readonly #folder: string;

  /** It touches no file. */
  constructor(locations: Locations, project: string) {
    this.#folder = join(parentOfAll(locations), shortHash(project));
    this.store = new Store(join(this.#folder, "store"), project);
  }

  get exists(): boolean {
    return existsSync(this.store.folder);
  }

  get record(): HistoryRecord {
    return readOwnRecord(this.#folder) ?? { version: 2, folder: this.store.project, roots: [], latest: [] };
  }

  /** Makes the folders that are missing, and adds to the known roots. `isLatest` when a session tracks just these. */
  open(roots: readonly TrackedRoot[], isLatest: boolean): void {
    const { objects, indexFolder, runningFolder } = this.store;
    for (const folder of [objects.folder, indexFolder, runningFolder]) ensurePrivateFolder(folder);
    const stored = readOwnRecord(this.#folder);
    const old = stored ?? this.record;
    const known = new Map(
      (isLatest ? [...old.roots, ...roots] : [...roots, ...old.roots]).map((root) => [root.path, root]),
    );
    const latest = isLatest ? roots.map(({ path }) => path) : old.latest;
    const record: HistoryRecord = { ...old, roots: [...known.values()], latest };
    // The record's time says when the history was last used.
    if (JSON.stringify(record) === JSON.stringify(stored)) utimesSync(recordIn(this.#folder), new Date(), new Date());
    else writeRecord(recordIn(this.#folder), record);
  }
}

function isExpired(folder: string): boolean {
  const used = statSync(recordIn(folder), { throwIfNoEntry: false }) ?? statSync(folder);
  const days = (Date.now() - used.mtimeMs) / DAY_MS;
  if (days <= KEPT_DAYS.idle) return false;
  const project = readOwnRecord(folder)?.folder;
  const store = new Store(join(folder, "store"), project ?? "");
  if (readRunners(store.runningFolder).some(({ endedBy }) => endedBy === undefined)) return false;
  const hasWork = existsSync(store.journal.path) || readRunners(store.runningFolder).some(({ author }) => author);
  return days > KEPT_DAYS.usual || !hasWork || (project !== undefined && !existsSync(project));
}

export async function removeUnusedHistories(locations: Locations): Promise<void> {
  const parent = parentOfAll(locations);
  for (const name of unless(["ENOENT"], () => readdirSync(parent)) ?? []) {
    const folder = join(parent, name);
    if (unless(["ENOENT", "ENOTDIR"], () => isExpired(folder))) await rm(folder, { recursive: true, force: true });
  }
}
