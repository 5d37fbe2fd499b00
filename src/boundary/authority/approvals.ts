import { randomBytes } from "node:crypto";
import { PaddockError } from "../../base/errors.ts";
import type { EventOf, Mode, Question } from "../../protocol/events.ts";
import { APPROVAL_TIMEOUT_MS, MAX_OPEN_REQUESTS } from "../../base/limits.ts";
import { visibleLines } from "../../base/text.ts";
import { deferred } from "../../base/async.ts";
import type { Timeline } from "../../session/timeline.ts";

// More than this would let the agent bury the part that matters.
const MAX_QUESTION_CHARACTERS = 8000;
const MAX_QUESTION_LINES = 100;

export type Resolution = Pick<EventOf<"approval_resolved">, "decision" | "by" | "reason" | "remember">;

export interface OpenRequest {
  resolution: Promise<Resolution>;
  withdraw(): void;
}

function checkShowable({ details }: Question): void {
  const fits = details.every(({ value }) => value.length <= MAX_QUESTION_CHARACTERS);
  const lines = fits ? details.flatMap(({ value }) => visibleLines(value)) : [];
  if (fits && lines.length <= MAX_QUESTION_LINES && lines.join("").length <= MAX_QUESTION_CHARACTERS) return;
  throw new PaddockError(
    "too_large",
    "The request is too long to show to the person.",
    `A request can have ${MAX_QUESTION_CHARACTERS} characters on ${MAX_QUESTION_LINES} lines.`,
  );
}

export function denial({ decision, reason }: Resolution): PaddockError {
  if (decision === "expired")
    return new PaddockError(
      "denied_by_user",
      "Nobody answered the request within 10 minutes.",
      "The person may be away.",
    );
  return new PaddockError(
    "denied_by_user",
    `The person denied the request${reason ? `: ${reason}` : "."}`,
    "Nothing was run or granted.",
  );
}

/** The questions put to the person. Anything but a plain yes is a denial. */
export class Approvals {
  readonly #timeline: Timeline;
  readonly #open = new Map<string, { waivable: boolean; settle: (resolution: Resolution) => void }>();
  #mode: Mode = "ask";

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  get mode(): Mode {
    return this.#mode;
  }

  setMode(mode: Mode, by: string): void {
    this.#mode = mode;
    this.#timeline.emit({ type: "mode_changed", mode, by });
    for (const [id, { waivable }] of this.#open)
      if (mode === "yolo" && waivable) this.resolve(id, { decision: "allowed", by: "yolo" });
  }

  ask(question: Question): OpenRequest {
    checkShowable(question);
    if (this.#open.size >= MAX_OPEN_REQUESTS) {
      throw new PaddockError(
        "limit_exceeded",
        `${MAX_OPEN_REQUESTS} requests are already waiting for the person.`,
        "stop_job withdraws one.",
      );
    }
    const approval_id = `ask-${randomBytes(4).toString("hex")}`;
    const { promise, resolve } = deferred<Resolution>();
    const timer = setTimeout(
      () => this.resolve(approval_id, { decision: "expired", by: "timeout" }),
      APPROVAL_TIMEOUT_MS,
    );
    // Yolo answers the agent's requests, not what Paddock itself asks.
    const waivable = question.kind === "command" || question.kind === "grant";
    const settle = (resolution: Resolution): void => {
      clearTimeout(timer);
      resolve(resolution);
    };
    this.#open.set(approval_id, { waivable, settle });
    const automatic = this.#mode === "yolo" && waivable;
    this.#timeline.emit({ type: automatic ? "approval_skipped" : "approval_requested", approval_id, ...question });
    if (automatic) this.resolve(approval_id, { decision: "allowed", by: "yolo" });
    return { resolution: promise, withdraw: () => this.resolve(approval_id, { decision: "withdrawn", by: "agent" }) };
  }

  /** Returns whether the request was still open. */
  resolve(approval_id: string, resolution: Resolution): boolean {
    const settle = this.#open.get(approval_id)?.settle;
    if (!settle) return false;
    this.#open.delete(approval_id);
    this.#timeline.emit({ type: "approval_resolved", approval_id, ...resolution });
    settle(resolution);
    return true;
  }

  resolveAll(resolution: Resolution): void {
    for (const id of this.#open.keys()) this.resolve(id, resolution);
  }
}
