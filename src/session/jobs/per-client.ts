import type { Client } from "../../protocol/messages.ts";

const MAX_CLIENTS = 32;

/** What each client has yet to be told of a job. One that is new, or was forgotten, is told all from the start. */
export class PerClient<State> {
  readonly #fromStart: State;
  readonly #states = new Map<string | undefined, State>();

  /** `initial` is plain data, since each client gets a copy. */
  constructor(initial: State) {
    this.#fromStart = initial;
  }

  /** The states that news must be added to. */
  all(): State[] {
    return [this.#fromStart, ...this.#states.values()];
  }

  of(client: Client | undefined): State {
    const state = this.#states.get(client?.id) ?? structuredClone(this.#fromStart);
    // The client that has been away for longest comes first.
    this.#states.delete(client?.id);
    this.#states.set(client?.id, state);
    const [longestAway] = this.#states.keys();
    if (this.#states.size > MAX_CLIENTS) this.#states.delete(longestAway);
    return state;
  }
}
