// Tells `session.notify_url` that a request waits. The message is fixed, so nothing of the agent's leaves by it.
import { once } from "node:events";
import { request, type IncomingMessage } from "node:http";
import { connect, type Socket } from "node:net";
import { ignoreErrors } from "../base/channel.ts";
import { errnoOf, messageOf } from "../base/errors.ts";
import {
  basicLogin,
  connectTls,
  connectToUpstream,
  endpointOf,
  loginHeaders,
  tunnelThrough,
  upstreamFor,
} from "../boundary/egress/upstream.ts";
import type { Variables } from "../boundary/policy/environment.ts";
import type { TimelineEvent } from "../protocol/events.ts";

const MESSAGE = "Paddock: a request is waiting for your answer.";
const TIMEOUT_MS = 10_000;
/** The least time between two messages. */
const QUIET_MS = 30_000;

/** A timeline, as far as it is needed here. */
interface Source {
  subscribe(listener: (event: TimelineEvent) => void): unknown;
  warn(text: string): void;
}

function headersFor(url: URL): Record<string, string> {
  const login = basicLogin(url);
  return { Host: url.host, "Content-Type": "text/plain; charset=utf-8", ...(login && { Authorization: login }) };
}

/** Resolves with the reply's status. `own` is given each socket, for the caller to close. */
async function post(url: URL, inherited: Variables, own: (socket: Socket) => Socket): Promise<number> {
  const isSecure = url.protocol === "https:";
  const endpoint = endpointOf(url);
  const upstream = upstreamFor(inherited, endpoint, isSecure);
  let socket = own(upstream ? await connectToUpstream(upstream) : connect(endpoint));
  await once(socket, "connect");

  let path = url.pathname + url.search;
  const headers = headersFor(url);
  if (isSecure) {
    if (upstream) await tunnelThrough(socket, upstream, endpoint);
    socket = own(await connectTls(endpoint, socket));
    // On Node 24, a request made before the handshake ends may take a tunnelled socket for a closed one.
    await once(socket, "secureConnect");
  } else if (upstream) {
    path = url.origin + path;
    Object.assign(headers, loginHeaders(upstream));
  }
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request({ method: "POST", path, headers, createConnection: () => socket }, resolve)
      .on("error", reject)
      .end(MESSAGE);
  });
  return reply.statusCode ?? 0;
}

/** Resolves with the cause of a failure, which never holds the URL's path or login. */
async function send(url: URL, inherited: Variables, closing: AbortSignal): Promise<string | undefined> {
  const sockets: Socket[] = [];
  function own(socket: Socket): Socket {
    sockets.push(socket);
    return ignoreErrors(socket);
  }
  function stop(): void {
    for (const socket of sockets.toReversed()) socket.destroy(new Error(`no answer in ${TIMEOUT_MS / 1000} seconds`));
  }
  const timer = setTimeout(stop, TIMEOUT_MS);
  closing.addEventListener("abort", stop);
  try {
    const status = await post(url, inherited, own);
    if (status >= 200 && status < 300) return undefined;
    return `it answered ${status}${status >= 300 && status < 400 ? ", and redirects are not followed" : ""}`;
  } catch (error) {
    return errnoOf(error) ?? messageOf(error);
  } finally {
    clearTimeout(timer);
    closing.removeEventListener("abort", stop);
    for (const socket of sockets) socket.destroy();
  }
}

/** The first request is told at once. Those that come in the quiet time after it share one message, if any still waits. */
export function notifyUrl(address: string, timeline: Source, inherited: Variables, closing: AbortSignal): void {
  const url = new URL(address);
  const untold = new Set<string>();
  let isQuiet = false;
  let isFailing = false;

  async function tell(): Promise<void> {
    isQuiet = untold.size > 0 && !closing.aborted;
    if (!isQuiet) return;
    untold.clear();
    setTimeout(() => void tell(), QUIET_MS).unref();
    const cause = await send(url, inherited, closing);
    if (cause !== undefined && !isFailing && !closing.aborted)
      timeline.warn(`session.notify_url: ${url.host} was not told that a request waits: ${cause}.`);
    isFailing = cause !== undefined;
  }

  timeline.subscribe((event) => {
    if (event.type === "approval_resolved") untold.delete(event.approval_id);
    // The person has just typed the undo that they are asked about.
    if (event.type !== "approval_requested" || event.kind === "undo") return;
    untold.add(event.approval_id);
    if (!isQuiet) void tell();
  });
}
