// What a session leaves in Paddock's state: a folder for each id, with its audit log and its checkpoints.
import { closeSync, openSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { PaddockError, unless } from "../base/errors.ts";
import { readRecord, writeRecord } from "../base/stored.ts";
import { tryLock } from "../os/libc.ts";
import { ensurePrivateFolder, shortHash, type Locations } from "../os/locations.ts";
import { isWithin } from "../os/paths.ts";

const DAY_MS = 86_400_000;
const KEPT = { checkpoints: { sessions: 30, days: 14 }, logs: { sessions: 1000, days: 180 } };

const recordSchema = z.object({ version: z.literal(1), id: z.string(), cwd: z.string(), started: z.string() });
export type ArchivedSession = z.output<typeof recordSchema> & { folder: string };

const rootOf = ({ state }: Locations): string => join(state, "sessions");

/** Newest first. */
export function listArchives(locations: Locations): ArchivedSession[] {
  return (unless(["ENOENT"], () => readdirSync(rootOf(locations))) ?? [])
    .map((name) => join(rootOf(locations), name))
    .flatMap((folder) => {
      const record = unless(["io_error", "ENOENT", "ENOTDIR"], () =>
        readRecord(join(folder, "session.json"), recordSchema),
      );
      return record ? [{ ...record, folder }] : [];
    })
    .toSorted((a, b) => b.started.localeCompare(a.started));
}

/** With no id: the newest session of this folder for which `fits` holds. */
export function findArchive(
  locations: Locations,
  id: string | undefined,
  cwd: string,
  fits: (found: ArchivedSession) => boolean,
): ArchivedSession {
  const all = listArchives(locations);
  const here = all.filter((session) => isWithin(cwd, session.cwd));
  const found = id === undefined ? (here.find(fits) ?? here[0]) : all.find((session) => session.id === id);
  if (found) return found;
  const recent = all.slice(0, 5).map((session) => `${session.id} (${session.cwd})`);
  throw new PaddockError(
    "unknown_session",
    id === undefined ? "No session has run in this folder." : `There is no record of a session ${id}.`,
    recent.length > 0 ? `The newest are ${recent.join(", ")}.` : "`paddock` opens one.",
  );
}

function prune(locations: Locations): void {
  for (const [index, { folder, started }] of listArchives(locations).entries()) {
    const isPast = ({ sessions, days }: typeof KEPT.logs): boolean =>
      index >= sessions || Date.now() - Date.parse(started) > days * DAY_MS;
    const fd = isPast(KEPT.checkpoints) ? unless(["ENOENT"], () => openSync(join(folder, "lock"), "a")) : undefined;
    if (fd === undefined) continue;
    if (tryLock(fd, "exclusive"))
      rmSync(isPast(KEPT.logs) ? folder : join(folder, "checkpoints"), { recursive: true, force: true });
    closeSync(fd);
  }
}

/** Opens a session's folder, which is kept from pruning until it is released, and prunes the others. */
export function openArchive(locations: Locations, id: string, cwd: string): { folder: string; release: () => void } {
  // The hash keeps apart ids that differ only in case.
  const folder = ensurePrivateFolder(
    join(rootOf(locations), `${shortHash(id).slice(0, 6)}-${id.replaceAll(".", "_")}`),
  );
  const lock = openSync(join(folder, "lock"), "a", 0o600);
  tryLock(lock, "shared");
  const record: z.output<typeof recordSchema> = { version: 1, id, cwd, started: new Date().toISOString() };
  writeRecord(join(folder, "session.json"), record);
  prune(locations);
  return { folder, release: () => closeSync(lock) };
}
