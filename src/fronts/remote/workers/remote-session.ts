import { randomUUID } from "node:crypto";
import type { WebSocket } from "ws";
import { PaddockError, sessionClosed } from "../../../base/errors.ts";
import {
  CALLER_GONE,
  type CallContext,
  type CallTool,
  type ConnectOperator,
  type OperatorUpdate,
} from "../../../protocol/messages.ts";
import { errorResult, type ToolResult } from "../../../protocol/results.ts";
import { deferred, settles, within } from "../../../base/async.ts";
import { FOR_GOOD, readFrames, sendFrame, toHubSchema, type ToWorker } from "./wire.ts";

const RECONNECT_WAIT_MS = 8000;
const ANSWER_WAIT_MS = 50_000;

interface Call extends Pick<CallContext, "progress"> {
  frame: ToWorker;
  resolve: (result: ToolResult) => void;
}

/** A worker, as its hub sees it. A call keeps its id when it is sent again, and the worker runs each id once. */
export class RemoteSession {
  readonly #calls = new Map<string, Call>();
  readonly #screens = new Map<string, (update: OperatorUpdate) => void>();
  #socket: WebSocket | undefined;
  #connected = deferred();

  get online(): boolean {
    return this.#socket !== undefined;
  }

  #send(frame: ToWorker): void {
    sendFrame(this.#socket, frame);
  }

  attach(socket: WebSocket, onLeft: () => void): void {
    this.#socket?.terminate();
    this.#socket = socket;
    this.#connected.resolve();
    readFrames(socket, toHubSchema, (frame) => {
      if (frame.type === "update") return this.#screens.get(frame.id)?.(frame.update);
      if (frame.type === "progress") return this.#calls.get(frame.id)?.progress(frame.message);
      this.#calls.get(frame.id)?.resolve(frame.result);
      this.#send({ type: "received", id: frame.id });
    });
    socket.on("close", (code) => {
      if (this.#socket !== socket) return;
      this.#socket = undefined;
      this.#connected = deferred();
      if (code === FOR_GOOD) onLeft();
    });
    for (const { frame } of this.#calls.values()) this.#send(frame);
  }

  readonly callTool: CallTool = async (tool, input, { signal, progress }) => {
    if (!this.online && !(await settles(RECONNECT_WAIT_MS, this.#connected.promise)))
      return errorResult(
        new PaddockError(
          "io_error",
          "That session's machine is not connected. Nothing was run.",
          "It reconnects by itself, and its jobs go on.",
        ),
      );
    const id = randomUUID();
    const { promise, resolve } = deferred<ToolResult>();
    const frame: ToWorker = { type: "call", id, tool, input };
    this.#calls.set(id, { frame, resolve, progress });
    signal.addEventListener("abort", () => signal.reason !== CALLER_GONE && this.#send({ type: "cancel", id }));
    this.#send(frame);
    const result = await within(ANSWER_WAIT_MS, promise);
    this.#calls.delete(id);
    return (
      result ??
      errorResult(
        new PaddockError(
          "io_error",
          "The connection to that session's machine was lost. The call may have run.",
          "session_info lists its jobs once it is back.",
        ),
      )
    );
  };

  /** `onLost` is called when the connection that carried the screen has gone. */
  operator(onLost: () => void): ConnectOperator {
    return (receive) => {
      const [id, socket] = [randomUUID(), this.#socket];
      this.#screens.set(id, receive);
      socket?.on("close", onLost);
      this.#send({ type: "open_screen", id });
      return {
        send: (instruction) => this.#send({ type: "instruction", id, instruction }),
        close: () => {
          socket?.off("close", onLost);
          this.#screens.delete(id);
          this.#send({ type: "close_screen", id });
        },
      };
    };
  }

  close(forGood: boolean): void {
    for (const { resolve } of this.#calls.values()) resolve(errorResult(sessionClosed()));
    this.#socket?.close(forGood ? FOR_GOOD : 1001);
  }
}
