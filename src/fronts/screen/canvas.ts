import { layOut } from "./layout.ts";
import { type Line, paint, type Span, widthOf } from "./style.ts";

/** A terminal's own scrollback, above a few live rows that are drawn again and again. */
export class Canvas {
  readonly #output: NodeJS.WriteStream;
  readonly #colour: boolean;
  /** The widths of the live rows above the cursor's row. */
  #widths: number[] = [];
  #cursorColumn = 0;

  constructor(output: NodeJS.WriteStream, colour: boolean) {
    this.#output = output;
    this.#colour = colour;
  }

  /** One short of the width, so that no row ever leaves the terminal about to wrap. */
  get columns(): number {
    return (this.#output.columns || 80) - 1;
  }

  /** The most live rows that it draws. One row stays for the newest line of the scrollback. */
  get rows(): number {
    return Math.max(1, (this.#output.rows || 24) - 1);
  }

  /** Forgets the live rows, once the terminal has been cleared. */
  reset(): void {
    this.#widths = [];
    this.#cursorColumn = 0;
  }

  /** Replaces the live rows with `committed` and the new `live` ones. The cursor stays on the last row. */
  draw(committed: readonly Line[], live: readonly Line[], cursorColumn: number): void {
    // A terminal that has become narrower has wrapped the rows that were drawn before.
    const width = this.columns + 1;
    const above = this.#widths.reduce(
      (sum, row) => sum + Math.max(1, Math.ceil(row / width)),
      Math.floor(this.#cursorColumn / width),
    );
    const rowsOf = (lines: readonly Line[]): Span[][] => lines.flatMap((line) => layOut(line, this.columns));
    const liveRows = rowsOf(live).slice(-this.rows);
    const text = [...rowsOf(committed), ...(liveRows.length > 0 ? liveRows : [[]])]
      .map((row) => paint(row, this.#colour))
      .join("\r\n");
    // Erasing from the second column keeps tmux from taking it for a cleared screen, and saving the old rows.
    const erase = `\r${above > 0 ? `\x1b[${above}A` : ""}\x1b[K\x1b[C\x1b[J\r`;
    this.#output.write(`${erase}${text}\x1b[${cursorColumn + 1}G`);
    this.#widths = liveRows.slice(0, -1).map(widthOf);
    this.#cursorColumn = cursorColumn;
  }
}
