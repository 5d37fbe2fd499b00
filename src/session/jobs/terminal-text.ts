// Turns what a program writes to its terminal into what a person would see, as text that only grows. A row is told when
// it scrolls away or when someone looks, so a thousand redraws in between come out as the last one.
import xterm, { type IBuffer, type Terminal } from "@xterm/headless";
import type { TerminalSize } from "../../os/pty.ts";

const SCROLLBACK = 10_000;
// A piece cannot scroll more rows than the scrollback has room for.
const PIECE_BYTES = 4096;

interface Told {
  /** By row of the buffer. */
  rows: Map<number, string>;
  /** The row whose line is not ended yet. */
  open: number | undefined;
  /** The last picture of a full-screen program. */
  picture: string;
}

export class TerminalText {
  readonly #terminal: Terminal;
  readonly #emit: (text: string) => void;
  #told: Told = { rows: new Map(), open: undefined, picture: "" };
  /** Rows before this one have scrolled away, and are told. */
  #settled = 0;

  /** `reply` takes the terminal's answers to a program's queries. */
  constructor({ rows, columns }: TerminalSize, emit: (text: string) => void, reply: (text: string) => void) {
    this.#terminal = new xterm.Terminal({
      rows,
      cols: columns,
      scrollback: SCROLLBACK,
      allowProposedApi: true,
      logLevel: "off",
    });
    this.#terminal.onData(reply);
    this.#emit = emit;
  }

  /** Resolves when the bytes, and all before them, have been taken in. */
  write(bytes: Buffer): Promise<void> {
    for (let at = 0; at < bytes.length; at += PIECE_BYTES)
      this.#terminal.write(bytes.subarray(at, at + PIECE_BYTES), () => this.#settle());
    return new Promise((resolve) => this.#terminal.write("", resolve));
  }

  #rowsBetween(told: Told, buffer: IBuffer, end: number): string {
    const cursorRow = buffer.baseY + buffer.cursorY;
    let text = "";
    for (let row = this.#settled; row < end; row++) {
      const [line, before] = [buffer.getLine(row)?.translateToString(true) ?? "", told.rows.get(row)];
      const goesOn = told.open === row && line.startsWith(before ?? "");
      if (line === before && !goesOn) continue;
      const wrapsHere = told.open === row - 1 && buffer.getLine(row)?.isWrapped;
      told.rows.set(row, line);
      if (line === "" && before !== undefined && !goesOn) continue;
      text += goesOn ? line.slice(before?.length) : (told.open === undefined || wrapsHere ? "" : "\n") + line;
      told.open = row === cursorRow || buffer.getLine(row + 1)?.isWrapped ? row : undefined;
      if (told.open === undefined) text += "\n";
    }
    return text;
  }

  #settle(): void {
    const { normal } = this.#terminal.buffer;
    this.#emit(this.#rowsBetween(this.#told, normal, normal.baseY));
    const before = Math.max(this.#settled, normal.baseY);
    if (normal.baseY > SCROLLBACK / 2) {
      this.#terminal.options.scrollback = 0;
      this.#terminal.options.scrollback = SCROLLBACK;
    }
    // Rows are numbered anew when the scrollback is emptied, here or by the program.
    const shift = before - normal.baseY;
    const { rows, open } = this.#told;
    this.#told.rows = new Map([...rows].flatMap(([row, line]) => (row >= before ? [[row - shift, line]] : [])));
    this.#told.open = open === undefined ? open : open - shift;
    this.#settled = normal.baseY;
  }

  #untold(told: Told): string {
    const { active } = this.#terminal.buffer;
    const rows = Array.from(
      { length: this.#terminal.rows },
      (_, row) => active.getLine(active.baseY + row)?.translateToString(true) ?? "",
    );
    if (active.type === "normal")
      return this.#rowsBetween(told, active, active.baseY + 1 + Math.max(active.cursorY, rows.findLastIndex(Boolean)));
    const picture = `${rows
      .map((row) => row.trimEnd())
      .join("\n")
      .trimEnd()}\n`;
    const text = picture === told.picture ? "" : (told.open === undefined ? "" : "\n") + picture;
    Object.assign(told, { picture, open: undefined });
    return text;
  }

  /** What `flush` would tell. */
  peek(): string {
    return this.#untold({ ...this.#told, rows: new Map(this.#told.rows) });
  }

  flush(): void {
    this.#emit(this.#untold(this.#told));
  }

  close(): void {
    this.#terminal.dispose();
  }
}
