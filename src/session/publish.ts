import { createServer, type Server, type Socket } from "node:net";
import type { CallTool } from "../protocol/messages.ts";
import type { Session } from "./session.ts";
import { serveOperator } from "../boundary/authority/sockets/operator-socket.ts";
import type { Claim, Registry } from "../boundary/authority/sockets/registry.ts";
import { serveTools } from "../boundary/authority/sockets/tool-socket.ts";

/** Opens a session's two sockets, until it ends. */
export async function publish(
  session: Session,
  registry: Registry,
  { record, release }: Claim,
  callTool: CallTool,
): Promise<void> {
  const sockets = new Set<Socket>();
  const serverFor = (serve: (socket: Socket) => void): Server =>
    createServer((socket) => {
      sockets.add(socket.on("close", () => sockets.delete(socket)));
      serve(socket);
    });
  const tool = serverFor((socket) => serveTools(socket, record.toolSecret, callTool));
  const operator = serverFor((socket) => serveOperator(socket, record.secret, (by) => session.operator(by)));
  void session.closed.then(() => {
    tool.close();
    operator.close();
    release();
    for (const socket of sockets) socket.end();
  });
  await registry.listen(record, "operator", operator);
  await registry.listen(record, "tool", tool);
}
