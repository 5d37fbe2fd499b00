// What the text after `@@` can point at: a line, the indented block below it, or one of git's headings.
import { type Fits, shortest } from "./line-index.ts";
import { indentOf, isBlank, type Line, stripSpace } from "./lines.ts";

// An index of words costs more than a few plain searches.
const MAX_UNINDEXED_ANCHORS = 4;
const HEADING = /^[a-z_$]/i;
// git cuts a heading at 80 bytes, and then drops a character that the cut has split.
const HEADING_BYTES = 76;

const wordsOf = ({ key }: Line): string[] => key.match(/\w+/g) ?? [];
const headingOf = (text: string): string => stripSpace(text.slice(0, HEADING_BYTES));

function addTo(lists: Map<string, number[]>, name: string, index: number): void {
  const list = lists.get(name);
  if (list) list.push(index);
  else lists.set(name, [index]);
}

export class Outline {
  readonly #lines: readonly Line[];
  readonly #anchors = new Map<string, readonly number[]>();
  readonly #blockEnds = new Map<number, number | undefined>();
  readonly #fitsByHeading = new Map<Fits, Map<string, number[]>>();
  readonly #headings = new Map<number, string>();
  #words: Map<string, number[]> | undefined;
  #headingTexts: Set<string> | undefined;

  constructor(lines: readonly Line[]) {
    this.#lines = lines;
  }

  #linesWith(word: string): readonly number[] {
    if (!this.#words) {
      this.#words = new Map();
      for (const [index, line] of this.#lines.entries())
        for (const each of new Set(wordsOf(line))) addTo(this.#words, each, index);
    }
    return this.#words.get(word) ?? [];
  }

  /** The lines that equal the anchor, or else those that have it as whole words, so that `get` is not `get_all`. */
  placesOf(anchor: Line): readonly number[] {
    const known = this.#anchors.get(anchor.key);
    if (known) return known;
    const words = wordsOf(anchor);
    const hasAnchor = (line: Line | undefined): boolean =>
      line?.key.includes(anchor.key) === true && words.every((word) => wordsOf(line).includes(word));
    const isIndexed = words.length > 0 && this.#anchors.size >= MAX_UNINDEXED_ANCHORS;
    const candidates = isIndexed
      ? shortest(words.map((word) => this.#linesWith(word)))
      : this.#lines.map((_, index) => index);
    const partial = candidates.filter((index) => hasAnchor(this.#lines[index]));
    const whole = partial.filter((index) => this.#lines[index]?.key === anchor.key);
    const places = whole.length > 0 ? whole : partial;
    this.#anchors.set(anchor.key, places);
    return places;
  }

  /** Whether a line is blank, or indented more than the line at `head`. */
  #isDeeper(index: number, head: number): boolean {
    const [line, headLine] = [this.#lines[index], this.#lines[head]];
    if (!line || !headLine) return false;
    return isBlank(line) || indentOf(line).length > indentOf(headLine).length;
  }

  #findBlockEnd(head: number): number | undefined {
    let hasBody = false;
    let end = head + 1;
    for (; end < this.#lines.length; end++) {
      const key = this.#lines[end]?.key ?? "";
      if (this.#isDeeper(end, head)) hasBody ||= key !== "";
      // A brace on a line of its own, or the end of a long list of parameters, leads on to the body.
      else if (key !== "{" && !/^[)\]}>].*[:{]$/.test(key)) break;
    }
    return hasBody ? end : undefined;
  }

  /** The first line after the indented block that `head` opens, if it opens one. */
  blockEnd(head: number): number | undefined {
    if (!this.#blockEnds.has(head)) this.#blockEnds.set(head, this.#findBlockEnd(head));
    return this.#blockEnds.get(head);
  }

  /** git's heading for a hunk is the last line above it that starts with a letter, `_` or `$`. */
  #headingAbove(start: number): string {
    let top = Math.min(start, this.#lines.length);
    while (top > 0 && !this.#headings.has(top) && !HEADING.test(this.#lines[top - 1]?.text ?? "")) top--;
    const heading = this.#headings.get(top) ?? headingOf(this.#lines[top - 1]?.text ?? "");
    for (let index = top; index <= Math.min(start, this.#lines.length); index++) this.#headings.set(index, heading);
    return heading;
  }

  isHeading(heading: string): boolean {
    this.#headingTexts ??= new Set(this.#lines.flatMap(({ text }) => (HEADING.test(text) ? [headingOf(text)] : [])));
    return this.#headingTexts.has(headingOf(heading));
  }

  hasHeading(start: number, heading: string): boolean {
    return this.#headingAbove(start) === headingOf(heading);
  }

  fitsUnder(heading: string, fits: Fits): readonly number[] {
    let groups = this.#fitsByHeading.get(fits);
    if (!groups) {
      groups = new Map();
      for (const start of fits.loose) addTo(groups, this.#headingAbove(start), start);
      this.#fitsByHeading.set(fits, groups);
    }
    return groups.get(headingOf(heading)) ?? [];
  }
}
