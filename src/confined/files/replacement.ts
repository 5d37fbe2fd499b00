// What one edit means, for a whole file or a part of one. All texts have one character for each byte.
import { toBytes } from "../../base/bytes.ts";
import type { FileInputs } from "../../protocol/file-operations.ts";
import { counter, positionsOf } from "./occurrences.ts";

export type Edit = FileInputs["edit"]["edits"][number];
export type LineEnding = "\n" | "\r\n";

export const withoutReturns = (text: string): string => text.replaceAll("\r\n", "\n");

/** The line ending whose line feed is at `index`. None for -1. */
export function endingAt(text: string, index: number): LineEnding | undefined {
  if (index === -1) return undefined;
  return text[index - 1] === "\r" ? "\r\n" : "\n";
}

/** An edit's two texts as bytes. A byte order mark that was copied with the first line is no part of them. */
export function textsOf({ old_text, new_text }: Edit): { old: string; next: string } {
  if (!old_text.startsWith("\ufeff")) return { old: toBytes(old_text), next: toBytes(new_text) };
  return { old: toBytes(old_text.slice(1)), next: toBytes(new_text.replace(/^\ufeff/, "")) };
}

/** The lengths of the start and the end that two texts share. */
function sharedEnds(a: string, b: string): [number, number] {
  const shorter = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shorter && a[start] === b[start]) start++;
  while (end < shorter - start && a.at(-1 - end) === b.at(-1 - end)) end++;
  return [start, end];
}

export class Replacement {
  /** The old text, as it is looked for in `searched`. */
  readonly wanted: string;
  /** What goes into each match, between the start and the end that are left as they are. */
  readonly inserted: string;
  readonly #keptAtStart: number;
  readonly #keptAtEnd: number;
  readonly #replacesAll: boolean;
  /** Text that spells out its carriage returns means them. Otherwise CRLF counts as LF. */
  readonly #isExact: boolean;

  /** `parts` are those of the file in which the old text can be. */
  constructor(edit: Edit, parts: readonly string[]) {
    const { old, next } = textsOf(edit);
    this.#replacesAll = edit.replace_all === true;
    this.#isExact = old.includes("\r") && parts.some((part) => positionsOf(part, old).length > 0);
    this.wanted = this.searched(old);
    const replacement = this.searched(next);
    [this.#keptAtStart, this.#keptAtEnd] = sharedEnds(this.wanted, replacement);
    this.inserted = replacement.slice(this.#keptAtStart, replacement.length - this.#keptAtEnd);
  }

  searched(text: string): string {
    return this.#isExact ? text : withoutReturns(text);
  }

  /** The positions are those of `searched`. Two matches that overlap are still two places that could be meant. */
  matchesIn(source: string): number[] {
    return positionsOf(this.searched(source), this.wanted, !this.#replacesAll);
  }

  accepts(matchCount: number): boolean {
    return this.#replacesAll ? matchCount > 0 : matchCount === 1;
  }

  /** New lines end as the line does that they are put into. `lastEnding` is for a line that does not end in `source`. */
  apply(source: string, matches: readonly number[], lastEnding: () => LineEnding): string {
    const returns = this.#isExact ? [] : positionsOf(source, "\r\n");
    const returnsBefore = counter(returns.map((at, index) => at - index));
    const inSource = (position: number): number => position + returnsBefore(position);
    const addsLines = !this.#isExact && this.inserted.includes("\n");
    const withReturns = this.inserted.replaceAll("\n", "\r\n");

    const parts: string[] = [];
    let done = 0;
    let lineEnd = -1;
    let inserted = this.inserted;
    for (const at of matches) {
      const start = inSource(at + this.#keptAtStart);
      if (addsLines && start > lineEnd) {
        const found = source.indexOf("\n", start);
        lineEnd = found === -1 ? Infinity : found;
        inserted = (endingAt(source, found) ?? lastEnding()) === "\r\n" ? withReturns : this.inserted;
      }
      parts.push(source.slice(done, start), inserted);
      done = inSource(at + this.wanted.length - this.#keptAtEnd);
    }
    return parts.join("") + source.slice(done);
  }
}
