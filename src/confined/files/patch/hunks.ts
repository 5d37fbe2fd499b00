import { fromBytes } from "../../../base/bytes.ts";
import { clip } from "../../../base/text.ts";
import { BOM } from "../source-text.ts";
import { type ByteHunk, type Change, type Placed, toByteHunk } from "./byte-hunk.ts";
import { indentChanges } from "./indentation.ts";
import { fitsExactly, type Line, lineOf, startAtEnd, stripSpace } from "./lines.ts";
import type { Hunk } from "./model.ts";
import { placeHunks } from "./place.ts";
import { overlap, unclearIndentation } from "./refusals.ts";

const MAX_SHOWN_LINES = 15;

interface SourceLine extends Line {
  ending: string;
}

/** A change whose `from` and `to` count the file's lines. */
interface Edit extends Change {
  hunk: ByteHunk;
}

export interface Patched {
  text: string;
  /** A sentence for each hunk that did not fit exactly as it was written. */
  looseMatches: string[];
}

function splitLines(text: string): SourceLine[] {
  return (text.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => {
    const ending = line.endsWith("\r\n") ? "\r\n" : line.endsWith("\n") ? "\n" : "";
    return withEnding(lineOf(line.slice(0, line.length - ending.length)), ending);
  });
}

function withEnding({ text, key }: Line, ending: string): SourceLine {
  return { text, key, ending };
}

function changesAt(lines: readonly Line[], { hunk, start }: Placed, path: string): Change[] {
  if (fitsExactly(lines, hunk.old, start)) return hunk.changes;
  const found = lines.slice(start, start + hunk.old.length);
  const changes = indentChanges(hunk, found);
  if (changes) return changes;
  const shown = found.slice(0, MAX_SHOWN_LINES);
  const listing = shown.map(({ text }, index) => `${start + index + 1}: ${clip(fromBytes(text), 200)}`);
  throw unclearIndentation(hunk, path, start, listing.join("\n"));
}

function describeLooseness(lines: readonly Line[], { hunk, start }: Placed, isReindented: boolean): string | undefined {
  const { old, stated } = hunk;
  const unequal = old.map(({ text }, index) => [text, lines[start + index]?.text ?? ""]).filter(([a, b]) => a !== b);
  const differsInPunctuation = ([a = "", b = ""]: string[]): boolean => stripSpace(a) !== stripSpace(b);
  const ways: string[] = [];
  if (stated && stated.old !== start && lines.length > 0) ways.push(`not ${stated.old + 1}`);
  if (hunk.atEnd && startAtEnd(lines, old) !== start) ways.push("not at the end");
  if (isReindented) ways.push("re-indented to fit");
  else if (!unequal.every(differsInPunctuation)) ways.push("ignoring whitespace");
  if (unequal.some(differsInPunctuation)) ways.push("ignoring Unicode punctuation");
  if (old.length === 0 && hunk.anchors.length > 0 && !hunk.atEnd) ways.push("right below its @@ line");
  if (old.length === 0 && fitsExactly(lines, hunk.new, start)) ways.push("above lines that are the same");
  return ways.length > 0 ? `hunk ${hunk.number} applied at line ${start + 1}, ${ways.join(", ")}.` : undefined;
}

/** Hunks may share context lines, but not a line that they remove or a point at which they insert. */
function applyEdits(lines: readonly SourceLine[], unsorted: readonly Edit[], path: string): SourceLine[] {
  const edits = unsorted.toSorted((a, b) => a.from - b.from || a.to - b.to);
  const middle: SourceLine[] = [];
  let previous: Edit | undefined;
  for (const edit of edits) {
    if (previous && (edit.from < previous.to || edit.to === previous.from))
      throw overlap(previous.hunk, edit.hunk, path, edit.from);
    for (const line of lines.slice(previous?.to ?? edit.from, edit.from)) middle.push(line);
    for (const line of edit.added) middle.push(withEnding(line, lines[Math.max(0, edit.to - 1)]?.ending ?? ""));
    previous = edit;
  }
  return lines.slice(0, edits[0]?.from ?? 0).concat(middle, lines.slice(previous?.to ?? 0));
}

/**
 * `source` and the result have one character for each byte. Lines that stay keep their own bytes and endings. Each
 * section describes the text that the one before it has left.
 */
export function applyHunks(source: string, sections: readonly (readonly Hunk[])[], path: string): Patched {
  const bom = source.startsWith(BOM) ? BOM : "";
  let lines = splitLines(source.slice(bom.length));
  const usualEnding = lines[0]?.ending || "\n";
  const looseMatches: string[] = [];
  let endsBare = lines.at(-1)?.ending === "";
  let hunkCount = 0;
  for (const section of sections) {
    const numbered = section.map((hunk) => toByteHunk(hunk, ++hunkCount, bom !== ""));
    const hunks = numbered.filter((hunk) => hunk.old.length + hunk.new.length > 0);
    const edits: Edit[] = [];
    for (const placed of placeHunks(lines, hunks, path)) {
      const { hunk, start } = placed;
      const changes = changesAt(lines, placed, path);
      for (const { from, to, added } of changes) edits.push({ from: start + from, to: start + to, added, hunk });
      const looseness = describeLooseness(lines, placed, changes !== hunk.changes);
      if (looseness) looseMatches.push(looseness);
      if (hunk.bare && start + hunk.old.length === lines.length) endsBare = hunk.bare.new === true;
    }
    lines = applyEdits(lines, edits, path);
    if (lines.length === 0) endsBare = false;
  }
  const last = endsBare ? lines.length - 1 : -1;
  const texts = lines.map(({ text, ending }, index) => (index === last ? text : text + (ending || usualEnding)));
  return { text: bom + texts.join(""), looseMatches };
}
