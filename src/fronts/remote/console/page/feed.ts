// One session's events: its past from the audit log, a page at a time, and the rest as they happen.
import { useLayoutEffect, useMemo } from "preact/hooks";
import type { EventOf, TimelineEvent } from "../../../../protocol/events.ts";
import type { LogCursor } from "../../../../protocol/queries.ts";
import { follow, query } from "./connection.ts";
import { describeFailure } from "./messages.ts";
import { Store, useStore } from "./store.ts";

/** How much one look at the log brings, not counting output. */
const EVENTS_A_LOAD = 80;
const MAX_PAGES_A_LOAD = 10;
const MAX_LIVE_EVENTS = 3000;
const KEPT_OUTPUTS_A_JOB = 4;

export interface FeedState {
  /** Oldest first. Undefined until the log has answered. */
  events?: TimelineEvent[];
  /** The newest output of each job of this run, which the log may lack. */
  tails: ReadonlyMap<string, EventOf<"command_output">[]>;
  hasEarlier: boolean;
  /** Why the log cannot be read. The events are then only those that the session still holds. */
  failure?: string;
  /** Each grows when what it names may have changed. */
  versions: { files: number; access: number };
}

class Feed {
  readonly state = new Store<FeedState>({ tails: new Map(), hasEarlier: false, versions: { files: 0, access: 0 } });
  readonly #session: string;
  readonly #tails = new Map<string, EventOf<"command_output">[]>();
  readonly #versions = { files: 0, access: 0 };
  #logged: TimelineEvent[] | undefined;
  #live: TimelineEvent[] = [];
  /** Events from this time on are taken from `#live`, and earlier ones from the log, so none shows twice. */
  #seam = "";
  #before: LogCursor | undefined;
  #failure: string | undefined;
  #isLoading = false;

  constructor(session: string) {
    this.#session = session;
  }

  /** Returns the function that stops it. */
  start(): () => void {
    const stop = follow(this.#session, (events) => this.#take(events));
    void this.#load(true);
    return stop;
  }

  #take(events: TimelineEvent[]): void {
    for (const event of events) {
      if (event.type === "command_output")
        this.#tails.set(event.job_id, [...(this.#tails.get(event.job_id) ?? []), event].slice(-KEPT_OUTPUTS_A_JOB));
      else this.#live.push(event);
      if (["file_written", "files_changed", "undone"].includes(event.type)) this.#versions.files++;
      if (["grant_changed", "sandbox_ready"].includes(event.type)) this.#versions.access++;
    }
    // A page that stays open for days begins again from the log's end.
    if (this.#live.length > MAX_LIVE_EVENTS && !this.#isLoading) {
      this.#live = this.#live.slice(-MAX_LIVE_EVENTS / 2);
      for (const job of [...this.#tails.keys()].slice(0, -EVENTS_A_LOAD)) this.#tails.delete(job);
      void this.#load(true);
    }
    this.#publish();
  }

  loadEarlier(): Promise<void> {
    return this.#load(false);
  }

  async #load(isFromEnd: boolean): Promise<void> {
    if (this.#isLoading) return;
    this.#isLoading = true;
    let events: TimelineEvent[] = [];
    let before = isFromEnd ? undefined : this.#before;
    try {
      for (let page = 0; page < MAX_PAGES_A_LOAD; page++) {
        const answer = await query(this.#session, { type: "get_log", before });
        events = [...answer.events, ...events];
        before = answer.before;
        if (!before || events.filter(({ type }) => type !== "command_output").length >= EVENTS_A_LOAD) break;
      }
      this.#failure = undefined;
    } catch (error) {
      this.#failure = describeFailure(error);
    }
    if (isFromEnd) this.#seam = events.at(-1)?.time ?? "";
    this.#logged = isFromEnd ? events.filter(({ time }) => time < this.#seam) : [...events, ...(this.#logged ?? [])];
    this.#before = before;
    this.#isLoading = false;
    this.#publish();
  }

  #publish(): void {
    this.state.set({
      events: this.#logged && [...this.#logged, ...this.#live.filter(({ time }) => time >= this.#seam)],
      tails: this.#tails,
      hasEarlier: this.#before !== undefined,
      failure: this.#failure,
      versions: { ...this.#versions },
    });
  }
}

export type FeedView = FeedState & { loadEarlier: () => Promise<void> };

/** `epoch` changes with each new connection on the way to the session, after which events may be missing. */
export function useFeed(session: string, epoch: string): FeedView {
  const feed = useMemo(() => new Feed(session), [session, epoch]);
  useLayoutEffect(() => feed.start(), [feed]);
  return { ...useStore(feed.state), loadEarlier: () => feed.loadEarlier() };
}
