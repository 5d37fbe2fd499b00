// Whose call the timeline is telling of. With one client there is nothing to say.
import type { Client } from "../protocol/messages.ts";

const MAX_CLIENTS = 1000;

export class Speakers {
  readonly #clients = new Map<string, { name: string; number: number }>();
  #current: string | undefined;

  /** Returns the words that announce this client, when an event follows one of another. */
  turnTo({ id, name }: Client): string | undefined {
    const previous = this.#current;
    this.#current = id;
    const known = this.#clients.get(id);
    if (known)
      return previous === id ? undefined : `from the client "${name}"${known.number > 1 ? ` (${known.number})` : ""}:`;
    if (this.#clients.size >= MAX_CLIENTS) this.#clients.clear();
    const number = [...this.#clients.values()].filter((other) => other.name === name).length + 1;
    this.#clients.set(id, { name, number });
    // Its first event is the notice of its first call.
    return undefined;
  }
}
