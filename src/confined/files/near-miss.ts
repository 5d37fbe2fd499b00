// Finds where an edit's old text would have matched but for spacing or typographic punctuation. The edit is still
// refused: this only makes the hint, which shows the file's real text.
import { clip, codePointName } from "../../base/text.ts";
import { positionsOf } from "./occurrences.ts";

const MAX_SEARCHED_LENGTH = 4_000_000;
const MAX_SHOWN_LINES = 15;
const MAX_SHOWN_WIDTH = 300;

// Dots are left out too, since one ellipsis stands for three of them.
const LEFT_OUT = /[\s\p{Cf}.…]/gu;
const KEPT = /[^\s\p{Cf}.…]/gu;
const LOOK_ALIKES = /[^\S \n]|[\p{Cf}‘-‟‐-―−…]/gu;

function simplified(text: string): string {
  return text
    .replace(LEFT_OUT, "")
    .replace(/[‘-‛]/g, "'")
    .replace(/[“-‟]/g, '"')
    .replace(/[‐-―−]/g, "-");
}

/** Where a position of the simplified text lies in the real one. */
function realPosition(text: string, position: number): number {
  let passed = 0;
  for (const { 0: character, index } of text.matchAll(KEPT)) if ((passed += character.length) > position) return index;
  return text.length;
}

/** Numbered lines from around `position`, which is where the texts begin to differ. */
function linesAround(text: string, start: number, position: number, end: number): string[] {
  const lineOf = (at: number): number => text.slice(0, at).split("\n").length;
  const [differing, last] = [lineOf(position), lineOf(end)];
  const first = Math.max(lineOf(start), differing - 2);
  const column = position - (text.slice(0, position).lastIndexOf("\n") + 1);
  const lines = text.split("\n", Math.min(last, first + MAX_SHOWN_LINES - 1)).slice(first - 1);
  return lines.map((line, index) => {
    const isFarIn = first + index === differing && column > MAX_SHOWN_WIDTH / 2;
    return `${first + index}: ${clip(isFarIn ? `…${line.slice(column - MAX_SHOWN_WIDTH / 3)}` : line, MAX_SHOWN_WIDTH)}`;
  });
}

export function nearMissHint(text: string, oldText: string): string | undefined {
  if (text.length > MAX_SEARCHED_LENGTH) return undefined;
  // The numbers of read_file's lines are easily copied along with them.
  const hasNumbers = oldText.split("\n").every((line) => line === "" || /^\d+\t/.test(line));
  const wanted = (hasNumbers ? oldText.replace(/^\d+\t/gm, "") : oldText).trim();
  const key = simplified(wanted);
  const [found] = positionsOf(simplified(text), key);
  if (found === undefined) return undefined;

  const [start, end] = [realPosition(text, found), realPosition(text, found + key.length - 1)];
  let same = 0;
  while (start + same < end && text[start + same] === wanted[same]) same++;
  const lookAlikes = new Set(text.slice(text.lastIndexOf("\n", start) + 1, end + 1).match(LOOK_ALIKES));
  const names = [...lookAlikes].map((character) => (character === "\t" ? "tabs" : codePointName(character)));
  return [
    `It differs only in ${hasNumbers ? "line numbers, " : ""}spacing or punctuation from these lines${names.length > 0 ? `, which hold ${names.slice(0, 8).join(", ")}` : ""}:`,
    ...linesAround(text, start, start + same, end),
  ].join("\n");
}
