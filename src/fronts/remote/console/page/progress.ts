// A program shows progress by drawing a line again and again. Only its last state is worth reading.
import { COLOUR_CODE } from "../../../../base/colour-codes.ts";

// prettier-ignore
const LEFT_OUT = new RegExp([
  /\x1b\]8;[^\x07\x1b\n]*(?:\x07|\x1b\\)/, // the address of a link, whose text stays
  /\x1b\[(?:[012]K|0?J|\d*[AB])/, // erasing a line or what follows, and moving up or down
  /\x1b\[\?(?:25|2026)[hl]/, // hiding the cursor, and holding back a redraw
].map(({ source }) => source).join("|"), "g");
const LINE_START = /\r|\x1b\[[01]?G/;

const hasText = (state: string): boolean => state.replace(COLOUR_CODE, "").trim() !== "";

/** For output only, since it leaves text out. */
export function withoutProgress(output: string): string {
  const lines = output.replace(LEFT_OUT, "").split("\n");
  return lines
    .map((line) => line.split(LINE_START))
    .map((states) => states.findLast(hasText) ?? states[0])
    .join("\n");
}
