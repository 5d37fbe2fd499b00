// The process that holds a session of `paddock start --detach` or `paddock mcp --here`.
import { deferred } from "../../base/async.ts";
import { PaddockError } from "../../base/errors.ts";
import type { Lifetime } from "../../boundary/authority/sockets/registry.ts";
import type { Session } from "../../session/session.ts";
import type { SessionOptions } from "../../session/wiring.ts";
import type { FromDetached, ToDetached } from "./detached.ts";
import { refuseDebugger } from "./exit.ts";
import { warningOf } from "./headless.ts";
import { holdSession, tellStarter } from "./held-session.ts";
import { type OpenSession, openSession } from "./open-session.ts";
import { terminated } from "./terminated.ts";

/** How long jobs wait for a client that is restarting. */
const RECONNECT_MS = 60_000;

refuseDebugger();
const released = deferred();
const abandoned = deferred();
const ending = Promise.race([terminated(), abandoned.promise]);
let isReleased = false;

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

async function open(options: SessionOptions, lifetime: Lifetime): Promise<Session> {
  const opened = await openSession(options, lifetime);
  const { session } = opened;
  if (lifetime === "detached") await requireSandbox(session);
  else void released.promise.then(() => endWhenUnused(opened));
  void tellStarter<FromDetached>({ type: "opened", pid: process.pid, warnings: warningsSoFar(session) });
  return session;
}

process.on("disconnect", () => (isReleased ? released.resolve() : abandoned.resolve()));
process.on("message", (message: ToDetached) => {
  if (message.type === "open") void holdSession(open(message.options, message.lifetime), ending);
  else isReleased = true;
});
