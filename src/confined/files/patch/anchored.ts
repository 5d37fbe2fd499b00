// Where a hunk with `@@` anchors can go. An anchor that opens an indented block means that block. Any other means the
// first place after it, as far as it reaches.
import type { ByteHunk, Placed } from "./byte-hunk.ts";
import type { IndexedFile } from "./indexed-file.ts";
import { firstAtLeast, type Fits } from "./line-index.ts";
import type { Line } from "./lines.ts";
import { reaches } from "./reach.ts";

export const between = (numbers: readonly number[], first: number, last: number): number[] =>
  numbers.slice(firstAtLeast(numbers, first), firstAtLeast(numbers, last + 1));

const firstFrom = (numbers: readonly number[], first: number): number[] => {
  const index = firstAtLeast(numbers, first);
  return numbers.slice(index, index + 1);
};

export const rising = (numbers: Iterable<number>): number[] => [...new Set(numbers)].toSorted((a, b) => a - b);

/** The lines that the last anchor can mean, when each is looked for below the one before. */
export function anchorLines(file: IndexedFile, anchors: readonly Line[]): readonly number[] {
  const { outline } = file;
  let heads: readonly number[] | undefined;
  for (const anchor of anchors) {
    const places = outline.placesOf(anchor);
    if (!heads) {
      heads = places;
      continue;
    }
    const inside = heads.flatMap((head) => between(places, head + 1, (outline.blockEnd(head) ?? head) - 1));
    const outer = heads;
    const next = rising(outer.flatMap((head) => firstFrom(places, head + 1)));
    heads = inside.length > 0 ? rising(inside) : next.filter((place) => isReached(file, outer, place, 1));
  }
  return heads ?? [];
}

/** Whether the nearest of `heads` that is not below the `length` lines at `start` reaches them. */
function isReached(file: IndexedFile, heads: readonly number[], start: number, length: number): boolean {
  const head = heads[firstAtLeast(heads, start + 1) - 1];
  return head !== undefined && reaches(file, head, start, length);
}

export function anchoredFits(file: IndexedFile, heads: readonly number[], hunk: ByteHunk, fits: Fits): number[] {
  const verdicts = new Map<number, boolean>();
  function isMeant(start: number): boolean {
    if (!verdicts.has(start)) verdicts.set(start, isReached(file, heads, start, hunk.old.length));
    return verdicts.get(start) === true;
  }
  function fitsBelow(head: number): number[] {
    const end = file.outline.blockEnd(head);
    if (end === undefined) return [...firstFrom(fits.loose, head), ...firstFrom(fits.exact, head)].filter(isMeant);
    const inside = between(fits.loose, head, end - 1);
    if (inside.length > 0) return inside;
    return firstFrom(fits.loose, end).some(isMeant) ? between(fits.loose, end, Infinity) : [];
  }

  const found = new Set<number>();
  const headsAbove = firstAtLeast(heads, (fits.loose.at(-1) ?? -1) + 1);
  for (let index = headsAbove - 1; index >= 0 && found.size < fits.loose.length; index--)
    for (const start of fitsBelow(heads[index] ?? 0)) found.add(start);
  return rising(found);
}

/** Whether the file has the lines that a hunk's anchors or heading name, and none of them reaches it or is in it. */
export function isOutOfReach(file: IndexedFile, heads: readonly number[], { hunk, start }: Placed): boolean {
  const { length } = hunk.old;
  if (heads.length === 0 || isReached(file, heads, start, length)) return false;
  return between(heads, 0, start + length - 1).every((head) => start >= (file.outline.blockEnd(head) ?? head + 1));
}
