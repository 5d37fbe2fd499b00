// Whose call the timeline is telling of. With one client there is nothing to say.
import type { Client } from "../protocol/messages.ts";
import { taggedName } from "../protocol/tagged-name.ts";

const MAX_CLIENTS = 1000;

export class Speakers {
  /** Each client's name, by its id. */
  readonly #names = new Map<string, string>();
  #current: string | undefined;

  /** Returns the words that announce this client, when an event follows one of another. */
  turnTo(client: Client): string | undefined {
    const { id, name } = client;
    if (id === this.#current) return undefined;
    this.#current = id;
    if (!this.#names.has(id)) {
      if (this.#names.size >= MAX_CLIENTS) this.#names.clear();
      this.#names.set(id, name);
      // Its first event is the notice of its first call.
      return undefined;
    }
    const hasNamesake = [...this.#names].some(([other, otherName]) => other !== id && otherName === name);
    return `from the client "${hasNamesake ? taggedName(client) : name}":`;
  }
}
