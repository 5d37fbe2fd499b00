// What a job has changed since the agent was last told.
import { firstThatFit } from "../../base/json.ts";
import { MAX_NAMED_PATHS, MAX_NAMED_UNRECORDED, sampleOf } from "../../history/records.ts";
import { type JournalRecord, UNKEPT_REASONS, type Unrecorded } from "../../protocol/history.ts";

const MAX_HELD = 2000;
const MAX_CONTESTED_BYTES = 300;

export interface ChangeReport {
  changed?: string[];
  changed_omitted?: number;
  unrecorded?: string[];
  unrecorded_omitted?: number;
  note?: string;
}

export class JobChanges {
  readonly #paths = new Set<string>();
  #unnamed = 0;
  readonly #unrecorded = new Map<string, Unrecorded["why"]>();
  #unnamedUnrecorded = 0;
  /** What changed while it ran, and was put down to another job. */
  readonly #contested = new Set<string>();
  #whyUnknown: string | undefined;

  add({ paths, count, unrecorded, unrecordedCount }: JournalRecord): void {
    const named = this.#paths.size < MAX_HELD ? paths : [];
    for (const path of named) this.#paths.add(path);
    this.#unnamed += count - named.length;
    this.addUnrecorded(unrecorded);
    this.#unnamedUnrecorded += unrecordedCount - unrecorded.length;
  }

  addUnrecorded(unrecorded: readonly Unrecorded[]): void {
    for (const { path, why } of this.#unrecorded.size < MAX_HELD ? unrecorded : []) this.#unrecorded.set(path, why);
  }

  addContested({ paths }: JournalRecord): void {
    for (const path of this.#contested.size < MAX_NAMED_PATHS ? paths : []) this.#contested.add(path);
  }

  markUnknown(cause: string): void {
    this.#whyUnknown = cause;
  }

  /** For a file tool: why undo cannot take its change back, if it cannot. */
  undoNote(): string | undefined {
    if (this.#whyUnknown !== undefined) return `Undo may not be able to take this back. ${this.#whyUnknown}`;
    const [first] = this.#unrecorded;
    return first && `Undo cannot restore ${first[0]}, which is not kept (${UNKEPT_REASONS[first[1]]}).`;
  }

  #note(hasExited: boolean): string | undefined {
    if (this.#whyUnknown !== undefined) return `What it changed is not fully known. ${this.#whyUnknown}`;
    const others = [...this.#contested].filter((path) => !this.#paths.has(path));
    if (!hasExited || others.length === 0) return undefined;
    const named = firstThatFit(others, MAX_CONTESTED_BYTES).join(", ");
    return `Another job ran meanwhile, and Paddock cannot tell which of the two changed: ${named}.`;
  }

  /** Each list gets `budget` bytes. `changed` is empty only when nothing that is kept has changed. */
  take(hasExited: boolean, budget: number): ChangeReport {
    const note = this.#note(hasExited);
    const changed = firstThatFit(sampleOf([...this.#paths], MAX_NAMED_PATHS), budget);
    const omitted = this.#paths.size + this.#unnamed - changed.length;
    const unrecorded = firstThatFit([...this.#unrecorded.keys()].slice(0, MAX_NAMED_UNRECORDED), budget / 2);
    const unrecordedOmitted = Math.max(this.#unrecorded.size - unrecorded.length, this.#unnamedUnrecorded);
    const isKnown = changed.length + omitted > 0 || (hasExited && note === undefined);

    this.#paths.clear();
    this.#unrecorded.clear();
    this.#unnamed = this.#unnamedUnrecorded = 0;
    this.#whyUnknown = undefined;
    if (hasExited) this.#contested.clear();
    return {
      changed: isKnown ? changed : undefined,
      changed_omitted: omitted || undefined,
      unrecorded: unrecorded.length > 0 ? unrecorded : undefined,
      unrecorded_omitted: unrecordedOmitted || undefined,
      note,
    };
  }
}
