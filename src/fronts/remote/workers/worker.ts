// Offers a session to a hub. The session keeps its authority: the hub gets its tools, and a screen that only watches.
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import * as z from "zod";
import { type Failure, messageOf, PaddockError } from "../../../base/errors.ts";
import { parseJson } from "../../../base/json.ts";
import { withHeartbeat } from "../../../base/requests.ts";
import type { CallTool, Client, Instruction, OperatorLink, OperatorUpdate } from "../../../protocol/messages.ts";
import { isQuery } from "../../../protocol/queries.ts";
import type { ToolResult } from "../../../protocol/results.ts";
import { clip } from "../../../base/text.ts";
import type { Session } from "../../../session/session.ts";
import { MAX_FRAME_BYTES, readFrames, sendFrame } from "../frames.ts";
import { CONNECT_PATH, FOR_GOOD, type Offer, RUN_HEADER, type ToHub, type ToWorker, toWorkerSchema } from "./wire.ts";

// Longer than a hub goes on sending a call.
const REMEMBER_MS = 5 * 60_000;
const MAX_RETRY_MS = 5000;
const WATCHING: Instruction["type"][] = [
  "list_permissions",
  "status",
  "list_jobs",
  "list_steps",
  "diff",
  "diff_part",
  "watch_only",
];
const NOT_THE_HUBS: Failure = {
  code: "denied_by_policy",
  message: "This session is decided on its own machine.",
  hint: "`paddock join --allow-hub-approvals` there changes that.",
};
const STARTING_TOOLS = ["execute", "start_command", "without_sandbox", "request_access"];
const RUN = randomUUID();

const jobSchema = z.object({ job_id: z.string() });

interface Call {
  tool: string;
  client: Client | undefined;
  controller: AbortController;
  result?: ToolResult;
}

export const retryPause = (failures: number): number =>
  Math.min(MAX_RETRY_MS, 200 * 2 ** failures) * (0.5 + Math.random() / 2);

export const revokedBy = (hub: URL): PaddockError =>
  new PaddockError("session_closed", `${hub.origin} has revoked this session.`, "A new invitation joins it again.");

export class Worker {
  readonly #session: Session;
  readonly #callTool: CallTool;
  readonly #hubMayDecide: boolean;
  readonly #calls = new Map<string, Call>();
  readonly #screens = new Map<string, OperatorLink>();
  #socket: WebSocket | undefined;
  #willReturn: boolean;

  /** With `willReturn`, another process takes up the session after this one, unless the person ends it. */
  constructor(session: Session, callTool: CallTool, hubMayDecide: boolean, willReturn: boolean = false) {
    this.#willReturn = willReturn;
    this.#session = session;
    this.#callTool = callTool;
    this.#hubMayDecide = hubMayDecide;
    session.closing.addEventListener("abort", () => this.#socket?.close(this.#willReturn ? 1001 : FOR_GOOD));
  }

  #send(frame: ToHub): void {
    sendFrame(this.#socket, frame);
  }

  async #call({ id, tool, input, client }: Extract<ToWorker, { type: "call" }>): Promise<void> {
    const known = this.#calls.get(id);
    if (known) return known.result && this.#send({ type: "result", id, result: known.result });
    const call: Call = { tool, client, controller: new AbortController() };
    this.#calls.set(id, call);
    const progress = (message: string): void => this.#send({ type: "progress", id, message });
    const context = { client, signal: call.controller.signal, progress };
    call.result = await withHeartbeat(this.#callTool(tool, input, context), progress);
    this.#send({ type: "result", id, result: call.result });
  }

  /** A cancel can come after the call has returned. Its client never saw that result, so nobody knows of its job. */
  #cancel({ tool, client, controller, result }: Call): void {
    if (controller.signal.aborted) return;
    controller.abort();
    const [block] = result?.content ?? [];
    if (!STARTING_TOOLS.includes(tool) || block?.type !== "text") return;
    const job = jobSchema.safeParse(parseJson(block.text)).data;
    if (job) void this.#callTool("stop_job", job, { client, signal: controller.signal, progress() {} });
  }

