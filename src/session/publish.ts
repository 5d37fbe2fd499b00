import { EventEmitter } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import { messageOf } from "../base/errors.ts";
import { serveOperator } from "../boundary/authority/sockets/operator-socket.ts";
import type { Claim } from "../boundary/authority/sockets/claim.ts";
import { serveTools } from "../boundary/authority/sockets/tool-socket.ts";
import type { Locations } from "../os/locations.ts";
import { keepRuntimeFiles } from "../os/runtime-folder.ts";
import type { CallTool } from "../protocol/messages.ts";
import type { Session } from "./session.ts";

/** The fronts and screens that are connected to a session's sockets. */
export interface Peers {
  count(): number;
  onChange(listener: () => void): void;
}

/** Opens a session's two sockets, until it ends. They are opened again whenever their files are removed. */
export async function publish(
  session: Session,
  claim: Claim,
  locations: Locations,
  callTool: CallTool,
): Promise<Peers> {
  const { secret, toolSecret } = claim.record;
  const sockets = new Set<Socket>();
  const changes = new EventEmitter();
  let peers = 0;
  function countPeer(change: number): void {
    peers += change;
    changes.emit("change");
  }
  const serverFor = (serve: (socket: Socket) => void): Server =>
    createServer((socket) => {
      sockets.add(socket.on("close", () => sockets.delete(socket)));
      // A check of whether the session is live connects too, but sends nothing.
      socket.once("data", () => {
        countPeer(1);
        socket.on("close", () => countPeer(-1));
      });
      serve(socket);
    });
  const servers = {
    operator: serverFor((socket) => serveOperator(socket, secret, (by) => session.operator(by))),
    tool: serverFor((socket) => serveTools(socket, toolSecret, callTool)),
  };
  await claim.listen(servers);

  const stopKeeping = keepRuntimeFiles(
    locations,
    async () => {
      // The record holds the session's secrets, and a folder that is made anew has lost its mask.
      await session.tightenSandbox();
      await claim.listen(servers);
    },
    (error) => session.timeline.warn(`New clients and screens may not find this session: ${messageOf(error)}`),
  );
  void session.closed.then(() => {
    stopKeeping();
    claim.release();
    for (const socket of sockets) socket.end();
  });
  return { count: () => peers, onChange: (listener) => void changes.on("change", listener) };
}
