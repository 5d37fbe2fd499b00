// Decides where each hunk of a file goes. A hunk needs one place, and neither its order in the patch nor its nearness
// to the stated line counts. What a patch says of itself (its line numbers, its exact white space) picks between
// places only when it is true of every hunk.
import { PaddockError } from "../../../base/errors.ts";
import { noMatch } from "../source-text.ts";
import { anchoredFits, anchorLines, between, isOutOfReach, rising } from "./anchored.ts";
import { appliedAt } from "./applied.ts";
import type { ByteHunk, Placed, Stated } from "./byte-hunk.ts";
import { type IndexedFile, indexFile } from "./indexed-file.ts";
import { fitsExactly, fitsLoosely, indentOf, isBlank, type Line, lineOf, startAtEnd } from "./lines.ts";
import {
  alreadyApplied,
  anchorOutsideAnchor,
  noContext,
  notAtEnd,
  outsideAnchor,
  severalPlaces,
  weakContext,
} from "./refusals.ts";

const textsOf = (lines: readonly Line[]): string[] => lines.map(({ text }) => text);

function fitsAsStated({ lines, index, outline }: IndexedFile, { old, heading }: ByteHunk, start: number): boolean {
  if (!fitsLoosely(lines, old, start)) return false;
  if (!fitsExactly(lines, old, start) && index.fits(old).exact.length > 0) return false;
  return !heading || outline.hasHeading(start, heading) || outline.fitsUnder(heading, index.fits(old)).length === 0;
}

/** With no old lines, a header can only be checked against itself. Some authors leave out what earlier hunks add. */
function insertsAsStated(
  { lines, outline }: IndexedFile,
  { heading }: ByteHunk,
  stated: Stated,
  growth: number,
): boolean {
  if (stated.old > lines.length || ![growth, 0].includes(stated.new - stated.old)) return false;
  return outline.hasHeading(stated.old, heading) || !outline.isHeading(heading);
}

function areNumbersRight(file: IndexedFile, hunks: readonly ByteHunk[]): boolean {
  let growth = 0;
  for (const hunk of hunks.toSorted((a, b) => (a.stated?.old ?? 0) - (b.stated?.old ?? 0))) {
    const { stated } = hunk;
    if (!stated) continue;
    if (!(hunk.old.length > 0 ? fitsAsStated(file, hunk, stated.old) : insertsAsStated(file, hunk, stated, growth)))
      return false;
    growth += hunk.new.length - hunk.old.length;
  }
  return true;
}

function headsOf(file: IndexedFile, { anchors, number }: ByteHunk): readonly number[] {
  const heads = anchorLines(file, anchors);
  if (heads.length > 0) return heads;
  const places = anchors.length > 1 ? anchorLines(file, anchors.slice(-1)) : [];
  if (places.length > 0) throw anchorOutsideAnchor(number, file.path, places);
  throw noMatch(`The @@ line of hunk ${number}`, file.path, textsOf(file.lines), textsOf(anchors.slice(-1)));
}

function insertionPoints(file: IndexedFile, hunk: ByteHunk): readonly number[] {
  if (hunk.atEnd || file.lines.length === 0) return [file.lines.length];
  if (hunk.anchors.length === 0) throw noContext(hunk, file.path);
  return headsOf(file, hunk).map((head) => head + 1);
}

function missing(file: IndexedFile, hunk: ByteHunk): PaddockError {
  const error = noMatch(`The old text of hunk ${hunk.number}`, file.path, textsOf(file.lines), textsOf(hunk.old));
  const [applied] = file.index.fits(hunk.new).exact;
  if (applied === undefined) return error;
  const hint = `Its new text is at line ${applied + 1}, so it may be applied already. ${error.hint}`;
  return new PaddockError(error.code, error.message, hint);
}

/** Whether a hunk only adds lines, beside lines with no letter or digit. An added line that lost its `+` looks so. */
function hasWeakContext({ old, changes }: ByteHunk): boolean {
  const onlyAdds = changes.length > 0 && changes.every(({ from, to }) => from === to);
  return onlyAdds && old.every(({ key }) => !/[a-z\d\x80-\xff]/i.test(key));
}

/** Such context counts only as the whole file, right below an anchor, or as the line that closes the anchor's block. */
function weakFits(file: IndexedFile, hunk: ByteHunk, heads: readonly number[]): number[] {
  const { lines, outline } = file;
  if (hunk.old.length === lines.length && fitsLoosely(lines, hunk.old, 0)) return [0];
  const { exact } = file.index.fits(hunk.old);
  const fitsFor = (head: number): number[] => {
    const end = outline.blockEnd(head) ?? head + 1;
    // Beside a fit right below the anchor, every other one in the block is a rival.
    return between(exact, fitsExactly(lines, hunk.old, head + 1) ? head + 1 : end, end);
  };
  const fitting = rising(heads.flatMap(fitsFor));
  if (fitting.length === 0) throw weakContext(hunk, file.path);
  return fitting;
}

