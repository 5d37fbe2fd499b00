// What a session leaves in Paddock's state: a folder for each id, with its record and its audit log.
import { closeSync, existsSync, openSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { PaddockError, unless } from "../base/errors.ts";
import { KIB } from "../base/limits.ts";
import { readRecord, writeRecord } from "../base/stored.ts";
import { tryLock } from "../os/libc.ts";
import { ensurePrivateFolder, shortHash, type Locations } from "../os/locations.ts";
import { isWithin } from "../os/paths.ts";
import { readAudit } from "./audit.ts";

const DAY_MS = 86_400_000;
const KEPT_DAYS = 180;
const KEPT_SESSIONS = 1000;
/** What a session logs even if no client ever calls it. */
const IDLE_EVENTS = ["session_started", "sandbox_ready", "sandbox_failed", "notice", "session_closed"];
const MAX_IDLE_LOG_BYTES = 16 * KIB;

const recordSchema = z.object({
  version: z.literal(1),
  id: z.string(),
  cwd: z.string(),
  started: z.string(),
  /** The names of those who have called since `started`. */
  clients: z.array(z.string()).optional(),
  /** Whether a client has called in any run under this id. An older Paddock did not record that. */
  used: z.boolean().optional(),
});
type ArchiveRecord = z.output<typeof recordSchema>;
export type ArchivedSession = ArchiveRecord & { folder: string };

type State = Pick<Locations, "state">;

const rootOf = ({ state }: State): string => join(state, "sessions");
const recordIn = (folder: string): string => join(folder, "session.json");

function folderOf(locations: State, id: string): string {
  // The hash keeps apart ids that differ only in case.
  return join(rootOf(locations), `${shortHash(id).slice(0, 6)}-${id.replaceAll(".", "_")}`);
}

function readFolder(folder: string): ArchivedSession | undefined {
  const record = unless(["io_error", "ENOENT", "ENOTDIR"], () => readRecord(recordIn(folder), recordSchema));
  return record && { ...record, folder };
}

export function readArchive(locations: State, id: string): ArchivedSession | undefined {
  return readFolder(folderOf(locations, id));
}

/** Newest first. */
export function listArchives(locations: Locations): ArchivedSession[] {
  return (unless(["ENOENT"], () => readdirSync(rootOf(locations))) ?? [])
    .flatMap((name) => readFolder(join(rootOf(locations), name)) ?? [])
    .toSorted((a, b) => b.started.localeCompare(a.started));
}

/** With no id: the newest session of this folder. */
export function findArchive(locations: Locations, id: string | undefined, cwd: string): ArchivedSession {
  const all = listArchives(locations);
  const here = all.filter((session) => isWithin(cwd, session.cwd));
  const found = id === undefined ? here[0] : all.find((session) => session.id === id);
  if (found) return found;
  const recent = all.slice(0, 5).map((session) => `${session.id} (${session.cwd})`);
  throw new PaddockError(
    "unknown_session",
    id === undefined ? "No session has run in this folder." : `There is no record of a session ${id}.`,
    recent.length > 0 ? `The newest are ${recent.join(", ")}.` : "`paddock` opens one.",
  );
}

/** A live session holds its folder's lock. */
function removeUnlessLive({ folder }: ArchivedSession): void {
  const fd = unless(["ENOENT"], () => openSync(join(folder, "lock"), "a"));
  if (fd === undefined) return;
  try {
    if (tryLock(fd, "exclusive")) rmSync(folder, { recursive: true, force: true });
  } finally {
    closeSync(fd);
  }
}

/** For a record that does not say. A log that is long, or cannot be understood, is taken to hold calls. */
function logShowsCalls(folder: string): boolean {
  const size = statSync(join(folder, "audit.jsonl"), { throwIfNoEntry: false })?.size ?? 0;
  if (size > MAX_IDLE_LOG_BYTES) return true;
  return unless(["io_error"], () => [...readAudit(folder)].some(({ type }) => !IDLE_EVENTS.includes(type))) ?? true;
}

/** Those for which there is no room. Clients open sessions that they never call, and these must push out no other. */
function surplusOf(newestFirst: ArchivedSession[]): ArchivedSession[] {
  if (newestFirst.length <= KEPT_SESSIONS) return [];
  const used: ArchivedSession[] = [];
  const unused: ArchivedSession[] = [];
  for (const archive of newestFirst) {
    const wasUsed = archive.used ?? logShowsCalls(archive.folder);
    (wasUsed ? used : unused).push(archive);
  }
  // Checkpoints that have not yet moved into their project's history may hold the only copy of a file.
  return [...used, ...unused].slice(KEPT_SESSIONS).filter(({ folder }) => !existsSync(join(folder, "checkpoints")));
}

function prune(locations: Locations): void {
  const all = listArchives(locations);
  const isExpired = ({ started }: ArchivedSession): boolean => Date.now() - Date.parse(started) > KEPT_DAYS * DAY_MS;
  const recent = all.filter((archive) => !isExpired(archive));
  for (const archive of [...all.filter(isExpired), ...surplusOf(recent)]) removeUnlessLive(archive);
}

/** Opens a session's folder, which is kept from pruning until it is released, and prunes the others. */
export function openArchive(locations: Locations, id: string, cwd: string): { folder: string; release: () => void } {
  const folder = ensurePrivateFolder(folderOf(locations, id));
  const lock = openSync(join(folder, "lock"), "a", 0o600);
  tryLock(lock, "shared");
  const earlier = readFolder(folder);
  const used = earlier ? earlier.used : false;
  const record: ArchiveRecord = { version: 1, id, cwd, started: new Date().toISOString(), clients: [], used };
  writeRecord(recordIn(folder), record);
  prune(locations);
  return { folder, release: () => closeSync(lock) };
}

export function recordClients(locations: Locations, id: string, clients: string[]): void {
  const path = recordIn(folderOf(locations, id));
  const earlier = readRecord(path, recordSchema);
  if (!earlier) throw new Error(`${path} has been removed`);
  const record: ArchiveRecord = { ...earlier, clients, used: true };
  writeRecord(path, record);
}
