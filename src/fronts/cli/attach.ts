import { once } from "node:events";
import { isWithin } from "../../os/paths.ts";
import { PaddockError } from "../../base/errors.ts";
import { openScreen } from "../screen/open.ts";
import { operateOver } from "../../boundary/authority/sockets/operator-socket.ts";
import { Registry, type SessionRecord } from "../../boundary/authority/sockets/registry.ts";
import { findLocations } from "../../os/locations.ts";
import { printNote } from "./exit.ts";
import { terminated } from "./terminated.ts";

/** With no id: the nearest session that holds this folder, or the only one. */
function choose(live: SessionRecord[], id: string | undefined): SessionRecord {
  const holding = live.filter((record) => isWithin(process.cwd(), record.cwd));
  const here = holding.filter((record) => holding.every((other) => other.cwd.length <= record.cwd.length));
  const candidates = id === undefined ? (here.length > 0 ? here : live) : live.filter((record) => record.id === id);
  const [only, second] = candidates;
  if (only && !second) return only;
  if (!only)
    throw new PaddockError(
      "unknown_session",
      `There is no live session${id === undefined ? "" : ` ${id}`}.`,
      "`paddock` opens one, and `paddock sessions` lists them.",
    );
  throw new PaddockError(
    "ambiguous_match",
    "Several sessions are live.",
    `Name one: ${candidates.map((record) => `${record.id} (${record.cwd})`).join(", ")}.`,
  );
}

export async function attach(id: string | undefined, { json = false }: { json?: boolean }): Promise<number> {
  const locations = findLocations();
  const registry = new Registry(locations);
  const record = choose(await registry.list(), id);
  const socket = (await registry.connect(record.id, "operator"))?.socket;
  if (!socket)
    throw new PaddockError("session_closed", `The session ${record.id} has just ended.`, "`paddock` opens a new one.");

  const screen = openScreen(operateOver(socket, record.secret, "attach"), locations.home, json);
  const lost = once(socket, "close").then(
    () => true,
    () => true,
  );
  const wasLost = await Promise.race([screen.done, terminated(), lost]);
  screen.close();
  if (wasLost) printNote(`The session ${record.id} has gone.`);
  return wasLost ? 1 : 0;
}
