// Wraps text on which the person decides. Its rows are counted to know what is on screen, so none may be wider than
// the terminal, and terminals disagree about widths. Every character that could be wide therefore counts as wide.
import type { Line, Span, Tone } from "./style.ts";

// Latin, Greek and Cyrillic end here.
const LAST_NARROW = 0x52f;
const NEAR_SPACE = 16;

interface Cell {
  tone: Tone;
  character: string;
}

const mostColumnsOf = (character: string): number => ((character.codePointAt(0) ?? 0) <= LAST_NARROW ? 1 : 2);

/** Where the row that begins at `start` ends. That is after a space if one is near. */
function endOfRow(cells: readonly Cell[], start: number, room: number): number {
  let used = 0;
  let afterSpace: number | undefined;
  for (let end = start; end < cells.length; end++) {
    const character = cells[end]?.character ?? "";
    used += mostColumnsOf(character);
    if (used > room && end > start) return afterSpace !== undefined && end - afterSpace < NEAR_SPACE ? afterSpace : end;
    if (character === " ") afterSpace = end + 1;
  }
  return cells.length;
}

/** In a command, it matters whether a row was broken at a space: `/tmp/x /` is not `/tmp/x/`. */
function markSpace(cell: Cell | undefined): void {
  if (cell?.tone === "bold" && cell.character === " ") Object.assign(cell, { tone: "dim", character: "␣" });
}

function spansOf(cells: readonly Cell[]): Span[] {
  const spans: [Tone, string][] = [];
  for (const { tone, character } of cells) {
    const last = spans.at(-1);
    if (last?.[0] === tone) last[1] += character;
    else spans.push([tone, character]);
  }
  return spans;
}

/** The gutters are the screen's own marks, of one column each. */
export function wrapExactly({ gutter = [], continuation = [], spans }: Line, columns: number): Span[][] {
  const cells = spans.flatMap(([tone, text]) => Array.from(text, (character) => ({ tone, character })));
  const rows: Span[][] = [];
  let start = 0;
  do {
    const margin = start === 0 ? gutter : continuation;
    const end = endOfRow(cells, start, columns - margin.reduce((sum, [, text]) => sum + text.length, 0));
    if (start > 0) markSpace(cells[start]);
    if (end < cells.length) markSpace(cells[end - 1]);
    rows.push([...margin, ...spansOf(cells.slice(start, end))]);
    start = end;
  } while (start < cells.length);
  return rows;
}
