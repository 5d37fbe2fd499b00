// Lines are built as spans of plain text, so that they can be measured and cut before any colour is added.
import stringWidth from "string-width";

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
