import { randomUUID } from "node:crypto";
import type { WebSocket } from "ws";
import { PaddockError, sessionClosed } from "../../../base/errors.ts";
import { SILENT_SESSION_MS } from "../../../base/limits.ts";
import { CALLER_GONE, type CallTool, type ConnectOperator, type OperatorUpdate } from "../../../protocol/messages.ts";
import { errorResult, type ToolResult } from "../../../protocol/results.ts";
import { deferred, settles } from "../../../base/async.ts";
import { DeadlineError, Requests } from "../../../base/requests.ts";
import { readFrames, sendFrame } from "../frames.ts";
import { FOR_GOOD, toHubSchema, type ToWorker } from "./wire.ts";

const RECONNECT_WAIT_MS = 8000;
const MAX_UNCONFIRMED_CANCELS = 1000;

const notConnected = (): PaddockError =>
  new PaddockError(
    "io_error",
    "That session's machine is not connected. Nothing was run.",
    "It reconnects by itself. Try again shortly.",
  );

const callLost = (cause: string): PaddockError =>
  new PaddockError("io_error", `${cause} The call may have run.`, "session_info lists its jobs once it is back.");

/** A worker, as its hub sees it. A call keeps its id when it is sent again, and the worker runs each id once. */
export class RemoteSession {
  #calls = new Requests<ToolResult, string>(randomUUID);
  /** Calls that were cancelled, for as long as the worker may not have heard. */
  readonly #cancelled = new Set<string>();
  readonly #screens = new Map<string, (update: OperatorUpdate) => void>();
  #socket: WebSocket | undefined;
  #run: string | undefined;
  #connected = deferred();

  get online(): boolean {
    return this.#socket !== undefined;
  }

  /** Resolves when it is online. */
  get connected(): Promise<void> {
    return this.#connected.promise;
  }

  #send(frame: ToWorker): void {
    sendFrame(this.#socket, frame);
  }

  /** `run` names the worker's process. A new one does not know which calls have run, so none is sent to it again. */
  attach(socket: WebSocket, run: string | undefined, onLeft: () => void): void {
    if (this.#run !== undefined && run !== this.#run) {
      this.#calls.close(callLost("That session has restarted."));
      this.#calls = new Requests<ToolResult, string>(randomUUID);
    }
    this.#run = run;
    this.#socket?.terminate();
    this.#socket = socket;
    this.#connected.resolve();
    readFrames(socket, toHubSchema, (frame) => {
      if (frame.type === "update") return this.#screens.get(frame.id)?.(frame.update);
      if (frame.type === "progress") return this.#calls.progress(frame.id, frame.message);
      // The result of a cancelled call reaches nobody, so the worker must hear of the cancel before it forgets the call.
      if (this.#cancelled.delete(frame.id)) this.#send({ type: "cancel", id: frame.id });
      this.#calls.resolve(frame.id, frame.result);
      this.#send({ type: "received", id: frame.id });
    });
    socket.on("close", (code) => {
      if (this.#socket !== socket) return;
      this.#socket = undefined;
      this.#connected = deferred();
      if (code === FOR_GOOD) onLeft();
    });
    for (const id of this.#cancelled) this.#send({ type: "cancel", id });
    this.#calls.resend();
  }

  #cancel(id: string): void {
    const [oldest = ""] = this.#cancelled;
    if (this.#cancelled.size >= MAX_UNCONFIRMED_CANCELS) this.#cancelled.delete(oldest);
    this.#cancelled.add(id);
    this.#send({ type: "cancel", id });
    this.#calls.resolve(id, { content: [] });
  }

  readonly callTool: CallTool = async (tool, input, { client, signal, progress }) => {
    const began = performance.now();
    if (!this.online && !(await settles(RECONNECT_WAIT_MS, this.connected))) return errorResult(notConnected());
    if (signal.aborted) return { content: [] };
    const cancel = (id: string): void => {
      if (signal.reason !== CALLER_GONE) this.#cancel(id);
    };
    try {
      return await this.#calls.send((id) => this.#send({ type: "call", id, tool, input, client }), {
        deadlineMs: SILENT_SESSION_MS - (performance.now() - began),
        hasHeartbeat: true,
        onProgress: progress,
        cancel: { signal, transmit: cancel },
      });
    } catch (error) {
      const isLost = error instanceof DeadlineError;
      return errorResult(isLost ? callLost("The connection to that session's machine was lost.") : error);
    }
  };

  /** `onLost` is called when the connection that carried the screen has gone. */
  operator(onLost: () => void, brief: boolean): ConnectOperator {
    return (receive) => {
      const [id, socket] = [randomUUID(), this.#socket];
      this.#screens.set(id, receive);
      socket?.on("close", onLost);
      this.#send({ type: "open_screen", id, brief });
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
