// Both ends of the operator socket. It wants the session's secret, because not every backend can block a socket.
import type { Duplex } from "node:stream";
import { readMessages, writeMessage } from "../../../base/channel.ts";
import { KIB, MIB } from "../../../base/limits.ts";
import { isSecret } from "../../../base/secrets.ts";
import {
  operatorRequestSchema,
  operatorUpdateSchema,
  type ConnectOperator,
  type OperatorLink,
  type OperatorRequest,
} from "../../../protocol/messages.ts";

// A screen that has stopped reading, as a suspended one does, loses output first and then its connection.
const SKIP_OUTPUT_BYTES = MIB;
const DISCONNECT_BYTES = 64 * MIB;

export function serveOperator(socket: Duplex, secret: string, operatorFor: (by: string) => ConnectOperator): void {
  let link: OperatorLink | undefined;
  function receive(request: OperatorRequest): void {
    if (link && request.type === "instruction") return link.send(request.instruction);
    if (link || request.type !== "hello" || !isSecret(request.secret, secret)) return void socket.destroy();
    link = operatorFor(request.by)((update) => {
      const isOutput = update.type === "event" && update.event.type === "command_output";
      if (socket.writableLength > DISCONNECT_BYTES) socket.destroy();
      else if (!isOutput || socket.writableLength < SKIP_OUTPUT_BYTES) writeMessage(socket, update);
    });
  }
  readMessages(socket, operatorRequestSchema, receive, 64 * KIB);
  socket.on("close", () => link?.close());
}

export function operateOver(socket: Duplex, secret: string, by: "attach" | "console"): ConnectOperator {
  const send = (message: OperatorRequest): void => writeMessage(socket, message);
  return (receive) => {
    readMessages(socket, operatorUpdateSchema, receive);
    send({ type: "hello", secret, by });
    return { send: (instruction) => send({ type: "instruction", instruction }), close: () => void socket.end() };
  };
}
