// A `.env` file with its names and plain settings, and without its secrets. Parsers of such files disagree, so a value is
// taken to reach as far as any of them would take it, and a line that is not understood is masked.
import { isHarmlessComment, isPlainName, isSecret, MASKED, maskValue } from "./env-values.ts";

const MASKED_LINE = `# ${MASKED}`;
const ASSIGNMENT = /^([ \t]*(?:#+[ \t]*)?(?:export[ \t]+)?)([A-Za-z_][\w.-]{0,99})[ \t]*=(?!=)(.*)$/s;
/** The commands that a file for `source` or direnv usually has. */
const COMMAND = /^\s*(set [+-]a|(use|layout|dotenv|source|watch_file|PATH_add)\w*( .*)?|#!\/[a-z/ ]+)$/;

interface Value {
  quote: string;
  /** Undefined when it is over several lines, or its end is in doubt. */
  text: string | undefined;
  comment: string;
}

/** Gives lines one by one, so that a value can take those that belong to it. */
class Lines {
  readonly #lines: string[];
  #position = 0;

  constructor(text: string) {
    this.#lines = text.split(/\r\n|\r|\n/);
  }

  next(): string | undefined {
    return this.#lines[this.#position++];
  }

  /** Passes over lines, up to and with the first that `isLast` accepts. What began in a comment ends with the comments. */
  skipThrough(isLast: (line: string) => boolean, inComment: boolean): void {
    while (!inComment || isComment(this.#lines[this.#position] ?? "")) {
      const line = this.next();
      if (line === undefined || isLast(line)) return;
    }
  }
}

const isComment = (line: string): boolean => line.trimStart().startsWith("#");
const opensPem = (line: string): boolean => line.lastIndexOf("-----BEGIN") > line.lastIndexOf("-----END");
const closesPem = (line: string): boolean => line.includes("-----END");

function closingQuoteIn(text: string, quote: string): number {
  for (let index = 0; index < text.length; index++) {
    if (text[index] === quote) return index;
    if (text[index] === "\\") index++;
  }
  return -1;
}

function readQuoted(rest: string, quote: string, lines: Lines, inComment: boolean): Value {
  const end = closingQuoteIn(rest, quote);
  if (end === -1) {
    lines.skipThrough((line) => closingQuoteIn(line, quote) !== -1, inComment);
    return { quote, text: undefined, comment: "" };
  }
  const after = rest.slice(end + 1);
  const isWhole = after.trim() === "" || isComment(after);
  return { quote, text: isWhole ? rest.slice(0, end) : undefined, comment: after };
}

function readValue(spelled: string, lines: Lines, inComment: boolean): Value {
  const start = spelled.trimStart();
  const quote = start.charAt(0);
  if (/["'`]/.test(quote)) return readQuoted(start.slice(1), quote, lines, inComment);

  const end = spelled.search(/\s#|$/);
  const text = spelled.slice(0, end).trim();
  if (opensPem(text)) lines.skipThrough(closesPem, inComment);
  else if (text.endsWith("\\")) lines.skipThrough((line) => !line.endsWith("\\"), inComment);
  else return { quote: "", text, comment: spelled.slice(end) };
  return { quote: "", text: undefined, comment: "" };
}

/** Undefined when the line is no assignment. */
function maskAssignment(line: string, lines: Lines, isSample: boolean): string | undefined {
  const [, prefix = "", name, spelled = ""] = ASSIGNMENT.exec(line) ?? [];
  if (name === undefined) return undefined;
  const { quote, text, comment } = readValue(spelled, lines, isComment(line));
  if (!isPlainName(name)) return MASKED_LINE;
  const shown = text === undefined ? MASKED : maskValue(name, text, isSample);
  // In `PASSWORD= #word`, the comment may have been meant as the value.
  const mayBeValue = text === "" && comment !== "" && !isSample && isSecret(name);
  if (shown === text && !mayBeValue && isHarmlessComment(comment, isSample)) return line;
  // A shell would run what stands in backticks.
  const shownQuote = quote === "`" ? '"' : quote;
  return `${prefix}${name}=${shownQuote}${shown}${shownQuote}`;
}

function isHarmlessLine(line: string, isSample: boolean): boolean {
  return (isComment(line) || COMMAND.test(line)) && isHarmlessComment(line.replace(/^#!/, ""), isSample);
}

/**
 * The very text that was given, where there is nothing to mask. Otherwise it loses its byte order mark and its carriage
 * returns, which a shell cannot read. Undefined when it is not UTF-8 text.
 */
export function maskEnvFile(text: string, isSample: boolean): string | undefined {
  if (/[\0\uFFFD]/.test(text)) return undefined;
  const lines = new Lines(text.replace(/^\uFEFF/, ""));
  const shown: string[] = [];
  let hasMasked = false;
  for (let line = lines.next(); line !== undefined; line = lines.next()) {
    let masked = line.trim() === "" ? line : maskAssignment(line, lines, isSample);
    // What follows a masked line may be the rest of its secret.
    const followsMasked = shown.at(-1) === MASKED_LINE;
    if (masked === undefined && opensPem(line)) lines.skipThrough(closesPem, isComment(line));
    masked ??= !followsMasked && !opensPem(line) && isHarmlessLine(line, isSample) ? line : MASKED_LINE;
    if (masked !== line) hasMasked = true;
    if (masked !== MASKED_LINE || !followsMasked) shown.push(masked);
  }
  return hasMasked ? shown.join("\n") : text;
}
