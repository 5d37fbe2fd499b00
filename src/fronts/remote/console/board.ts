// Every offered session's state, for as long as a page is open. So each session has a screen wherever the person looks.
import { deferred, Queue } from "../../../base/async.ts";
import { messageOf, PaddockError } from "../../../base/errors.ts";
import type { Call } from "../../../protocol/messages.ts";
import type { OfferedSession, OfferedSessions } from "../sessions.ts";
import { SessionLink } from "./session-link.ts";
import type { SessionSummary } from "./wire.ts";

// Local sessions, links and sign-ins come and go unannounced.
const REFRESH_MS = 2000;
// Changes that come together are handled once.
const GATHER_MS = 60;

/** `isRefreshed` says that the list of sessions has been read again, so the server's other lists are due too. */
type Watcher = (isRefreshed: boolean) => void;

export class Board {
  readonly #sessions: OfferedSessions;
  readonly #warn: (text: string) => void;
  readonly #watchers = new Set<Watcher>();
  readonly #links = new Map<string, SessionLink>();
  readonly #updates = new Queue();
  #offered: OfferedSession[] = [];
  #ticker: NodeJS.Timeout | undefined;
  #isScheduled = false;
  #needsRefresh = false;
  #lastWarning = "";

  constructor(sessions: OfferedSessions, warn: (text: string) => void) {
    this.#sessions = sessions;
    this.#warn = warn;
  }

  /** Returns the function that stops watching. */
  watch(watcher: Watcher): () => void {
    this.#watchers.add(watcher);
    this.#ticker ??= setInterval(() => this.refresh(), REFRESH_MS);
    this.refresh();
    return () => {
      this.#watchers.delete(watcher);
      if (this.#watchers.size > 0) return;
      clearInterval(this.#ticker);
      this.#ticker = undefined;
      for (const id of this.#links.keys()) this.#unlink(id);
    };
  }

  summaries(): SessionSummary[] {
    return this.#offered.map(({ id, cwd, machine, owner }) => {
      const isOwn = id === this.#sessions.ownId;
      return { id, cwd, machine, owner, isOwn, live: this.#links.get(id)?.state };
    });
  }

  async call(id: string, call: Call): Promise<unknown> {
    const link = this.#links.get(id);
    if (!link?.state) throw new PaddockError("unknown_session", `Session ${id} is offline.`, "Nothing was done.");
    return link.call(call);
  }

  /** Something other than a session's state may have changed. */
  refresh(): void {
    this.#needsRefresh = true;
    this.#schedule();
  }

  #schedule(): void {
    if (this.#watchers.size === 0 || this.#isScheduled) return;
    this.#isScheduled = true;
    setTimeout(() => void this.#updates.run(() => this.#update()), GATHER_MS);
  }

  async #update(): Promise<void> {
    const isRefreshed = this.#needsRefresh;
    this.#needsRefresh = false;
    this.#isScheduled = false;
    try {
      if (isRefreshed) await this.#relink();
      for (const watcher of this.#watchers) watcher(isRefreshed);
    } catch (error) {
      if (this.#lastWarning !== messageOf(error)) this.#warn(`The console cannot be updated: ${messageOf(error)}`);
      this.#lastWarning = messageOf(error);
    }
  }

  async #relink(): Promise<void> {
    this.#offered = await this.#sessions.list();
    const online = new Set(this.#offered.filter((session) => session.online).map(({ id }) => id));
    for (const id of this.#links.keys()) if (!online.has(id)) this.#unlink(id);
    await Promise.all([...online].filter((id) => !this.#links.has(id)).map((id) => this.#link(id)));
    // A joined machine's connection has a heartbeat of its own.
    for (const [id, link] of this.#links) if (this.#sessions.isLocal(id)) void link.checkPulse();
  }

  async #link(id: string): Promise<void> {
    const lost = deferred();
    const connect = await this.#sessions.operator(id, () => lost.resolve(), true);
    if (!connect) return;
    const link = new SessionLink(connect, () => this.#schedule());
    this.#links.set(id, link);
    void lost.promise.then(() => {
      if (this.#links.get(id) === link) this.#unlink(id);
      this.refresh();
    });
    // The last page may have closed meanwhile.
    if (this.#watchers.size === 0) this.#unlink(id);
  }

  #unlink(id: string): void {
    const link = this.#links.get(id);
    this.#links.delete(id);
    link?.close();
  }
}
