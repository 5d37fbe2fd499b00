// xterm.js carries out a sequence's count as it stands, so twelve bytes can ask for hours of work. These limits keep
// the cost of a sequence near that of drawing one screen.
import type { IFunctionIdentifier, Terminal } from "@xterm/headless";

/** A cell takes any number of combining marks, so a row's text is cut here. */
export const MAX_ROW_LENGTH = 2000;
const MAX_REPEATS = 1000;
// Titles, hyperlinks and colours. None of them is part of the text.
const OSC_CODES = [0, 1, 2, 4, 8, 10, 11, 12, 104, 110, 111, 112];
const SETTING_QUERY: IFunctionIdentifier = { intermediates: "$", final: "q" };

/** xterm.js's own parser. The public one can neither change a sequence's parameters nor remove a handler. */
interface InnerParser {
  registerCsiHandler(id: IFunctionIdentifier, handler: (sequence: { params: Int32Array }) => boolean): unknown;
  clearOscHandler(code: number): void;
  clearDcsHandler(id: IFunctionIdentifier): void;
}

function innerParser(terminal: Terminal): InnerParser {
  return (terminal as Terminal & { _core: { _inputHandler: { _parser: InnerParser } } })._core._inputHandler._parser;
}

function limitCount(terminal: Terminal, id: IFunctionIdentifier, limit: number): void {
  innerParser(terminal).registerCsiHandler(id, ({ params }) => {
    params[0] = Math.min(params[0] ?? 0, limit);
    // The sequence goes on to its usual handler.
    return false;
  });
}

function isCursorRowTooLong(terminal: Terminal): boolean {
  const { active } = terminal.buffer;
  const row = active.getLine(active.baseY + active.cursorY)?.translateToString(true) ?? "";
  return row.length > MAX_ROW_LENGTH;
}

export function limitSequences(terminal: Terminal): void {
  // Scroll up and down, insert and delete lines. A count beyond the screen does no more than one that equals it.
  for (const final of ["S", "T", "L", "M"]) limitCount(terminal, { final }, terminal.rows);
  // Tab forward and back.
  for (const final of ["I", "Z"]) limitCount(terminal, { final }, terminal.cols);
  // Repeat the last character, with all its combining marks.
  limitCount(terminal, { final: "b" }, MAX_REPEATS);
  terminal.parser.registerCsiHandler({ final: "b" }, () => isCursorRowTooLong(terminal));
  // A control string that has a handler is collected, in up to 300 MB. One that has none is skipped as it comes.
  for (const code of OSC_CODES) innerParser(terminal).clearOscHandler(code);
  innerParser(terminal).clearDcsHandler(SETTING_QUERY);
}
