// An agent that is not told of an undo goes on from files that are no longer as it left them.
import { firstThatFit } from "../../base/json.ts";
import { count } from "../../base/text.ts";
import type { JournalRecord } from "../../protocol/history.ts";

const MAX_UNDOS = 20;
const MAX_CLIENTS = 1000;
const MAX_PATHS_BYTES = 400;

export class UndoNews {
  #undos: JournalRecord[] = [];
  /** The newest record that each client has been told of. */
  readonly #told = new Map<string, number>();

  add(record: JournalRecord): void {
    if (record.count > 0) this.#undos = [...this.#undos, record].slice(-MAX_UNDOS);
  }

  takeFor(clientId: string): string | undefined {
    const untold = this.#undos.filter(({ seq }) => seq > (this.#told.get(clientId) ?? 0));
    const newest = untold.at(-1);
    if (!newest) return undefined;
    if (this.#told.size >= MAX_CLIENTS) this.#told.clear();
    this.#told.set(clientId, newest.seq);
    const paths = [...new Set(untold.flatMap((record) => record.paths))];
    const named = firstThatFit(paths, MAX_PATHS_BYTES);
    const more = untold.reduce((sum, record) => sum + record.count - record.paths.length, paths.length - named.length);
    const list = [...named, ...(more > 0 ? [count(more, "more path")] : [])].join(", ");
    return `The person used undo to take back changes, so read these again before you rely on them: ${list}.`;
  }
}
