import { randomUUID } from "node:crypto";
import type { WebSocket } from "ws";
import { PaddockError, sessionClosed } from "../../../base/errors.ts";
import { CALLER_GONE, type CallTool, type ConnectOperator, type OperatorUpdate } from "../../../protocol/messages.ts";
import { errorResult, type ToolResult } from "../../../protocol/results.ts";
import { deferred, settles } from "../../../base/async.ts";
import { DeadlineError, Requests } from "../../../base/requests.ts";
import { FOR_GOOD, readFrames, sendFrame, toHubSchema, type ToWorker } from "./wire.ts";

const RECONNECT_WAIT_MS = 8000;
const ANSWER_WAIT_MS = 50_000;

/** A worker, as its hub sees it. A call keeps its id when it is sent again, and the worker runs each id once. */
export class RemoteSession {
  readonly #calls = new Requests<ToolResult, string>(randomUUID);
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
      if (frame.type === "progress") return this.#calls.progress(frame.id, frame.message);
      this.#calls.resolve(frame.id, frame.result);
      this.#send({ type: "received", id: frame.id });
    });
    socket.on("close", (code) => {
      if (this.#socket !== socket) return;
      this.#socket = undefined;
      this.#connected = deferred();
      if (code === FOR_GOOD) onLeft();
    });
    this.#calls.resend();
  }

  readonly callTool: CallTool = async (tool, input, { client, signal, progress }) => {
    if (!this.online && !(await settles(RECONNECT_WAIT_MS, this.#connected.promise)))
      return errorResult(
        new PaddockError(
          "io_error",
          "That session's machine is not connected. Nothing was run.",
          "It reconnects by itself, and its jobs go on.",
        ),
      );
    const sendCancel = (id: string): void => {
      if (signal.reason !== CALLER_GONE) this.#send({ type: "cancel", id });
    };
    const options = { deadlineMs: ANSWER_WAIT_MS, onProgress: progress, cancel: { signal, transmit: sendCancel } };
    try {
      return await this.#calls.send((id) => this.#send({ type: "call", id, tool, input, client }), options);
    } catch (error) {
      if (!(error instanceof DeadlineError)) return errorResult(error);
      return errorResult(
        new PaddockError(
          "io_error",
          "The connection to that session's machine was lost. The call may have run.",
          "session_info lists its jobs once it is back.",
        ),
      );
    }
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
    this.#calls.close(sessionClosed());
    this.#socket?.close(forGood ? FOR_GOOD : 1001);
  }
}
