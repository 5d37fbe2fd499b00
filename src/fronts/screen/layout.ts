// Cuts or wraps a line to the width of a terminal.
import stringWidth from "string-width";
import { type Line, type Span, widthOf } from "./style.ts";
import { wrapExactly } from "./wrap.ts";

const segmenter = new Intl.Segmenter();

/** The longest start of `text` that fits in `columns`. */
function fitText(text: string, columns: number): string {
  if (/^[ -~]*$/.test(text)) return text.slice(0, Math.max(0, columns));
  let used = 0;
  for (const { segment, index } of segmenter.segment(text)) {
    used += stringWidth(segment);
    if (used > columns) return text.slice(0, index);
  }
  return text;
}

function splitAt(spans: readonly Span[], columns: number): [Span[], Span[]] {
  const head: Span[] = [];
  for (const [index, [tone, text]] of spans.entries()) {
    const part = fitText(text, columns - widthOf(head));
    if (part.length === text.length) {
      head.push([tone, part]);
      continue;
    }
    // Break after a space where one is near.
    const space = part.lastIndexOf(" ");
    const kept = space > 0 && part.length - space < 16 ? part.slice(0, space + 1) : part;
    return [
      [...head, [tone, kept]],
      [[tone, text.slice(kept.length)], ...spans.slice(index + 1)],
    ];
  }
  return [head, []];
}

/** The rows that a line takes on a terminal `columns` wide. */
export function layOut(line: Line, columns: number): Span[][] {
  if (line.continuation) return wrapExactly(line, columns);
  const { gutter = [], spans, cut } = line;
  const room = Math.max(8, columns - widthOf(gutter));
  if (widthOf(spans) <= room) return [[...gutter, ...spans]];
  if (cut) return [[...gutter, ...splitAt(spans, room - 1)[0], ["dim", "…"]]];
  const rows: Span[][] = [];
  for (let rest = spans; rest.length > 0;) {
    const indent: Span[] = rows.length > 0 ? [["dim", "  ↳ "]] : [];
    const [row, after] = splitAt(rest, room - widthOf(indent));
    rows.push([...gutter, ...indent, ...row]);
    rest = after;
  }
  return rows;
}
