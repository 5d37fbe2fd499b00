// Finds a hunk's lines in a file. It looks only where the rarest of them is, so many hunks cost little more than one.
import { fitsExactly, fitsLoosely, type Line } from "./lines.ts";

/** The indexes at which some lines start in the file, in rising order. `loose` includes `exact`. */
export interface Fits {
  loose: readonly number[];
  exact: readonly number[];
}

/** The index of the first of the rising `numbers` that is at least `lowest`. */
export function firstAtLeast(numbers: readonly number[], lowest: number): number {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((numbers[middle] ?? Infinity) < lowest) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function shortest(lists: readonly (readonly number[])[]): readonly number[] {
  return lists.reduce((fewest, others) => (others.length < fewest.length ? others : fewest), lists[0] ?? []);
}

export class LineIndex {
  readonly #lines: readonly Line[];
  readonly #sought: readonly Line[];
  readonly #found = new Map<string, Fits>();
  #places: Map<string, number[]> | undefined;

  /** `sought` has every line that will be looked for. */
  constructor(lines: readonly Line[], sought: readonly Line[]) {
    this.#lines = lines;
    this.#sought = sought;
  }

  #placesOf({ key }: Line): readonly number[] {
    if (!this.#places) {
      const places = new Map<string, number[]>(this.#sought.map((line) => [line.key, []]));
      this.#lines.forEach((line, index) => places.get(line.key)?.push(index));
      this.#places = places;
    }
    return this.#places.get(key) ?? [];
  }

  /** Equal lines give the same object. */
  fits(wanted: readonly Line[]): Fits {
    const name = wanted.map(({ text }) => `${text}\n`).join("");
    const known = this.#found.get(name);
    if (known) return known;
    const placesOfEach = wanted.map((line) => this.#placesOf(line));
    const rarest = shortest(placesOfEach);
    const offset = placesOfEach.indexOf(rarest);
    const loose = rarest.map((place) => place - offset).filter((start) => fitsLoosely(this.#lines, wanted, start));
    const fits = { loose, exact: loose.filter((start) => fitsExactly(this.#lines, wanted, start)) };
    this.#found.set(name, fits);
    return fits;
  }
}
