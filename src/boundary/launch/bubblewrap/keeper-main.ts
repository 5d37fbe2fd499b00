// Runs inside the keeper's namespaces, and holds them for as long as its channel to the session is open. It opens
// sockets on the sandbox's loopback and hands them over, so no traffic passes through it.
import { Socket } from "node:net";
import { errnoOf } from "../../../base/errors.ts";
import { OWN_LOOPBACK } from "../../../os/loopback.ts";

export interface KeeperRequest {
  id: number;
  action: "listen" | "connect";
  port: number;
}

export interface KeeperReply {
  id: number;
  errno?: string;
}

process.on("disconnect", () => process.exit());
process.on("message", ({ id, action, port }: KeeperRequest) => {
  OWN_LOOPBACK[action](port).then(
    (handle) => process.send?.({ id }, handle, {}, () => handle instanceof Socket || handle.close()),
    (error: unknown) => process.send?.({ id, errno: errnoOf(error) ?? "EIO" }),
  );
});
process.send?.({ id: 0 });
