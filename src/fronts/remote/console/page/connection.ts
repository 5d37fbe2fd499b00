// The page's one line to the server. Nothing is queued while it is down: an action fails at once, and says so.
import { PaddockError } from "../../../../base/errors.ts";
import { counter, Requests } from "../../../../base/requests.ts";
import type { TimelineEvent } from "../../../../protocol/events.ts";
import type { Call, Order } from "../../../../protocol/messages.ts";
import type { Answer, Query } from "../../../../protocol/queries.ts";
import type { Action, FromPage, ServerSummary, SessionSummary, ToPage } from "../wire.ts";
import { Store } from "./store.ts";

// The server sends something every two seconds.
const SILENCE_MS = 9000;
const RECONNECT_MS = 1500;

export interface Overview {
  status: "connecting" | "live" | "lost";
  /** Each connection has another. */
  epoch: number;
  sessions: SessionSummary[];
  server: ServerSummary;
}

export const overview = new Store<Overview>({
  status: "connecting",
  epoch: 0,
  sessions: [],
  server: { links: [], signIns: [] },
});

const nextKey = counter();
let csrf = "";
let line: { socket: WebSocket; calls: Requests<unknown> } | undefined;
let follower: { key: number; take: (events: TimelineEvent[]) => void } | undefined;

function takeState({ sessions, gone, server }: Extract<ToPage, { type: "state" }>): void {
  const known = overview.value;
  const isFirst = known.status !== "live";
  if (!isFirst && sessions.length === 0 && gone.length === 0 && !server) return;
  const all = new Map([...(isFirst ? [] : known.sessions), ...sessions].map((session) => [session.id, session]));
  for (const id of gone) all.delete(id);
  const epoch = known.epoch + (isFirst ? 1 : 0);
  overview.set({ status: "live", epoch, sessions: [...all.values()], server: server ?? known.server });
}

function takeEvents({ key, events }: Extract<ToPage, { type: "events" }>): void {
  if (follower?.key === key) follower.take(events);
}

async function request(path: string, action?: Action): Promise<Response> {
  const response = await fetch(`/console/${path}`, {
    method: action ? "POST" : "GET",
    headers: { "X-CSRF-Token": csrf },
    body: action && JSON.stringify(action),
    signal: AbortSignal.timeout(SILENCE_MS),
  });
  // The login has ended. The page at this address asks for the PIN, and comes back here.
  if (response.status === 401 || response.status === 403) location.reload();
  return response;
}

function open(): void {
  const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/console/events`, csrf);
  const calls = new Requests<unknown>(counter());
  const current = { socket, calls };
  let watchdog = setTimeout(lose, SILENCE_MS);
  line = current;

  // A socket whose peer has vanished takes minutes to close, so this does not wait for it.
  function lose(): void {
    if (line !== current) return;
    line = undefined;
    clearTimeout(watchdog);
    socket.close();
    calls.close(new PaddockError("io_error", "The connection was lost.", "This may not have been done."));
    overview.set({ ...overview.value, status: "lost" });
    // A refused WebSocket does not say why, and this request does.
    request("state").catch(() => {});
    setTimeout(open, RECONNECT_MS);
  }

  socket.addEventListener("close", lose);
  socket.addEventListener("message", ({ data }) => {
    if (line !== current) return;
    clearTimeout(watchdog);
    watchdog = setTimeout(lose, SILENCE_MS);
    const frame = JSON.parse(String(data)) as ToPage;
    if (frame.type === "state") takeState(frame);
    else if (frame.type === "events") takeEvents(frame);
    else if (frame.error) calls.reject(frame.id, PaddockError.from(frame.error));
    else calls.resolve(frame.id, frame.value);
  });
}

export function connect(token: string): void {
  csrf = token;
  open();
}

function send(frame: FromPage): void {
  if (overview.value.status === "live") line?.socket.send(JSON.stringify(frame));
}

async function call(session: string, wanted: Call): Promise<unknown> {
  if (!line || overview.value.status !== "live")
    throw new PaddockError("io_error", "The console is not connected.", "Nothing was done.");
  return line.calls.send((id) => send({ type: "call", id, session, call: wanted }));
}

/** The server has checked the answer against the query's schema. */
export function query<Wanted extends Query>(session: string, wanted: Wanted): Promise<Answer<Wanted["type"]>> {
  return call(session, wanted) as Promise<Answer<Wanted["type"]>>;
}

/** Resolves with the lines of the reply. */
export function order(session: string, wanted: Order): Promise<string[]> {
  return call(session, wanted) as Promise<string[]>;
}

/** Gives a session's recent events, and then each new one. Returns the function that stops. */
export function follow(session: string, take: (events: TimelineEvent[]) => void): () => void {
  const key = nextKey();
  follower = { key, take };
  send({ type: "follow", key, session });
  return () => {
    if (follower?.key !== key) return;
    follower = undefined;
    send({ type: "follow", key });
  };
}

export async function act(action: Action): Promise<void> {
  const response = await request("action", action).catch(() => {
    throw new PaddockError("io_error", "The server cannot be reached.", "This may not have been done.");
  });
  if (!response.ok) throw new PaddockError("io_error", `The server answered ${response.status}.`, "Nothing was done.");
}
