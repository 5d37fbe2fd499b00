// Turns what a program writes to its terminal into what a person would see, as text that only grows. A row is given out
// when it scrolls away or when someone looks, so a thousand redraws in between come out as the last one.
import xterm, { type IBuffer, type Terminal } from "@xterm/headless";
import { clip } from "../../base/text.ts";
import type { TerminalSize } from "../../os/pty.ts";
import { limitSequences, MAX_ROW_LENGTH } from "./limits.ts";

const SCROLLBACK = 10_000;
// A piece cannot scroll more rows than half of the scrollback has room for.
const PIECE_BYTES = 4096;

/** What has been given out already. */
interface Shown {
  /** The text of each row, by its number in the buffer. */
  rows: Map<number, string>;
  /** The row whose line has not been ended yet. */
  openRow: number | undefined;
  /** The last picture of a full-screen program. */
  picture: string;
}

function rowText(buffer: IBuffer, row: number): string {
  return clip(buffer.getLine(row)?.translateToString(true) ?? "", MAX_ROW_LENGTH);
}

/** The text that brings `shown` up to date with one row. */
function updateRow(shown: Shown, buffer: IBuffer, row: number): string {
  const line = rowText(buffer, row);
  const before = shown.rows.get(row);
  const continues = shown.openRow === row && line.startsWith(before ?? "");
  shown.rows.set(row, line);
  const isUnchangedOrErased = line === before || (line === "" && before !== undefined);
  if (isUnchangedOrErased && !continues) return "";

  let text = line;
  const wrapsFromOpenRow = shown.openRow === row - 1 && buffer.getLine(row)?.isWrapped;
  if (continues) text = line.slice(before?.length);
  else if (shown.openRow !== undefined && !wrapsFromOpenRow) text = `\n${line}`;

  const staysOpen = row === buffer.baseY + buffer.cursorY || buffer.getLine(row + 1)?.isWrapped;
  shown.openRow = staysOpen ? row : undefined;
  return staysOpen ? text : `${text}\n`;
}

/** The text that brings `shown` up to date with the screen of a full-screen program. */
function updatePicture(shown: Shown, rows: readonly string[]): string {
  const trimmed = rows.map((row) => row.trimEnd()).join("\n");
  const picture = `${trimmed.trimEnd()}\n`;
  const lineEnd = shown.openRow === undefined ? "" : "\n";
  const text = picture === shown.picture ? "" : lineEnd + picture;
  shown.picture = picture;
  shown.openRow = undefined;
  return text;
}

export class TerminalText {
  readonly #terminal: Terminal;
  readonly #shown: Shown = { rows: new Map(), openRow: undefined, picture: "" };
  /** The rows before this one have scrolled away, and have been given out. */
  #firstLiveRow = 0;
  /** What the current `write` will resolve with. */
  #text = "";

  /** `onReport` takes the terminal's answers to a program's queries. */
  constructor({ rows, columns }: TerminalSize, onReport: (text: string) => void) {
    const options = { rows, cols: columns, scrollback: SCROLLBACK, allowProposedApi: true, logLevel: "off" } as const;
    this.#terminal = new xterm.Terminal(options);
    this.#terminal.onData(onReport);
    limitSequences(this.#terminal);
    // When a program scrolls the whole screen away, xterm.js keeps none of it in the scrollback.
    this.#terminal.parser.registerCsiHandler({ final: "S" }, ([count]) => {
      if (Number(count) >= rows) this.#text += this.#updateScreen(this.#shown);
      return false;
    });
  }

  /** Takes the bytes in, and resolves with the text that has scrolled away. */
  async write(bytes: Buffer): Promise<string> {
    this.#text = "";
    for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
      this.#terminal.write(bytes.subarray(start, start + PIECE_BYTES), () => this.#takeScrolledRows());
    }
    await new Promise<void>((resolve) => this.#terminal.write("", resolve));
    return this.#text;
  }

  /** What the screen shows that has not been given out. */
  pending(): string {
    return this.#updateScreen({ ...this.#shown, rows: new Map(this.#shown.rows) });
  }

  markPendingShown(): void {
    this.#updateScreen(this.#shown);
  }

  #updateRows(shown: Shown, buffer: IBuffer, end: number): string {
    let text = "";
    for (let row = this.#firstLiveRow; row < end; row++) text += updateRow(shown, buffer, row);
    return text;
  }

  #updateScreen(shown: Shown): string {
    const { active } = this.#terminal.buffer;
    const rows = Array.from({ length: this.#terminal.rows }, (_, index) => rowText(active, active.baseY + index));
    if (active.type === "alternate") return updatePicture(shown, rows);
    const lastUsed = Math.max(active.cursorY, rows.findLastIndex(Boolean));
    return this.#updateRows(shown, active, active.baseY + lastUsed + 1);
  }

  #takeScrolledRows(): void {
    const { normal } = this.#terminal.buffer;
    this.#text += this.#updateRows(this.#shown, normal, normal.baseY);
    const firstLiveRow = Math.max(this.#firstLiveRow, normal.baseY);
    if (normal.baseY > SCROLLBACK / 2) this.#emptyScrollback();

    // Rows are numbered anew when the scrollback is emptied, here or by the program.
    const shift = firstLiveRow - normal.baseY;
    const liveRows = [...this.#shown.rows].filter(([row]) => row >= firstLiveRow);
    this.#shown.rows = new Map(liveRows.map(([row, line]) => [row - shift, line]));
    if (this.#shown.openRow !== undefined) this.#shown.openRow -= shift;
    this.#firstLiveRow = normal.baseY;
  }

  #emptyScrollback(): void {
    this.#terminal.options.scrollback = 0;
    this.#terminal.options.scrollback = SCROLLBACK;
  }
}
