// What every screen shares: which request is on show, and what a typed line means.
//
// An answer is bound to the request on show, and counts only if its first key came well after that request appeared.
// So type-ahead, or a `y` meant for a request that was just withdrawn, can approve nothing.
import type { EventOf, TimelineEvent } from "../../protocol/events.ts";
import { ANSWER_GUARD_MS } from "../../base/limits.ts";
import type { ConnectOperator, OperatorLink, OperatorUpdate } from "../../protocol/messages.ts";
import { deferred } from "../../base/async.ts";
import { helpLines, parseInput } from "./input.ts";

export type Request = EventOf<"approval_requested">;

export interface View {
  event(event: TimelineEvent): void;
  /** A request has come on show. One from the past is shown with its answer, and is not `open`. */
  request(request: Request, open: boolean): void;
  reply(lines: string[], ok: boolean, diff?: boolean): void;
  /** Asked before a yes is sent. A view that has not shown all of the request says why, and the yes is dropped. */
  objectToYes?(begun: number): string | undefined;
}

export class Controller {
  readonly #view: View;
  readonly #link: OperatorLink;
  readonly #waiting = new Map<string, Request>();
  readonly #quit = deferred();
  #onShow: { request: Request; since: number; answered: boolean } | undefined;
  #caughtUp = false;
  #isPaused = false;

  constructor(connect: ConnectOperator, view: View) {
    this.#view = view;
    this.#link = connect((update) => this.#receive(update));
  }

  /** Resolves when the person quits, or the session has ended. */
  get done(): Promise<void> {
    return this.#quit.promise;
  }

  get onShow(): Request | undefined {
    return this.#onShow?.request;
  }

  get openRequests(): number {
    return this.#waiting.size;
  }

  #receive(update: OperatorUpdate): void {
    if (update.type === "reply") return this.#view.reply(update.lines, update.ok, update.diff);
    if (update.type === "caught_up") this.#caughtUp = true;
    if (update.type === "event") this.#take(update.event);
    this.#showNext();
  }

  #showNext(): void {
    const [next] = this.#waiting.values();
    if (!this.#caughtUp || this.#isPaused || this.#onShow || !next) return;
    this.#onShow = { request: next, since: performance.now(), answered: false };
    this.#view.request(next, true);
  }

  #take(event: TimelineEvent): void {
    if (event.type === "approval_requested") this.#waiting.set(event.approval_id, event);
    if (event.type === "approval_resolved") {
      const request = this.#waiting.get(event.approval_id);
      this.#waiting.delete(event.approval_id);
      if (request === this.onShow) this.#onShow = undefined;
      else if (request) this.#view.request(request, false);
    }
    this.#view.event(event);
    if (event.type === "session_closed") this.quit();
  }

  /** Something else fills the view. Until `resumeRequests`, no request is on show, and so none can be answered. */
  pauseRequests(): void {
    this.#isPaused = true;
    this.#onShow = undefined;
  }

  /** The first open request comes on show as a new one does, with its guard counted from now. */
  resumeRequests(): void {
    this.#isPaused = false;
    this.#showNext();
  }

  /** `begun` is when the line's first key was pressed, on the clock of `performance.now`. */
  handleLine(line: string, begun: number): void {
    const input = parseInput(line);
    if (input.type === "instruction") return this.#link.send(input.instruction);
    if (input.type === "help") return this.#view.reply(helpLines(), true);
    if (input.type === "mistake") return this.#view.reply([input.text], false);
    if (input.type !== "answer") return this.quit();

    const shown = this.#onShow;
    if (!shown || shown.answered)
      return line.trim() === "" ? undefined : this.#view.reply(["No request is waiting."], false);
    if (begun < shown.since + ANSWER_GUARD_MS) {
      return this.#view.reply(["That came before the request could be read, so it was dropped. Answer again."], false);
    }
    if (input.remember && shown.request.kind !== "grant")
      return this.#view.reply(["Only a grant can be remembered. Answer y or n."], false);
    const objection = input.allow ? this.#view.objectToYes?.(begun) : undefined;
    if (objection !== undefined) return this.#view.reply([objection], false);
    shown.answered = true;
    const { type: _, ...answer } = input;
    this.#link.send({ type: "answer", approval_id: shown.request.approval_id, ...answer });
  }

  /** No more input can come, so requests should not wait for this screen. */
  watchOnly(): void {
    this.#link.send({ type: "watch_only" });
  }

  quit(): void {
    this.#quit.resolve();
  }

  close(): void {
    this.#link.close();
  }
}

export interface Screen {
  done: Promise<void>;
  /** Prints what is left, and gives the terminal back. */
  close(): void;
}

export function promptFor({ kind }: Request): string {
  return {
    command: "Allow? [y/N] ",
    grant: "Allow? (a: always here) [y/N] ",
    gaps: "Accept? [y/N] ",
    undo: "Undo? [y/N] ",
  }[kind];
}
