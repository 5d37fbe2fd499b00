// Where a hunk with `@@` anchors can go. An anchor that opens an indented block means that block. Any other means the
// first place after it.
import type { ByteHunk } from "./byte-hunk.ts";
import { firstAtLeast, type Fits } from "./line-index.ts";
import type { Line } from "./lines.ts";
import type { Outline } from "./outline.ts";

const between = (numbers: readonly number[], first: number, last: number): number[] =>
  numbers.slice(firstAtLeast(numbers, first), firstAtLeast(numbers, last + 1));

const firstFrom = (numbers: readonly number[], first: number): number[] => {
  const index = firstAtLeast(numbers, first);
  return numbers.slice(index, index + 1);
};

export const rising = (numbers: Iterable<number>): number[] => [...new Set(numbers)].toSorted((a, b) => a - b);

/** The lines that the last anchor can mean, when each is looked for below the one before. */
export function anchorLines(outline: Outline, anchors: readonly Line[]): readonly number[] {
  let heads: readonly number[] | undefined;
  for (const anchor of anchors) {
    const places = outline.placesOf(anchor);
    if (!heads) {
      heads = places;
      continue;
    }
    const inside = heads.flatMap((head) => between(places, head + 1, (outline.blockEnd(head) ?? head) - 1));
    heads = rising(inside.length > 0 ? inside : heads.flatMap((head) => firstFrom(places, head + 1)));
  }
  return heads ?? [];
}

function fitsBelow(outline: Outline, head: number, hunk: ByteHunk, fits: Fits): number[] {
  const end = outline.blockEnd(head);
  if (end === undefined) return [...firstFrom(fits.loose, head), ...firstFrom(fits.exact, head)];
  const inside = between(fits.loose, head, end - 1);
  if (inside.length > 0) return inside;
  // Lines that are all indented would be in some other block. A line that is not shows that the author left this one.
  const [next] = firstFrom(fits.loose, end);
  const leavesBlock = next !== undefined && hunk.old.some((_, index) => !outline.isDeeper(next + index, head));
  return leavesBlock ? between(fits.loose, end, Infinity) : [];
}

export function anchoredFits(outline: Outline, heads: readonly number[], hunk: ByteHunk, fits: Fits): number[] {
  const found = new Set<number>();
  const headsAbove = firstAtLeast(heads, (fits.loose.at(-1) ?? -1) + 1);
  for (let index = headsAbove - 1; index >= 0 && found.size < fits.loose.length; index--)
    for (const start of fitsBelow(outline, heads[index] ?? 0, hunk, fits)) found.add(start);
  return rising(found);
}
