// One open page: it gets what changed on the board and the events of the session on show, and sends calls.
import type { WebSocket } from "ws";
import * as z from "zod";
import { failureOf } from "../../../base/errors.ts";
import { KIB, MIB } from "../../../base/limits.ts";
import type { TimelineEvent } from "../../../protocol/events.ts";
import { callSchema, type OperatorLink } from "../../../protocol/messages.ts";
import type { OfferedSessions } from "../sessions.ts";
import { readFrames, sendFrame } from "../frames.ts";
import type { Board } from "./board.ts";
import type { FromPage, ServerSummary, ToPage } from "./wire.ts";

const BATCH_MS = 100;
// A session cuts off a screen that sends more than 64 KiB at once.
const MAX_CALL_BYTES = 32 * KIB;

const session = z.string().max(64);
const fromPageSchema: z.ZodType<FromPage> = z.discriminatedUnion("type", [
  z.object({ type: z.literal("follow"), key: z.number(), session: session.optional() }),
  z.object({
    type: z.literal("call"),
    id: z.number(),
    session,
    call: callSchema.refine((call) => Buffer.byteLength(JSON.stringify(call)) <= MAX_CALL_BYTES),
  }),
]);

export interface PageSources {
  board: Board;
  sessions: OfferedSessions;
  server: () => ServerSummary;
}

export class PageSocket {
  readonly #socket: WebSocket;
  readonly #sources: PageSources;
  /** The JSON that the page has of each session, and of the server. */
  #sentSessions = new Map<string, string>();
  #sentServer: string | undefined;
  #followed: { link?: OperatorLink } = {};

  constructor(socket: WebSocket, sources: PageSources) {
    this.#socket = socket;
    this.#sources = sources;
    const stopWatching = sources.board.watch((isRefreshed) => this.#sendState(isRefreshed));
    socket.on("close", () => {
      stopWatching();
      this.#unfollow();
    });
    readFrames(socket, fromPageSchema, (frame) => {
      if (frame.type === "follow") this.#follow(frame).catch(() => socket.close());
      else void this.#call(frame);
    });
  }

  #send(frame: ToPage): void {
    sendFrame(this.#socket, frame);
  }

  /** Each refresh sends a frame as the heartbeat, so a page whose state can no longer be read does not look live. */
  #sendState(isRefreshed: boolean): void {
    if (this.#sentServer === undefined && !isRefreshed) return;
    const all = this.#sources.board.summaries();
    const texts = new Map(all.map((summary) => [summary.id, JSON.stringify(summary)]));
    const sessions = all.filter(({ id }) => texts.get(id) !== this.#sentSessions.get(id));
    const gone = [...this.#sentSessions.keys()].filter((id) => !texts.has(id));
    const latest = isRefreshed ? this.#sources.server() : undefined;
    const server = JSON.stringify(latest) === this.#sentServer ? undefined : latest;

    const hasNews = sessions.length > 0 || gone.length > 0 || server !== undefined;
    if (!hasNews && !isRefreshed) return;
    this.#send({ type: "state", sessions, gone, server });
    this.#sentSessions = texts;
    if (server) this.#sentServer = JSON.stringify(server);
  }

  #unfollow(): void {
    this.#followed.link?.close();
    this.#followed = {};
  }

  async #follow({ key, session: id }: Extract<FromPage, { type: "follow" }>): Promise<void> {
    this.#unfollow();
    if (id === undefined) return;
    const followed = this.#followed;
    const batch: TimelineEvent[] = [];
    const flush = (): void => this.#send({ type: "events", key, events: batch.splice(0) });
    // The board's link is lost with this one, and the page follows again when there is a new one.
    const connect = await this.#sources.sessions.operator(id, () => {});
    followed.link = connect?.((update) => {
      if (update.type !== "event") return;
      // A slow page loses live output, which it can still ask for.
      if (update.event.type === "command_output" && this.#socket.bufferedAmount > MIB) return;
      if (batch.push(update.event) === 1) setTimeout(flush, BATCH_MS);
    });
    if (followed !== this.#followed) followed.link?.close();
  }

  async #call({ id, session: sessionId, call }: Extract<FromPage, { type: "call" }>): Promise<void> {
    try {
      this.#send({ type: "outcome", id, value: await this.#sources.board.call(sessionId, call) });
    } catch (error) {
      this.#send({ type: "outcome", id, error: failureOf(error) });
    }
  }
}
