import { visible, visibleJson } from "../../base/text.ts";
import { Registry, type SessionRecord } from "../../boundary/authority/sockets/registry.ts";
import { findLocations, type Locations } from "../../os/locations.ts";
import { type ArchivedSession, listArchives, readArchive } from "../../session/archive.ts";

interface Row {
  id: string;
  cwd: string;
  /** Null once the session has ended. */
  pid: number | null;
  started: string;
  live: boolean;
  clients: string[];
}

function liveRow({ id, cwd, pid, started, state }: SessionRecord, locations: Locations): Row {
  // A client may have started the session with another XDG_STATE_HOME than this terminal's.
  const archive = readArchive({ state: state ?? locations.state }, id);
  return { id, cwd, pid, started, live: true, clients: archive?.clients ?? [] };
}

function endedRow({ id, cwd, started, clients = [] }: ArchivedSession): Row {
  return { id, cwd, pid: null, started, live: false, clients };
}

/** As 2026-03-01 15:04, in the person's time zone. */
function localTime(time: string): string {
  return new Date(time).toLocaleString("sv-SE", { dateStyle: "short", timeStyle: "short" });
}

function lineOf({ id, cwd, pid, started, live, clients }: Row, idWidth: number): string {
  const state = live ? `(pid ${pid})` : `(ended; began ${localTime(started)})`;
  return visible([id.padEnd(idWidth), cwd, state, clients.join(", ")].join("  ").trimEnd());
}

/** Oldest first, and the live ones last, so that they stay in view below a long list. */
export async function sessionRows(all: boolean): Promise<Row[]> {
  const locations = findLocations();
  const live = (await new Registry(locations).list()).map((record) => liveRow(record, locations));
  const archives = all ? listArchives(locations).toReversed() : [];
  const ended = archives.filter((archive) => !live.some(({ id }) => id === archive.id)).map(endedRow);
  return [...ended, ...live];
}

export async function sessions({ json, all = false }: { json?: boolean; all?: boolean }): Promise<number> {
  const rows = await sessionRows(all);
  if (json) {
    console.log(visibleJson(rows));
  } else if (rows.length === 0) {
    console.log(all ? "No session is on record." : "No session is live.");
  } else {
    const idWidth = Math.max(...rows.map(({ id }) => id.length));
    console.log(rows.map((row) => lineOf(row, idWidth)).join("\n"));
  }
  return 0;
}
