// A patch that is sent twice must not add its lines again, or move on to the next copy of its old text.
import { anchorLines } from "./anchored.ts";
import type { Placed } from "./byte-hunk.ts";
import type { IndexedFile } from "./indexed-file.ts";
import { firstAtLeast } from "./line-index.ts";
import { fitsExactly, fitsLoosely, startAtEnd } from "./lines.ts";

/** Where the new text lies around the old, as it does once a hunk that keeps its old lines has been applied. */
function appliedAround({ lines }: IndexedFile, { hunk, start }: Placed): number | undefined {
  const { old, changes } = hunk;
  const growth = hunk.new.length - old.length;
  const isExact = fitsExactly(lines, old, start);
  for (let at = start - growth; !isExact && at <= start; at++) if (fitsExactly(lines, hunk.new, at)) return at;
  if (growth <= 0) return undefined;
  if (old.length === 0) {
    const at = hunk.atEnd ? start - growth : start;
    return !hunk.stated && fitsExactly(lines, hunk.new, at) ? at : undefined;
  }
  // Only a hunk with context on one side can fit twice like this. `diff` writes one only at an end of the file.
  const before = changes[0]?.to === 0 ? changes[0].added.length : 0;
  if (before === 0 && changes.at(-1)?.from !== old.length) return undefined;
  return (isExact ? fitsExactly : fitsLoosely)(lines, hunk.new, start - before) ? start - before : undefined;
}

/** Where the new text is at the place that the hunk names, while its old text was found at another. */
function appliedElsewhere(file: IndexedFile, { hunk, start }: Placed): number | undefined {
  const { lines, index, outline } = file;
  const { stated, heading } = hunk;
  if (hunk.old.length === 0 || hunk.new.length === 0 || stated?.old === start) return undefined;
  if (hunk.atEnd && startAtEnd(lines, hunk.old) !== start) return startAtEnd(lines, hunk.new);
  const atStated = stated && [stated.old, stated.new].find((at) => at !== start && fitsLoosely(lines, hunk.new, at));
  if (atStated !== undefined) return atStated;
  if (hunk.changes.every(({ added }) => added.length === 0)) return undefined;
  if (heading && !outline.hasHeading(start, heading)) return outline.fitsUnder(heading, index.fits(hunk.new))[0];
  const heads = anchorLines(file, hunk.anchors);
  const head = heads[firstAtLeast(heads, start + 1) - 1];
  if (head === undefined || hunk.atEnd || start < (outline.blockEnd(head) ?? 0)) return undefined;
  const { exact } = index.fits(hunk.new);
  const first = exact[firstAtLeast(exact, head)];
  return first !== undefined && first < start ? first : undefined;
}

/** Where a hunk seems to have been applied before, although its old text still fits. */
export function appliedAt(file: IndexedFile, placed: Placed): number | undefined {
  return appliedAround(file, placed) ?? appliedElsewhere(file, placed);
}
