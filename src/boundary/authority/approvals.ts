// The questions put to the person. Anything but a plain yes is a denial.
import { randomBytes } from "node:crypto";
import { deferred } from "../../base/async.ts";
import { PaddockError } from "../../base/errors.ts";
import { APPROVAL_TIMEOUT_MS, MAX_OPEN_REQUESTS } from "../../base/limits.ts";
import { visibleLines } from "../../base/text.ts";
import type { EventOf, Mode, Question } from "../../protocol/events.ts";
import type { EventSink } from "./events.ts";

// More than this would let the agent bury the part that matters.
const MAX_QUESTION_CHARACTERS = 8000;
const MAX_QUESTION_LINES = 100;

export type Resolution = Pick<EventOf<"approval_resolved">, "decision" | "by" | "reason" | "remember">;

export interface OpenRequest {
  /** Yolo mode has answered it already, so the person was not asked. */
  skipped: boolean;
  resolution: Promise<Resolution>;
  withdraw: () => void;
}

/** What the asker holds of a request. It can wait or withdraw, and has no way to answer. */
export interface PendingRequest extends Pick<OpenRequest, "skipped" | "withdraw"> {
  /** Rejects when the request is denied, or when what was allowed cannot be done. */
  outcome: Promise<"allowed" | "withdrawn">;
}

interface OpenQuestion {
  question: Question;
  settle: (resolution: Resolution) => void;
}

const ALLOWED_BY_YOLO: Resolution = { decision: "allowed", by: "yolo" };

/** Yolo mode answers the agent's requests, but not what Paddock itself asks. */
function yoloAnswers({ kind }: Question): boolean {
  return kind === "command" || kind === "grant";
}

function fitsOnScreen({ details }: Question): boolean {
  if (details.some(({ value }) => value.length > MAX_QUESTION_CHARACTERS)) return false;
  const lines = details.flatMap(({ value }) => visibleLines(value));
  return lines.length <= MAX_QUESTION_LINES && lines.join("").length <= MAX_QUESTION_CHARACTERS;
}

function denialError({ decision, reason }: Resolution): PaddockError {
  if (decision === "expired") {
    const message = "Nobody answered the request within 10 minutes.";
    return new PaddockError("denied_by_user", message, "The person may be away.");
  }
  const message = reason ? `The person denied the request: ${reason}` : "The person denied the request.";
  return new PaddockError("denied_by_user", message, "Nothing was run or granted.");
}

export class Approvals {
  readonly #events: EventSink;
  readonly #open = new Map<string, OpenQuestion>();
  #mode: Mode = "ask";

  constructor(events: EventSink) {
    this.#events = events;
  }

  get mode(): Mode {
    return this.#mode;
  }

  setMode(mode: Mode, by: string): void {
    this.#events.emit({ type: "mode_changed", mode, by });
    this.#mode = mode;
    if (mode !== "yolo") return;
    for (const [id, { question }] of this.#open) {
      if (yoloAnswers(question)) this.resolve(id, ALLOWED_BY_YOLO);
    }
  }

  #checkCanAsk(question: Question): void {
    if (!fitsOnScreen(question)) {
      throw new PaddockError(
        "too_large",
        "The request is too long to show to the person.",
        `A request can have ${MAX_QUESTION_CHARACTERS} characters on ${MAX_QUESTION_LINES} lines.`,
      );
    }
    if (this.#open.size >= MAX_OPEN_REQUESTS) {
      throw new PaddockError(
        "limit_exceeded",
        `${MAX_OPEN_REQUESTS} requests are already waiting for the person.`,
        "stop_job withdraws one.",
      );
    }
  }

  ask(question: Question): OpenRequest {
    this.#checkCanAsk(question);
    const id = `ask-${randomBytes(4).toString("hex")}`;
    const answer = deferred<Resolution>();
    const timer = setTimeout(() => this.resolve(id, { decision: "expired", by: "timeout" }), APPROVAL_TIMEOUT_MS);
    const settle = (resolution: Resolution): void => {
      clearTimeout(timer);
      answer.resolve(resolution);
    };
    this.#open.set(id, { question, settle });

    const skipped = this.#mode === "yolo" && yoloAnswers(question);
    this.#events.emit({ type: skipped ? "approval_skipped" : "approval_requested", approval_id: id, ...question });
    if (skipped) this.resolve(id, ALLOWED_BY_YOLO);
    return {
      skipped,
      resolution: answer.promise,
      withdraw: () => void this.resolve(id, { decision: "withdrawn", by: "agent" }),
    };
  }

  /** Asks for the agent, and calls `onAllowed` after a yes. */
  request(question: Question, onAllowed: (resolution: Resolution) => Promise<void> | void): PendingRequest {
    const { skipped, resolution, withdraw } = this.ask(question);
    const outcome = resolution.then(async (answer) => {
      if (answer.decision === "withdrawn") return "withdrawn";
      if (answer.decision !== "allowed") throw denialError(answer);
      await onAllowed(answer);
      return "allowed";
    });
    return { skipped, outcome, withdraw };
  }

  /** Returns whether the request was still open. */
  resolve(id: string, resolution: Resolution): boolean {
    const open = this.#open.get(id);
    if (!open) return false;
    this.#open.delete(id);
    this.#events.emit({ type: "approval_resolved", approval_id: id, ...resolution });
    open.settle(resolution);
    return true;
  }

  resolveAll(resolution: Resolution): void {
    for (const id of this.#open.keys()) this.resolve(id, resolution);
  }
}
