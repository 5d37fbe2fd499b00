// Both ends of the tool socket, over which a front calls a session's tools.
import type { Duplex } from "node:stream";
import { readMessages, writeMessage } from "../../../base/channel.ts";
import { sessionClosed } from "../../../base/errors.ts";
import { isSecret } from "../../../base/secrets.ts";
import {
  CALLER_GONE,
  toolReplySchema,
  toolRequestSchema,
  type CallContext,
  type CallTool,
  type ToolReply,
  type ToolRequest,
} from "../../../protocol/messages.ts";
import { errorResult, type ToolResult } from "../../../protocol/results.ts";

export function serveTools(socket: Duplex, secret: string, callTool: CallTool): void {
  let greeted = false;
  const calls = new Map<number, AbortController>();
  const reply = (message: ToolReply): void => writeMessage(socket, message);
  readMessages(socket, toolRequestSchema, (request) => {
    greeted ||= request.type === "hello" && isSecret(request.secret, secret);
    if (!greeted) return void socket.destroy();
    if (request.type === "hello") return;
    const { id } = request;
    if (request.type === "cancel") return calls.get(id)?.abort();
    const controller = new AbortController();
    calls.set(id, controller);
    const context: CallContext = {
      signal: controller.signal,
      progress: (message) => reply({ type: "progress", id, message }),
    };
    void callTool(request.tool, request.input, context).then((result) => {
      calls.delete(id);
      reply({ type: "result", id, result });
    });
  });
  socket.on("close", () => calls.forEach((controller) => controller.abort(CALLER_GONE)));
}

export function callToolsOver(socket: Duplex, secret: string): CallTool {
  const calls = new Map<number, { resolve: (result: ToolResult) => void; progress: CallContext["progress"] }>();
  const send = (message: ToolRequest): void => writeMessage(socket, message);
  let nextId = 1;
  send({ type: "hello", secret });
  readMessages(socket, toolReplySchema, (reply) => {
    if (reply.type === "progress") calls.get(reply.id)?.progress(reply.message);
    else calls.get(reply.id)?.resolve(reply.result);
  });
  socket.on("close", () => calls.forEach((call) => call.resolve(errorResult(sessionClosed()))));

  return async (tool, input, { signal, progress }) => {
    if (socket.destroyed) return errorResult(sessionClosed());
    const id = nextId++;
    const cancel = (): void => (signal.reason === CALLER_GONE ? undefined : send({ type: "cancel", id }));
    send({ type: "call", id, tool, input });
    if (signal.aborted) cancel();
    signal.addEventListener("abort", cancel);
    try {
      return await new Promise<ToolResult>((resolve) => calls.set(id, { resolve, progress }));
    } finally {
      calls.delete(id);
      signal.removeEventListener("abort", cancel);
    }
  };
}