  #instruct(id: string, instruction: Instruction): void {
    const wanted = instruction.type === "call" ? instruction.call : instruction;
    if (this.#hubMayDecide && wanted.type === "end") this.#willReturn = false;
    if (this.#hubMayDecide || isQuery(wanted) || WATCHING.includes(wanted.type))
      return this.#screens.get(id)?.send(instruction);
    const update: OperatorUpdate =
      instruction.type === "call"
        ? { type: "outcome", id: instruction.id, error: NOT_THE_HUBS }
        : { type: "reply", ok: false, lines: [`${NOT_THE_HUBS.message} ${NOT_THE_HUBS.hint}`] };
    this.#send({ type: "update", id, update });
  }

  #openScreen(id: string, isBrief: boolean): void {
    const watch_only = !this.#hubMayDecide;
    const connect = this.#session.operator("hub", isBrief);
    const link = connect((update) =>
      this.#send({ type: "update", id, update: update.type === "caught_up" ? { ...update, watch_only } : update }),
    );
    this.#screens.set(id, link);
    if (watch_only) link.send({ type: "watch_only" });
  }

  #receive(frame: ToWorker): void {
    const { id } = frame;
    if (frame.type === "call") return void this.#call(frame);
    if (frame.type === "instruction") return this.#instruct(id, frame.instruction);
    const call = this.#calls.get(id);
    if (frame.type === "cancel") return call && this.#cancel(call);
    // The hub has its answer, and so will never send that id again.
    if (frame.type === "received") return void this.#calls.delete(id);
    this.#screens.get(id)?.close();
    this.#screens.delete(id);
    if (frame.type === "open_screen") this.#openScreen(id, frame.brief ?? false);
  }

  /** Resolves when the connection has ended, with how. */
  #connect(hub: URL, token: string): Promise<"revoked" | "lost" | "unreachable"> {
    const options = {
      headers: { Authorization: `Bearer ${token}`, [RUN_HEADER]: RUN },
      maxPayload: MAX_FRAME_BYTES,
      handshakeTimeout: 10_000,
    };
    const socket = (this.#socket = new WebSocket(new URL(CONNECT_PATH, hub.origin.replace(/^http/, "ws")), options));
    let outcome: "revoked" | "lost" | "unreachable" = "unreachable";
    socket.on("error", () => {});
    socket.on("unexpected-response", (_, { statusCode }) => {
      if (statusCode === 401) outcome = "revoked";
      socket.terminate();
    });
    socket.on("open", () => {
      outcome = "lost";
      this.#session.timeline.emit({
        type: "notice",
        level: "info",
        text: `connected to ${hub.origin}, whose agents can use session_id ${this.#session.id}`,
      });
      readFrames(socket, toWorkerSchema, (frame) => this.#receive(frame));
    });
    return new Promise((resolve) => socket.on("close", (code) => resolve(code === FOR_GOOD ? "revoked" : outcome)));
  }

  #afterLoss(): void {
    for (const link of this.#screens.values()) link.close();
    this.#screens.clear();
    const unclaimed = [...this.#calls.keys()];
    setTimeout(() => unclaimed.forEach((id) => this.#calls.delete(id)), REMEMBER_MS).unref();
  }

  async #join(url: URL): Promise<string> {
    const { id, cwd, settings } = this.#session;
    const offer: Offer = { id, cwd, machine: hostname(), browser: settings.browser.enabled };
    const response = await fetch(url, {
      method: "POST",
      body: JSON.stringify(offer),
      redirect: "error",
      signal: AbortSignal.timeout(15_000),
    }).catch((error: unknown) => {
      throw new PaddockError(
        "io_error",
        `${url.origin} cannot be reached: ${messageOf(error instanceof Error ? (error.cause ?? error) : error)}.`,
        "Check the URL, and that `paddock serve` runs there.",
      );
    });
    if (response.status !== 201)
      throw new PaddockError(
        "denied_by_policy",
        `${url.origin} refused the join (${response.status}).`,
        clip((await response.text()).trim(), 200),
      );
    return z.object({ token: z.string().regex(/^[\w.:-]+$/) }).parse(await response.json()).token;
  }

  /** Joins by an invitation, and stays connected. */
  async run(url: URL): Promise<void> {
    await this.stayConnected(url, await this.#join(url));
  }

  /** Resolves when the session ends. Rejects when the hub will not have it. */
  async stayConnected(url: URL, token: string): Promise<void> {
    const { closing, timeline } = this.#session;
    for (let failures = 0; !closing.aborted; failures++) {
      const outcome = await this.#connect(url, token);
      if (closing.aborted) return;
      if (outcome === "revoked") throw revokedBy(url);
      if (outcome === "lost") {
        failures = 0;
        this.#afterLoss();
        timeline.warn(`The connection to ${url.origin} is lost. Jobs go on, and it is tried again.`);
      }
      await sleep(retryPause(failures));
    }
  }
}
