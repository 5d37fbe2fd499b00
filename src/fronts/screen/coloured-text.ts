// Turns a line of a program's output into spans. No code of the program's reaches the terminal: a colour only picks one
// of the screen's own tones. So there is no background, black or concealed text with which the output could hide.
import { COLOUR_CODE } from "../../base/colour-codes.ts";
import { clip, visibleLines } from "../../base/text.ts";
import type { Span, Tone } from "./style.ts";

// Laying out a line costs the square of this.
const MAX_SPANS = 32;
const COLOURS: (Tone | undefined)[] = [undefined, "red", "green", "yellow", "blue", "magenta", "cyan"];
/** After these come a 5 and an index, or a 2 and red, green and blue. */
const EXTENDED = [38, 48, 58];

interface Style {
  colour?: Tone;
  isBold?: boolean;
}

function restyle(before: Style, parameters: string): Style {
  let style = { ...before };
  const fields = parameters.split(";");
  while (fields.length > 0) {
    const field = fields.shift() ?? "";
    const code = Number(field.split(":")[0]);
    if (EXTENDED.includes(code) && !field.includes(":")) fields.splice(0, fields[0] === "2" ? 4 : 2);
    if (code === 0) style = {};
    else if (code === 1 || code === 22) style.isBold = code === 1;
    else if ((code >= 30 && code <= 39) || (code >= 90 && code <= 97)) style.colour = COLOURS[code % 10];
  }
  return style;
}

/** Text with no colour of its own is dim. At most `maxLength` characters are kept. */
export function colouredSpans(line: string, maxLength: number): Span[] {
  const spans: [Tone, string][] = [];
  let style: Style = {};
  let room = maxLength;
  // The split gives a text, the parameters of the code after it, a text, and so on.
  const parts: (string | undefined)[] = line.split(COLOUR_CODE);
  for (const [index, part] of parts.entries()) {
    if (part === undefined || room <= 0) continue;
    if (index % 2 === 1) style = restyle(style, part);
    if (index % 2 === 1 || part === "") continue;
    const text = clip(part, room);
    room -= part.length;
    const tone = spans.length < MAX_SPANS ? (style.colour ?? (style.isBold ? "bold" : "dim")) : "dim";
    const last = spans.at(-1);
    // A mark can widen the character before it, so the two must be measured together.
    if (last && (last[0] === tone || /^\p{M}/u.test(text))) last[1] += text;
    else spans.push([tone, text]);
  }
  return spans.map(([tone, text]) => [tone, visibleLines(text)[0] ?? ""]);
}
