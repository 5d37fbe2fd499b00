import { once } from "node:events";
import { isWithin } from "../../os/paths.ts";
import { deferred } from "../../base/async.ts";
import { PaddockError } from "../../base/errors.ts";
import { openScreen } from "../screen/open.ts";
import { operateOver } from "../../boundary/authority/sockets/operator-socket.ts";
import { Registry, type SessionRecord } from "../../boundary/authority/sockets/registry.ts";
import { findLocations } from "../../os/locations.ts";
import type { ConnectOperator } from "../../protocol/messages.ts";
import { printNote } from "./exit.ts";
import { terminated } from "./terminated.ts";

const LINGER_MS = 400;
const SILENCE_MS = 3000;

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

/** Calls `onAnswered` when a session has had no open request for a moment, which is time to read the last answer. */
function watchRequests(connect: ConnectOperator, onAnswered: () => void): ConnectOperator {
  const open = new Set<string>();
  let isCaughtUp = false;
  let timer: NodeJS.Timeout | undefined;
  return (receive) =>
    connect((update) => {
      receive(update);
      isCaughtUp ||= update.type === "caught_up";
      const event = update.type === "event" ? update.event : undefined;
      if (event?.type === "approval_requested") open.add(event.approval_id);
      if (event?.type === "approval_resolved") open.delete(event.approval_id);
      if (isCaughtUp && open.size === 0) return void (timer ??= setTimeout(onAnswered, LINGER_MS));
      clearTimeout(timer);
      timer = undefined;
    });
}

export async function attach(
  id: string | undefined,
  { json = false, untilAnswered }: { json?: boolean; untilAnswered?: boolean },
): Promise<number> {
  const locations = findLocations();
  const registry = new Registry(locations);
  const record = choose(await registry.list(), id);
  const socket = (await registry.connect(record.id, "operator"))?.socket;
  if (!socket)
    throw new PaddockError("session_closed", `The session ${record.id} has just ended.`, "`paddock` opens a new one.");

  const silence = setTimeout(
    () => printNote(`The session ${record.id} does not answer yet. If it is suspended, \`fg\` continues it.`),
    SILENCE_MS,
  );
  socket.once("data", () => clearTimeout(silence));
  const answered = deferred();
  const connect = operateOver(socket, record.secret, "attach");
  const screen = openScreen(untilAnswered ? watchRequests(connect, answered.resolve) : connect, locations.home, json);
  const lost = once(socket, "close").then(
    () => true,
    () => true,
  );
  const wasLost = await Promise.race([screen.done, answered.promise, terminated(), lost]);
  screen.close();
  if (wasLost) printNote(`The session ${record.id} has gone.`);
  return wasLost ? 1 : 0;
}
