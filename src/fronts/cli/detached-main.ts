// The process that holds a session of `paddock start --detach` or `paddock mcp --here`.
import { deferred } from "../../base/async.ts";
import { failureOf, PaddockError } from "../../base/errors.ts";
import type { Lifetime } from "../../boundary/authority/sockets/registry.ts";
import type { Session } from "../../session/session.ts";
import type { SessionOptions } from "../../session/wiring.ts";
import type { FromDetached, ToDetached } from "./detached.ts";
import { exit, FAILURE_STATUS, refuseDebugger } from "./exit.ts";
import { warningOf } from "./headless.ts";
import { type OpenSession, openSession } from "./open-session.ts";
import { terminated } from "./terminated.ts";

/** How long jobs wait for a client that is restarting. */
const RECONNECT_MS = 60_000;

refuseDebugger();
const released = deferred();
const abandoned = deferred();
const ending = Promise.race([terminated(), abandoned.promise]);
let isReleased = false;

/** Resolves when the message has left, or the starter has gone. */
function send(message: FromDetached): Promise<unknown> {
  return new Promise((resolve) => process.send?.(message, resolve));
}

function warningsSoFar({ timeline }: Session): string[] {
  const warnings: string[] = [];
  const unsubscribe = timeline.follow((event) => {
    const warning = warningOf(event);
    if (warning !== undefined) warnings.push(warning);
  });
  unsubscribe();
  return warnings;
}

/** Ends the session once neither a client nor a screen is connected. */
function endWhenUnused({ session, peers }: OpenSession): void {
  let timer: NodeJS.Timeout | undefined;
  function check(): void {
    clearTimeout(timer);
    if (peers.count() > 0) return;
    timer = setTimeout(() => void session.close(), session.hasJobs ? RECONNECT_MS : 0);
  }
  peers.onChange(check);
  check();
}

/** A person who detaches must hear of a sandbox that cannot start. A client hears of it in its results. */
async function requireSandbox(session: Session): Promise<void> {
  const failure = await Promise.race([session.sandboxFailure(), ending]);
  if (!failure) return;
  await session.close();
  throw PaddockError.from(failure);
}

async function hold(options: SessionOptions, lifetime: Lifetime): Promise<void> {
  try {
    const opened = await openSession(options, lifetime);
    const { session } = opened;
    if (lifetime === "detached") await requireSandbox(session);
    else void released.promise.then(() => endWhenUnused(opened));
    void send({ type: "opened", pid: process.pid, warnings: warningsSoFar(session) });
    await Promise.race([session.closed, ending]);
    await session.close();
    exit(0);
  } catch (error) {
    await send({ type: "failed", error: failureOf(error) });
    exit(FAILURE_STATUS);
  }
}

process.on("disconnect", () => (isReleased ? released.resolve() : abandoned.resolve()));
process.on("message", (message: ToDetached) => {
  if (message.type === "open") void hold(message.options, message.lifetime);
  else isReleased = true;
});
