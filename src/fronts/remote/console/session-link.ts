// The console's screen on one session, which all open pages share. It knows the state, and carries their calls.
import * as z from "zod";
import { deferred, type Deferred, settles, within } from "../../../base/async.ts";
import { PaddockError } from "../../../base/errors.ts";
import { counter, DeadlineError, Requests } from "../../../base/requests.ts";
import type { Call, ConnectOperator, OperatorLink, OperatorUpdate, Order } from "../../../protocol/messages.ts";
import { ANSWER_SCHEMAS, isQuery } from "../../../protocol/queries.ts";
import { changeOf, emptyState } from "./live-state.ts";
import type { LiveState } from "./wire.ts";

const CALL_MS = 14_000;
/** These wait for the person, or for a snapshot of any size. */
const SLOW_CALLS: Call["type"][] = ["undo", "undo_part", "get_steps", "get_changes"];
const SILENT_MS = 5000;
const OLDER_REPLY_MS = 1000;

const linesSchema = z.array(z.string()).default([]);
const nextEpoch = counter();

type Reply = Extract<OperatorUpdate, { type: "reply" }>;

export class SessionLink {
  readonly #link: OperatorLink;
  readonly #calls = new Requests<unknown>(counter());
  readonly #onChange: () => void;
  readonly #state = emptyState(nextEpoch());
  #isCaughtUp = false;
  #pulse: "known" | "asked" | "silent" = "known";
  #olderReply: Deferred<Reply> | undefined;

  constructor(connect: ConnectOperator, onChange: () => void) {
    this.#onChange = onChange;
    this.#link = connect((update) => this.#receive(update));
  }

  /** Undefined until the session has answered, and while it is silent. */
  get state(): LiveState | undefined {
    return this.#isCaughtUp && this.#pulse !== "silent" ? this.#state : undefined;
  }

  /** A suspended session keeps its socket open, so only a question shows that it is away. */
  async checkPulse(): Promise<void> {
    if (this.#pulse !== "known" || !this.#isCaughtUp || this.#state.isOlder) return;
    this.#pulse = "asked";
    const call: Call = { type: "get_access" };
    const answer = this.#calls.send((id) => this.#link.send({ type: "call", id, call }), {}).catch(() => {});
    if (!(await settles(SILENT_MS, answer))) this.#pulse = "silent";
    await answer;
    this.#pulse = "known";
  }

  #change(change: Partial<LiveState> | undefined): void {
    Object.assign(this.#state, change);
    if (change) this.#onChange();
  }

  #receive(update: OperatorUpdate): void {
    switch (update.type) {
      case "event":
        return this.#change(changeOf(this.#state, update.event));
      case "caught_up":
        this.#isCaughtUp = true;
        return this.#change({ isWatchOnly: update.watch_only ?? false, isOlder: !update.takes_calls });
      case "outcome":
        if (update.error) return this.#calls.reject(update.id, PaddockError.from(update.error));
        return this.#calls.resolve(update.id, update.value);
      case "reply":
        return this.#olderReply?.resolve(update);
    }
  }

  /** An older session says nothing when an order works, and does not say which order a reply is for. */
  async #orderOlder(order: Order): Promise<string[]> {
    this.#olderReply = deferred();
    this.#link.send(order);
    const reply = await within(OLDER_REPLY_MS, this.#olderReply.promise);
    if (reply?.ok === false) throw new PaddockError("io_error", reply.lines.join(" "), "");
    return reply?.lines ?? [];
  }

  /** Resolves with a query's answer, or with the lines of an order's reply. */
  async call(call: Call): Promise<unknown> {
    if (this.#state.isOlder) {
      if (!isQuery(call)) return this.#orderOlder(call);
      throw new PaddockError("not_found", "That session runs an older Paddock, which cannot show this.", "Update it.");
    }
    const deadlineMs = SLOW_CALLS.includes(call.type) ? undefined : CALL_MS;
    try {
      const value = await this.#calls.send((id) => this.#link.send({ type: "call", id, call }), { deadlineMs });
      return (isQuery(call) ? ANSWER_SCHEMAS[call.type] : linesSchema).parse(value);
    } catch (error) {
      if (!(error instanceof DeadlineError)) throw error;
      throw new PaddockError("io_error", "The session does not answer.", "It may be suspended, and may still do this.");
    }
  }

  close(): void {
    this.#calls.close(new PaddockError("session_closed", "The session went offline before it answered.", ""));
    this.#link.close();
  }
}
