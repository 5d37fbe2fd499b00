// The process that holds the session of `paddock serve --root`. It ends with its server, however that ends.
import { deferred } from "../../base/async.ts";
import type { Session } from "../../session/session.ts";
import type { FromOwnSession, OwnSessionOptions, ToOwnSession } from "../remote/own-session.ts";
import { refuseDebugger } from "./exit.ts";
import { terminated } from "./terminated.ts";
import { openHeadless } from "./headless.ts";
import { holdSession, tellStarter } from "./held-session.ts";

refuseDebugger();
const dismissed = deferred();
const ending = Promise.race([terminated(), dismissed.promise]);

async function open(id: string, options: OwnSessionOptions): Promise<Session> {
  const { session } = await openHeadless(options, false, id);
  void tellStarter<FromOwnSession>({ type: "opened" });
  return session;
}

process.on("disconnect", () => dismissed.resolve());
process.on("message", (message: ToOwnSession) => {
  if (message.type === "open") return void holdSession(open(message.id, message.options), ending);
  void tellStarter<FromOwnSession>({ type: "closing" });
  dismissed.resolve();
});
