// Starts a session in a process of its own, which has no terminal and none of this process's streams.
import { fork } from "node:child_process";
import { deferred } from "../../base/async.ts";
import { type Failure, PaddockError } from "../../base/errors.ts";
import type { Lifetime } from "../../boundary/authority/sockets/registry.ts";
import { exitCodeOf, sealDescriptors } from "../../os/libc.ts";
import { entryPoint } from "../../os/locations.ts";
import type { SessionOptions } from "../../session/wiring.ts";

export interface Opened {
  pid: number;
  /** What the session warned of as it started. */
  warnings: string[];
}

export type ToDetached = { type: "open"; options: SessionOptions; lifetime: Lifetime } | { type: "release" };
export type FromDetached = ({ type: "opened" } & Opened) | { type: "failed"; error: Failure };

export interface Detached extends Opened {
  /** Lets the session go on alone. Until then it ends with this process, so an interrupted start leaves nothing. */
  release: () => Promise<void>;
}

export async function startDetached(options: SessionOptions, lifetime: Lifetime): Promise<Detached> {
  if (process.platform !== "win32") sealDescriptors();
  const child = fork(entryPoint("detached-session"), {
    cwd: options.cwd,
    detached: true,
    execArgv: [],
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const opened = deferred<Opened>();
  // A message that cannot be sent means that the process has ended, which `close` tells.
  const send = (message: ToDetached): Promise<unknown> => new Promise((resolve) => child.send(message, resolve));

  child.on("message", (message: FromDetached) => {
    if (message.type === "opened") opened.resolve(message);
    else opened.reject(PaddockError.from(message.error));
  });
  child.on("error", opened.reject);
  child.on("close", (code, signal) => {
    const message = `The session's process ended with status ${exitCodeOf(code, signal)} before it had opened.`;
    opened.reject(new PaddockError("io_error", message, "`paddock` in that folder shows why."));
  });
  if (child.connected) void send({ type: "open", options, lifetime });

  async function release(): Promise<void> {
    await send({ type: "release" });
    if (child.connected) child.disconnect();
    child.unref();
  }
  const { pid, warnings } = await opened.promise;
  return { pid, warnings, release };
}
