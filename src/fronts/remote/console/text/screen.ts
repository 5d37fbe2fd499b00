// A session's screen as frames of text. It has the terminal's controller, so answers are bound and guarded alike.
import type { WebSocket } from "ws";
import * as z from "zod";
import type { TimelineEvent } from "../../../../protocol/events.ts";
import type { ConnectOperator } from "../../../../protocol/messages.ts";
import { visible } from "../../../../base/text.ts";
import { Controller, type Request, type View } from "../../../screen/controller.ts";
import { parseInput } from "../../../screen/input.ts";
import { diffLine } from "../../../screen/render/change.ts";
import { shortLabel } from "../../../screen/render/command.ts";
import { indented } from "../../../screen/render/pieces.ts";
import { renderQuestion } from "../../../screen/render/question.ts";
import type { Line } from "../../../screen/style.ts";
import { Transcript } from "../../../screen/transcript.ts";
import type { OfferedSessions } from "../../sessions.ts";
import { readFrames, sendFrame } from "../../frames.ts";
import type { Control, Frame } from "./wire.ts";

const FRAME_MS = 50;
const MAX_LINES = 4000;
const REVOKE: Record<string, string> = {
  host: "revoke-host",
  port: "revoke-port",
  host_port: "revoke-port",
  credential: "revoke-credential",
};

/** What a person would type on the terminal's screen. An answer names its request. */
const typedSchema = z.object({ line: z.string().max(8192), approval_id: z.string().optional() });

class TextScreen implements View {
  readonly #socket: WebSocket;
  readonly #transcript: Transcript;
  readonly #controller: Controller;
  readonly #grants = new Map<string, Control>();
  #lines: Line[] = [];
  #mode = "ask";
  #inPanel: Request | undefined;
  #scheduled = false;

  constructor(socket: WebSocket, connect: ConnectOperator, home: string) {
    this.#socket = socket;
    this.#transcript = new Transcript(home, false);
    this.#controller = new Controller(connect, this);
    socket.on("close", () => this.#controller.close());
    void this.#controller.done.then(() => setTimeout(() => socket.close(), 2 * FRAME_MS));
    readFrames(socket, typedSchema, ({ line, approval_id }) => {
      if (parseInput(line).type === "answer" && approval_id !== this.#controller.onShow?.approval_id)
        this.reply(["That request is no longer on show."], false);
      else this.#controller.handleLine(line, performance.now());
    });
  }

  #add(lines: Line[]): void {
    this.#lines = [...this.#lines, ...lines].slice(-MAX_LINES);
    if (!this.#scheduled) setTimeout(() => this.#flush(), FRAME_MS);
    this.#scheduled = true;
  }

  #flush(): void {
    this.#scheduled = false;
    const { onShow, openRequests } = this.#controller;
    const frame: Frame = {
      lines: this.#lines.splice(0),
      mode: this.#mode,
      jobs: [...this.#transcript.running.values()].map(({ id, label, output }) => ({
        title: `${id} ${shortLabel(label)}`,
        command: `/stop ${id}`,
        output: output.peek(4),
      })),
      grants: [...this.#grants.values()],
      request: onShow && {
        id: onShow.approval_id,
        kind: onShow.kind,
        lines: renderQuestion(onShow),
        waiting: openRequests - 1,
      },
    };
    sendFrame(this.#socket, frame);
  }

  event(event: TimelineEvent): void {
    if (event.type === "approval_resolved" && event.approval_id === this.#inPanel?.approval_id)
      this.request(this.#inPanel, false);
    if (event.type === "mode_changed") this.#mode = event.mode;
    if (event.type === "grant_changed") {
      const title = visible(`${event.kind} ${event.target}`);
      if (event.action === "revoked") this.#grants.delete(title);
      else
        this.#grants.set(title, { title, command: `/permission ${REVOKE[event.kind] ?? "revoke"} "${event.target}"` });
    }
    this.#add(this.#transcript.add(event));
  }

  /** An open request has its own panel, and joins the timeline with its answer. */
  request(request: Request, open: boolean): void {
    if (open) this.#inPanel = request;
    else this.#transcript.changeSubject(request.approval_id);
    this.#add(open ? [] : renderQuestion(request));
  }

  reply(lines: string[], ok: boolean, diff?: boolean): void {
    this.#transcript.changeSubject();
    this.#add(lines.map((text) => (diff ? diffLine(text) : indented([ok ? "plain" : "red", visible(text)]))));
  }
}

export function openTextScreen(socket: WebSocket, sessions: OfferedSessions, id: string, home: string): void {
  function open(connect: ConnectOperator | undefined): void {
    if (!connect) socket.close();
    else if (socket.readyState === socket.OPEN) new TextScreen(socket, connect, home);
    else connect(() => {}).close();
  }
  const close = (): void => socket.close();
  sessions.operator(id, close).then(open, close);
}
