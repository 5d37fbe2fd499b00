// Where a hunk with `@@` anchors can go. An anchor that opens an indented block means that block. Any other means the
// first place after it, as far as it reaches.
import type { ByteHunk, Placed } from "./byte-hunk.ts";
import type { IndexedFile } from "./indexed-file.ts";
import { firstAtLeast, type Fits } from "./line-index.ts";
import type { Line } from "./lines.ts";
import { reaches } from "./reach.ts";

const between = (numbers: readonly number[], first: number, last: number): number[] =>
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
    const nextAfter = (head: number): number[] =>
      firstFrom(places, head + 1).filter((at) => reaches(file, head, at, 1));
    heads = rising(inside.length > 0 ? inside : heads.flatMap(nextAfter));
  }
  return heads ?? [];
}

function fitsBelow(file: IndexedFile, head: number, hunk: ByteHunk, fits: Fits, found: Set<number>): number[] {
  const isReached = (start: number): boolean => found.has(start) || reaches(file, head, start, hunk.old.length);
  const end = file.outline.blockEnd(head);
  if (end === undefined) return [...firstFrom(fits.loose, head), ...firstFrom(fits.exact, head)].filter(isReached);
  const inside = between(fits.loose, head, end - 1);
  if (inside.length > 0) return inside;
  return firstFrom(fits.loose, end).some(isReached) ? between(fits.loose, end, Infinity) : [];
}

export function anchoredFits(file: IndexedFile, heads: readonly number[], hunk: ByteHunk, fits: Fits): number[] {
  const found = new Set<number>();
  const headsAbove = firstAtLeast(heads, (fits.loose.at(-1) ?? -1) + 1);
  for (let index = headsAbove - 1; index >= 0 && found.size < fits.loose.length; index--)
    for (const start of fitsBelow(file, heads[index] ?? 0, hunk, fits, found)) found.add(start);
  return rising(found);
}

/** Whether the file has the lines that a hunk's anchors or heading name, and none of them reaches `start`. */
export function isOutOfReach(file: IndexedFile, heads: readonly number[], { hunk, start }: Placed): boolean {
  const { length } = hunk.old;
  const above = between(heads, 0, start + length - 1);
  return heads.length > 0 && above.findLast((head) => reaches(file, head, start, length)) === undefined;
}
