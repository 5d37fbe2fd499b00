// The process that holds the session of `paddock serve --root`. It ends with its server, however that ends.
import { deferred } from "../../base/async.ts";
import { failureOf } from "../../base/errors.ts";
import type { FromOwnSession, OwnSessionOptions, ToOwnSession } from "../remote/own-session.ts";
import { exit, FAILURE_STATUS, refuseDebugger } from "./exit.ts";
import { terminated } from "./terminated.ts";
import { openHeadless } from "./headless.ts";

refuseDebugger();
const dismissed = deferred();
const ending = Promise.race([terminated(), dismissed.promise]);

/** Resolves when the message has left, or the server has gone. */
function send(message: FromOwnSession): Promise<unknown> {
  return new Promise((resolve) => process.send?.(message, resolve));
}

async function hold(id: string, options: OwnSessionOptions): Promise<void> {
  try {
    const { session } = await openHeadless(options, false, id);
    void send({ type: "opened" });
    await Promise.race([session.closed, ending]);
    await session.close();
    exit(0);
  } catch (error) {
    await send({ type: "failed", error: failureOf(error) });
    exit(FAILURE_STATUS);
  }
}

process.on("disconnect", () => dismissed.resolve());
process.on("message", (message: ToOwnSession) => {
  if (message.type === "open") return void hold(message.id, message.options);
  void send({ type: "closing" });
  dismissed.resolve();
});
