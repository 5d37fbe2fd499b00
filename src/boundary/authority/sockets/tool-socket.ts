// Both ends of the tool socket, over which a front calls a session's tools.
import type { Duplex } from "node:stream";
import { readMessages, writeMessage } from "../../../base/channel.ts";
import { PaddockError, sessionClosed } from "../../../base/errors.ts";
import { SILENT_SESSION_MS } from "../../../base/limits.ts";
import { counter, DeadlineError, Requests, withHeartbeat } from "../../../base/requests.ts";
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

export function serveTools(socket: Duplex, secret: string, callTool: CallTool, maxBytes?: number): void {
  let greeted = false;
  const calls = new Map<number, AbortController>();
  const reply = (message: ToolReply): void => writeMessage(socket, message);
  const receive = (request: ToolRequest): void => {
    greeted ||= request.type === "hello" && isSecret(request.secret, secret);
    if (!greeted) return void socket.destroy();
    if (request.type === "hello") return;
    const { id } = request;
    if (request.type === "cancel") return calls.get(id)?.abort();
    const controller = new AbortController();
    calls.set(id, controller);
    const context: CallContext = {
      client: request.client,
      signal: controller.signal,
      progress: (message) => reply({ type: "progress", id, message }),
    };
    void withHeartbeat(callTool(request.tool, request.input, context), context.progress).then((result) => {
      calls.delete(id);
      reply({ type: "result", id, result });
    });
  };
  readMessages(socket, toolRequestSchema, receive, maxBytes);
  socket.on("close", () => calls.forEach((controller) => controller.abort(CALLER_GONE)));
}

export function callToolsOver(socket: Duplex, secret: string): CallTool {
  const calls = new Requests<ToolResult>(counter());
  const send = (message: ToolRequest): void => writeMessage(socket, message);
  send({ type: "hello", secret });
  readMessages(socket, toolReplySchema, (reply) => {
    if (reply.type === "progress") calls.progress(reply.id, reply.message);
    else calls.resolve(reply.id, reply.result);
  });
  socket.on("close", () => calls.close(sessionClosed()));

  return async (tool, input, { client, signal, progress }) => {
    let id = 0;
    function transmit(given: number): void {
      id = given;
      send({ type: "call", id, tool, input, client });
    }
    function sendCancel(): void {
      if (signal.reason !== CALLER_GONE) send({ type: "cancel", id });
    }
    const cancel = { signal, transmit: sendCancel };
    try {
      return await calls.send(transmit, {
        deadlineMs: SILENT_SESSION_MS,
        hasHeartbeat: true,
        onProgress: progress,
        cancel,
      });
    } catch (error) {
      if (!(error instanceof DeadlineError)) return errorResult(error);
      send({ type: "cancel", id });
      const hint =
        "The person may have suspended it. The call is cancelled, but may take effect when the session goes on.";
      return errorResult(new PaddockError("io_error", "The session does not answer.", hint));
    }
  };
}
