// What a job has changed since each client was last told.
import { firstThatFit } from "../../base/json.ts";
import { MAX_NAMED_PATHS, MAX_NAMED_UNRECORDED, sampleOf } from "../../history/records.ts";
import { type JournalRecord, UNKEPT_REASONS, type Unrecorded } from "../../protocol/history.ts";
import type { Client } from "../../protocol/messages.ts";
import { PerClient } from "./per-client.ts";

const MAX_HELD = 2000;
const MAX_CONTESTED_BYTES = 300;

export interface ChangeReport {
  changed?: string[];
  changed_omitted?: number;
  unrecorded?: string[];
  unrecorded_omitted?: number;
  note?: string;
}

interface Untold {
  paths: Set<string>;
  unnamed: number;
  unrecorded: Map<string, Unrecorded["why"]>;
  unnamedUnrecorded: number;
  /** What changed while it ran, and was put down to another job. */
  contested: Set<string>;
  whyUnknown: string | undefined;
}

const nothing = (): Untold => ({
  paths: new Set(),
  unnamed: 0,
  unrecorded: new Map(),
  unnamedUnrecorded: 0,
  contested: new Set(),
  whyUnknown: undefined,
});

function noteOf({ whyUnknown, contested, paths }: Untold, hasExited: boolean): string | undefined {
  if (whyUnknown !== undefined) return `What it changed is not fully known. ${whyUnknown}`;
  const others = [...contested].filter((path) => !paths.has(path));
  if (!hasExited || others.length === 0) return undefined;
  const named = firstThatFit(others, MAX_CONTESTED_BYTES).join(", ");
  return `Another job ran meanwhile, and Paddock cannot tell which of the two changed: ${named}.`;
}

export class JobChanges {
  readonly #untold = new PerClient(nothing());

  add({ paths, count, unrecorded, unrecordedCount }: JournalRecord): void {
    for (const untold of this.#untold.all()) {
      const named = untold.paths.size < MAX_HELD ? paths : [];
      for (const path of named) untold.paths.add(path);
      untold.unnamed += count - named.length;
      untold.unnamedUnrecorded += unrecordedCount - unrecorded.length;
    }
    this.addUnrecorded(unrecorded);
  }

  addUnrecorded(added: readonly Unrecorded[]): void {
    for (const { unrecorded } of this.#untold.all()) {
      for (const { path, why } of unrecorded.size < MAX_HELD ? added : []) unrecorded.set(path, why);
    }
  }

  addContested({ paths }: JournalRecord): void {
    for (const { contested } of this.#untold.all()) {
      for (const path of contested.size < MAX_NAMED_PATHS ? paths : []) contested.add(path);
    }
  }

  markUnknown(cause: string): void {
    for (const untold of this.#untold.all()) untold.whyUnknown = cause;
  }

  /** For a file tool: why undo cannot take its change back, if it cannot. */
  undoNote(): string | undefined {
    const { whyUnknown, unrecorded } = this.#untold.of(undefined);
    if (whyUnknown !== undefined) return `Undo may not be able to take this back. ${whyUnknown}`;
    const [first] = unrecorded;
    return first && `Undo cannot restore ${first[0]}, which is not kept (${UNKEPT_REASONS[first[1]]}).`;
  }

  /** Each list gets `budget` bytes. `changed` is empty only when nothing that is kept has changed. */
  take(client: Client | undefined, hasExited: boolean, budget: number): ChangeReport {
    const untold = this.#untold.of(client);
    const note = noteOf(untold, hasExited);
    const changed = firstThatFit(sampleOf([...untold.paths], MAX_NAMED_PATHS), budget);
    const omitted = untold.paths.size + untold.unnamed - changed.length;
    const unrecorded = firstThatFit([...untold.unrecorded.keys()].slice(0, MAX_NAMED_UNRECORDED), budget / 2);
    const unrecordedOmitted = Math.max(untold.unrecorded.size - unrecorded.length, untold.unnamedUnrecorded);
    const isKnown = changed.length + omitted > 0 || (hasExited && note === undefined);

    Object.assign(untold, nothing(), hasExited ? {} : { contested: untold.contested });
    return {
      changed: isKnown ? changed : undefined,
      changed_omitted: omitted || undefined,
      unrecorded: unrecorded.length > 0 ? unrecorded : undefined,
      unrecorded_omitted: unrecordedOmitted || undefined,
      note,
    };
  }
}
