// The session of `paddock serve --root`, which is a process of its own. Public requests are parsed here and authority
// lives there, so a stall of one leaves the other answering. The channel between them carries only the start and the
// end; calls and screens use the session's sockets, as those of any other front do.
import { fork } from "node:child_process";
import * as z from "zod";
import { deferred, settles } from "../../base/async.ts";
import { type Failure, PaddockError } from "../../base/errors.ts";
import { Registry } from "../../boundary/authority/sockets/registry.ts";
import { exitCodeOf } from "../../os/libc.ts";
import { entryPoint } from "../../os/locations.ts";
import { isSessionId } from "../../protocol/session-id.ts";
import type { SessionOptions } from "../../session/wiring.ts";
import { randomSessionId } from "../../session/random-id.ts";
import { Records } from "./records.ts";

// A session that has not even begun to close by then is stuck.
const CLOSING_MS = 5000;

const recordSchema = z.object({ version: z.literal(1), id: z.string().refine(isSessionId), expires: z.number() });

export type OwnSessionOptions = Omit<SessionOptions, "id" | "inherited">;
export type ToOwnSession = { type: "open"; id: string; options: OwnSessionOptions } | { type: "close" };
export type FromOwnSession = { type: "opened" } | { type: "failed"; error: Failure } | { type: "closing" };

export interface OwnSession {
  id: string;
  /** Resolves with the exit status of its process. */
  ended: Promise<number>;
  close(): Promise<void>;
}

/** A project keeps its id, so a restarted server goes on with the same log and changes, at the same addresses. */
async function idFor({ locations, cwd }: OwnSessionOptions): Promise<string> {
  const records = new Records(locations, "own-sessions", recordSchema);
  const id = records.get(cwd)?.id ?? randomSessionId();
  // Another server has this project too.
  if (await new Registry(locations).isLive(id)) return randomSessionId();
  records.set(cwd, { version: 1, id, expires: Number.MAX_SAFE_INTEGER });
  return id;
}

/** The session inherits this process's environment as it is now, and its standard error. */
export async function startOwnSession(options: OwnSessionOptions): Promise<OwnSession> {
  const id = await idFor(options);
  // Node's own flags stay here: `--env-file` would hand the server's secrets to the session again.
  const child = fork(entryPoint("own-session"), { execArgv: [], stdio: ["ignore", "ignore", "inherit", "ipc"] });
  const opened = deferred();
  const closing = deferred();
  const ended = deferred<number>();
  // A message that cannot be sent means that the process has ended, which `close` tells.
  const send = (message: ToOwnSession): void => void child.send(message, () => {});

  child.on("message", (message: FromOwnSession) => {
    if (message.type === "opened") opened.resolve();
    else if (message.type === "failed") opened.reject(PaddockError.from(message.error));
    else closing.resolve();
  });
  child.on("error", opened.reject);
  child.on("close", (code, signal) => {
    const status = exitCodeOf(code, signal);
    opened.reject(new Error(`The session's process ended with status ${status} before it had opened.`));
    closing.resolve();
    ended.resolve(status);
  });
  send({ type: "open", id, options });

  async function close(): Promise<void> {
    send({ type: "close" });
    if (!(await settles(CLOSING_MS, closing.promise))) child.kill("SIGKILL");
    await ended.promise;
  }
  await opened.promise;
  return { id, ended: ended.promise, close };
}
