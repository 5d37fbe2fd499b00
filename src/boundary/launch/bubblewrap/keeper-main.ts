// The keeper. It runs in the session's namespaces, for as long as its channel to the session is open.
import { Socket } from "node:net";
import { errnoOf, messageOf } from "../../../base/errors.ts";
import { OWN_LOOPBACK } from "../../../os/loopback.ts";
import { attachAll } from "./attach.ts";
import type { KeeperReply, KeeperRequest } from "./keeper.ts";

// Otherwise this signal would open Node's debugger, on the sandbox's loopback.
process.on("SIGUSR1", () => {});
process.on("disconnect", () => process.exit());

async function answer({ id, ...request }: KeeperRequest & { id: number }): Promise<void> {
  if (request.action === "attach")
    return void process.send?.({ id, attached: attachAll(request) } satisfies KeeperReply);
  const handle = await OWN_LOOPBACK[request.action](request.port);
  process.send?.({ id } satisfies KeeperReply, handle, {}, () => handle instanceof Socket || handle.close());
}

process.on("message", (request: KeeperRequest & { id: number }) => {
  answer(request).catch((error: unknown) => {
    const reply: KeeperReply = { id: request.id, error: { code: errnoOf(error), message: messageOf(error) } };
    process.send?.(reply);
  });
});
