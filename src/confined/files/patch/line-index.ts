// Finds a hunk's old lines in a file. It looks only where the rarest of them is, so many hunks cost little more than one.

// Models get white space wrong, so a looser comparison is tried when a stricter one finds nothing.
const COMPARISONS = [
  (text: string) => text,
  (text: string) => text.replace(/(?<![ \t])[ \t]+$/, ""),
  (text: string) => text.replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, ""),
];

/** A file's lines as one comparison sees them. */
interface Compared {
  lines: string[];
  /** For each line that some hunk has, where it is in the file, in rising order. */
  places: Map<string, number[]>;
}

/** The index of the first of the rising `numbers` that is at least `lowest`. */
function firstAtLeast(numbers: readonly number[], lowest: number): number {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((numbers[middle] ?? Infinity) < lowest) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Those of the rising `numbers` that are at least `lowest`, nearest to `near` first. Of two as near, the lower. */
function* outwards(numbers: readonly number[], lowest: number, near: number): Generator<number> {
  const first = firstAtLeast(numbers, lowest);
  let above = Math.max(first, firstAtLeast(numbers, near));
  let below = above - 1;
  for (;;) {
    const lower = below >= first ? numbers[below] : undefined;
    const higher = numbers[above];
    if (lower !== undefined && (higher === undefined || near - lower <= higher - near)) {
      below--;
      yield lower;
    } else if (higher !== undefined) {
      above++;
      yield higher;
    } else return;
  }
}

function* fitsOf(
  { lines, places }: Compared,
  wanted: readonly string[],
  from: number,
  near: number,
): Generator<number> {
  const placesOfEach = wanted.map((line) => places.get(line) ?? []);
  const rarest = placesOfEach.reduce((fewest, others) => (others.length < fewest.length ? others : fewest));
  const offset = placesOfEach.indexOf(rarest);
  for (const place of outwards(rarest, from + offset, near + offset)) {
    const start = place - offset;
    if (wanted.every((line, index) => line === lines[start + index])) yield start;
  }
}

export class LineIndex {
  readonly lines: readonly string[];
  readonly #sought: readonly string[];
  readonly #compared: Compared[] = [];

  /** `sought` has every line that will be looked for. */
  constructor(lines: readonly string[], sought: readonly string[]) {
    this.lines = lines;
    this.#sought = sought;
  }

  #compare(simplify: (text: string) => string): Compared {
    const lines = this.lines.map(simplify);
    const places = new Map<string, number[]>(this.#sought.map((line) => [simplify(line), []]));
    for (const [index, line] of lines.entries()) places.get(line)?.push(index);
    return { lines, places };
  }

  /** Where `wanted` fits from line `from` on, by the strictest comparison that finds it. The nearest to `near` is first. */
  *fits(wanted: readonly string[], from: number, near: number): Generator<number> {
    for (const [level, simplify] of COMPARISONS.entries()) {
      const compared = (this.#compared[level] ??= this.#compare(simplify));
      let isFound = false;
      for (const start of fitsOf(compared, wanted.map(simplify), from, near)) {
        isFound = true;
        yield start;
      }
      if (isFound) return;
    }
  }
}
