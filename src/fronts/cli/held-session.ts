// What the processes share that are started only to hold a session.
import { failureOf } from "../../base/errors.ts";
import type { Session } from "../../session/session.ts";
import { exit, FAILURE_STATUS } from "./exit.ts";

/** Resolves when the message has left, or the process that started this one has gone. */
export function tellStarter<Message extends object>(message: Message): Promise<unknown> {
  return new Promise((resolve) => process.send?.(message, resolve));
}

/** Ends this process with its session. The starter is told why a session could not be opened. */
export async function holdSession(opening: Promise<Session>, ending: Promise<unknown>): Promise<void> {
  try {
    const session = await opening;
    await Promise.race([session.closed, ending]);
    await session.close();
    exit(0);
  } catch (error) {
    await tellStarter({ type: "failed", error: failureOf(error) });
    exit(FAILURE_STATUS);
  }
}
