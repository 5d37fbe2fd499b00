// Lines are built as spans of plain text, so that they can be measured and cut before any colour is added.
import stringWidth from "string-width";
import { wrapExactly } from "./wrap.ts";

const CODES = {
  plain: "",
  bold: "1",
  dim: "2",
  red: "31",
  green: "32",
  yellow: "33",
  blue: "34",
  magenta: "35",
  cyan: "36",
  alert: "1;33",
};
export type Tone = keyof typeof CODES;

/** Its text has been through `visible`. */
export type Span = readonly [tone: Tone, text: string];

export interface Line {
  /** Repeated on each row when the line wraps, so that no row can pass for a line of its own. */
  gutter?: Span[];
  /** For text on which the person decides: the gutter of the rows after the first. See `wrapExactly`. */
  continuation?: Span[];
  spans: Span[];
  /** Cut at the edge of the terminal, not wrapped. */
  cut?: boolean;
}

export function wantsColour(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
}

export function paint(spans: readonly Span[], colour: boolean): string {
  return spans
    .map(([tone, text]) => (colour && tone !== "plain" && text !== "" ? `\x1b[${CODES[tone]}m${text}\x1b[0m` : text))
    .join("");
}

export function widthOf(spans: readonly Span[]): number {
  return spans.reduce((sum, [, text]) => sum + stringWidth(text), 0);
}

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
