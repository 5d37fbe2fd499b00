// The session of `paddock serve --root`, which is a process of its own. Public requests are parsed here and authority
// lives there, so a stall of one leaves the other answering. The channel between them carries only the start and the
// end; calls and screens use the session's sockets, as those of any other front do.
import { fork } from "node:child_process";
import { deferred, settles } from "../../base/async.ts";
import { type Failure, PaddockError } from "../../base/errors.ts";
import { exitCodeOf } from "../../os/libc.ts";
import { entryPoint } from "../../os/locations.ts";
import type { SessionOptions } from "../../session/wiring.ts";

// A session that has not even begun to close by then is stuck.
const CLOSING_MS = 5000;

export type OwnSessionOptions = Omit<SessionOptions, "id" | "inherited">;
export type ToOwnSession = { type: "open"; options: OwnSessionOptions } | { type: "close" };
export type FromOwnSession = { type: "opened"; id: string } | { type: "failed"; error: Failure } | { type: "closing" };

export interface OwnSession {
  id: string;
  /** Resolves with the exit status of its process. */
  ended: Promise<number>;
  close(): Promise<void>;
}

/** The session inherits this process's environment as it is now, and its standard error. */
export async function startOwnSession(options: OwnSessionOptions): Promise<OwnSession> {
  // Node's own flags stay here: `--env-file` would hand the server's secrets to the session again.
  const child = fork(entryPoint("own-session"), { execArgv: [], stdio: ["ignore", "ignore", "inherit", "ipc"] });
  const opened = deferred<string>();
  const closing = deferred();
  const ended = deferred<number>();
  // A message that cannot be sent means that the process has ended, which `close` tells.
  const send = (message: ToOwnSession): void => void child.send(message, () => {});

  child.on("message", (message: FromOwnSession) => {
    if (message.type === "opened") opened.resolve(message.id);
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
  send({ type: "open", options });

  async function close(): Promise<void> {
    send({ type: "close" });
    if (!(await settles(CLOSING_MS, closing.promise))) child.kill("SIGKILL");
    await ended.promise;
  }
  return { id: await opened.promise, ended: ended.promise, close };
}