/** Every place that a hunk can mean, when its line number does not decide. There is at least one. */
function candidatesOf(file: IndexedFile, hunk: ByteHunk): readonly number[] {
  const { lines, index, outline } = file;
  if (hunk.old.length === 0) return insertionPoints(file, hunk);
  const heads = hunk.anchors.length > 0 ? headsOf(file, hunk) : undefined;
  const fits = index.fits(hunk.old);
  const last = hunk.atEnd || hunk.bare?.old ? startAtEnd(lines, hunk.old) : undefined;
  if (last !== undefined && last >= (heads?.[0] ?? 0)) return [last];
  if (hasWeakContext(hunk)) return weakFits(file, hunk, heads ?? []);
  if (fits.loose.length === 0) throw missing(file, hunk);
  if (heads) {
    const starts = anchoredFits(file, heads, hunk, fits);
    if (starts.length === 0) throw outsideAnchor(hunk, file.path, fits.loose);
    return starts;
  }
  if (!hunk.heading || !hunk.stated) return fits.loose;
  const underHeading = outline.fitsUnder(hunk.heading, fits);
  const isContradicted =
    fitsLoosely(lines, hunk.old, hunk.stated.old) && !outline.hasHeading(hunk.stated.old, hunk.heading);
  return underHeading.length > 0 && !isContradicted ? underHeading : fits.loose;
}

/** Whether a hunk that touches the left margin may be the lines at `start`, with their indentation taken off. */
function mayBeUnindented({ lines }: IndexedFile, hunk: ByteHunk, start: number): boolean {
  const isDeeper = (line: Line, index: number): boolean =>
    isBlank(line) || indentOf(lines[start + index] ?? line).length > indentOf(line).length;
  const touchesMargin = hunk.old.concat(hunk.new).some((line) => !isBlank(line) && indentOf(line) === "");
  return touchesMargin && !hunk.old.every(isBlank) && hunk.old.every(isDeeper);
}

function exactAmong(file: IndexedFile, hunk: ByteHunk, starts: readonly number[]): readonly number[] {
  if (starts.some((start) => mayBeUnindented(file, hunk, start))) return starts;
  // An anchor with no block means the first place after it, so there a loose fit stays a rival of a later exact one.
  if (anchorLines(file, hunk.anchors).some((head) => file.outline.blockEnd(head) === undefined)) return starts;
  return starts.filter((start) => fitsExactly(file.lines, hunk.old, start));
}

function removedLines({ changes }: ByteHunk, start: number): number[] {
  return changes.flatMap(({ from, to }) => Array.from({ length: to - from }, (_, index) => start + from + index));
}

/** The lines that must reach a hunk. A heading is not asked when git would write it there, or the number is right. */
function namedLines(file: IndexedFile, { hunk, start }: Placed): readonly number[] {
  const { anchors, heading, stated } = hunk;
  if (hunk.old.length === 0) return [];
  if (anchors.length > 0) return anchorLines(file, anchors);
  if (!/\w/.test(heading) || stated?.old === start || file.outline.hasHeading(start, heading)) return [];
  return file.outline.placesOf(lineOf(heading));
}

function checkPlace(file: IndexedFile, placed: Placed): void {
  const { hunk, start } = placed;
  if (hunk.changes.length === 0) return;
  const applied = appliedAt(file, placed);
  if (applied !== undefined) throw alreadyApplied(hunk, file.path, applied, start);
  if (isOutOfReach(file, namedLines(file, placed), placed)) throw outsideAnchor(hunk, file.path, [start]);
  const hasContext = hunk.changes.some(({ from, to }) => from > 0 || to < hunk.old.length);
  if (hunk.atEnd && !hasContext && startAtEnd(file.lines, hunk.old) !== start) throw notAtEnd(hunk, file.path, start);
}

export function placeHunks(lines: readonly Line[], hunks: readonly ByteHunk[], path: string): Placed[] {
  const file = indexFile(path, lines, hunks);
  const numbersAreRight = areNumbersRight(file, hunks);
  const options = hunks.map((hunk) => {
    const isDecided = numbersAreRight && hunk.anchors.length === 0 && !hunk.atEnd;
    return { hunk, starts: isDecided && hunk.stated ? [hunk.stated.old] : candidatesOf(file, hunk) };
  });
  const isExact = options.every(({ hunk, starts }) =>
    starts.length > 1 ? file.index.fits(hunk.old).exact.length > 0 : fitsExactly(lines, hunk.old, starts[0] ?? 0),
  );
  const taken = new Set(
    options.flatMap(({ hunk, starts }) => (starts.length === 1 ? removedLines(hunk, starts[0] ?? 0) : [])),
  );

  function choose(hunk: ByteHunk, starts: readonly number[]): number {
    if (starts.length === 1) return starts[0] ?? 0;
    const free = starts.filter((start) => !removedLines(hunk, start).some((line) => taken.has(line)));
    const [only, rival] = free.length > 1 && numbersAreRight && isExact ? exactAmong(file, hunk, free) : free;
    if (only === undefined || rival !== undefined) throw severalPlaces(hunk, path, starts);
    return only;
  }

  const placed = options.map(({ hunk, starts }) => ({ hunk, start: choose(hunk, starts) }));
  for (const each of placed) checkPlace(file, each);
  return placed;
}
