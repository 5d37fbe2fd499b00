// Text on which the person decides. To a shell, a CR or a space after `\` ends the command, a tab can end a here
// document, and a no-break space before `#` starts no comment. So all that is blank or invisible is spelled out.
import { count, escapeCharacter, visible } from "../../../base/text.ts";
import type { Span, Tone } from "../style.ts";

const MAX_PLAIN_BLANKS = 24;
const MAX_PLAIN_EMPTY_LINES = 2;

// prettier-ignore
const MISLEADING = new RegExp([
  /(?! )\p{Zs}|\u2800/u, // other spaces, and the empty Braille pattern
  /\p{Default_Ignorable_Code_Point}/u, // joiners, fillers and variation selectors
  /(?<=\p{M}{2})\p{M}/u, // a pile of accents, which can cover the rows around it
  /[┏┃┗┆↳␣⇥⟨⟩]/u, // the marks that the screen itself draws
].map(({ source }) => source).join("|"), "gu");

const ESCAPES = /((?:\\(?:n|x\w\w|u\{\w+\}))+)/;

function blanks(run: string, endsLine: boolean): Span {
  if (run === "\r") return ["alert", escapeCharacter(run)];
  const spelled = run.replaceAll("\t", "⇥   ");
  if (spelled.length <= MAX_PLAIN_BLANKS) return ["dim", endsLine ? spelled.replaceAll(" ", "␣") : spelled];
  const tabs = run.replaceAll(" ", "").length;
  const amounts = [tabs < run.length && count(run.length - tabs, "space"), tabs > 0 && count(tabs, "tab")];
  return ["alert", `⟨${amounts.filter(Boolean).join(", ")}⟩`];
}

/** An escape has a tone of its own, so that it differs from the same text as typed. */
function escaped(text: string, tone: Tone): Span[] {
  const spans: [Tone, string][] = [];
  // With the typed backslashes set apart, each other one begins an escape.
  for (const piece of text.split(/(\\+)/)) {
    const spelled = visible(piece).replace(MISLEADING, escapeCharacter);
    for (const [index, part] of spelled.split(ESCAPES).entries()) {
      const last = spans.at(-1);
      if (index % 2 === 1) spans.push(["alert", part]);
      else if (last?.[0] === tone) last[1] += part;
      else if (part !== "") spans.push([tone, part]);
    }
  }
  return spans;
}

/** One line. A line break in it shows as `\n`. */
export function exactSpans(line: string, tone: Tone): Span[] {
  // The odd parts are the blanks that need a look: all but a single space between words.
  const parts = line.split(/([ \t]{2,}|[\t\r]| $)/);
  return parts.flatMap((part, index): Span[] => {
    if (part === "") return [];
    if (index % 2 === 0) return escaped(part, tone);
    const isLast = index === parts.length - 2 && parts.at(-1) === "";
    const span = blanks(part, isLast);
    return [span[1] === part ? [tone, part] : span];
  });
}

/** Each line of a text, with a long run of empty ones as a count. */
export function exactLines(text: string, tone: Tone): Span[][] {
  const lines: Span[][] = [];
  let empty = 0;
  function addEmpty(): void {
    if (empty > MAX_PLAIN_EMPTY_LINES) lines.push([["alert", `⟨${count(empty, "empty line")}⟩`]]);
    else for (let added = 0; added < empty; added++) lines.push([]);
    empty = 0;
  }
  for (const line of text.split("\n")) {
    if (line === "") {
      empty++;
    } else {
      addEmpty();
      lines.push(exactSpans(line, tone));
    }
  }
  addEmpty();
  return lines;
}
