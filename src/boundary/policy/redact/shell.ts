// A shell's start-up file is a program, so it cannot be cut down to known settings. Instead, each assignment to a
// variable that the sandbox withholds is given to another name, with no value. The file still runs, and a variable
// that the person passes in on purpose keeps its value.
import { isSecretName, isSwitch, removeSecrets } from "../secret-patterns.ts";

const ASSIGNMENT = new RegExp(
  [
    // sh and its relatives
    String.raw`(?<![\w$./?&{-])(?<sh>[A-Za-z_]\w*)\+?=`,
    // fish and csh, where the value is all the following words
    String.raw`\b(?:set(?: +-[\w-]+){0,5}|setenv) +(?<list>\w+)[ \t]+`,
    // fish's universal variables, and Nushell
    String.raw`(?:^SETUVAR(?: --\w+){0,3} |\$env\.)(?<other>\w+)(?::| *= *)`,
  ].join("|"),
  "gm",
);
const DEFAULT_VALUE = /\$\{(\w+):?[=-]([^${}]+)\}/g;
const HOME = String.raw`(?:~|\$HOME"?|\$\{HOME\}"?)`;
/** Nothing, another variable, or a path in the home folder. */
const HOLDS_NOTHING = new RegExp(String.raw`^["']?(\(\)|\$\{?\w+\}?|${HOME}/[\w./-]*)?["']?$`);
const SOURCED = new RegExp(String.raw`(?:source|(?<![\w./])\.)[ \t]+"?${HOME}/([\w./@+-]+)`, "gm");
const READ_FROM_FILE = new RegExp(String.raw`[(\x60](?:cat +|< *)"?${HOME}/([\w./@+-]+)`);

const CLOSERS: Record<string, string> = { "'": "'", '"': '"', "`": "`", "(": ")", "{": "}" };
const isQuote = (closer: string | undefined): boolean => closer === "'" || closer === '"';

/** Moves over one character, and keeps track of the quotes and brackets that are open. Returns the next position. */
function step(text: string, index: number, open: string[]): number {
  const character = text.charAt(index);
  const innermost = open.at(-1);
  const closer = CLOSERS[character];
  const followsDollar = text[index - 1] === "$";
  if (character === "\\" && innermost !== "'") return index + 2;
  if (character === innermost) open.pop();
  else if (closer === undefined || innermost === "'" || (character === "{" && !followsDollar)) return index + 1;
  else if (innermost !== '"' || character === "`" || (character === "(" && followsDollar)) open.push(closer);
  return index + 1;
}

interface Value {
  end: number;
  /** The quote that the assignment stood in, as in an alias. The value is taken to reach its end. */
  quote: string;
}

function findValue(text: string, start: number, delimiter: RegExp): Value {
  const open: string[] = [];
  let index = text.lastIndexOf("\n", start - 1) + 1;
  while (index < start) {
    const startsComment = open.length === 0 && text[index] === "#" && /^\s?$/.test(text.charAt(index - 1));
    if (startsComment) return { end: start + text.slice(start).search(/[\r\n]|$/), quote: "" };
    index = step(text, index, open);
  }

  const quote = isQuote(open.at(-1)) ? (open.at(-1) ?? "") : "";
  const depth = open.length - quote.length;
  const endsHere = (character: string): boolean =>
    open.length === depth && (delimiter.test(character) || character === open.at(-1));
  while (index < text.length && !endsHere(text.charAt(index))) index = step(text, index, open);
  if (open.length > depth) throw new SyntaxError("A quote is not closed");
  return { end: index, quote };
}

function isWorthWithholding(name: string, value: string): boolean {
  if (HOLDS_NOTHING.test(value.trim()) || isSwitch(value)) return false;
  // A function's own variable, such as `key=$(…)`, is computed and is not exported.
  return name === name.toUpperCase() || !/[$`(]/.test(value.replace(/'[^']*'/g, ""));
}

export interface RedactedScript {
  text: string;
  /** The files that it runs, from the home folder. */
  sourced: string[];
  /** The files that it reads a secret from, from the home folder. */
  secretSources: string[];
}

/** Each one costs a pass over its line, which would add up in a file that was made to be slow. */
const MAX_ASSIGNMENTS = 500;

export function redactShell(script: string): RedactedScript {
  const secretSources: string[] = [];
  let text = "";
  let copied = 0;
  let count = 0;
  for (const match of script.matchAll(ASSIGNMENT)) {
    const { sh, list, other } = match.groups ?? {};
    const name = sh ?? list ?? other ?? "";
    if (match.index < copied || !isSecretName(name)) continue;
    if (++count > MAX_ASSIGNMENTS) throw new RangeError("Too many secrets");
    const start = match.index + match[0].length;
    const { end, quote } = findValue(script, start, sh ? /[\s;&|<>)]/ : /[\r\n;]/);
    const value = script.slice(start, end);
    if (!isWorthWithholding(name, value)) continue;

    secretSources.push(...(READ_FROM_FILE.exec(value)?.slice(1) ?? []));
    text += script.slice(copied, match.index) + match[0].replace(name, `WITHHELD_${name}`) + (quote || "''");
    copied = end;
  }
  text += script.slice(copied);
  text = text.replace(DEFAULT_VALUE, (whole, name: string, value: string) =>
    isSecretName(name) && isWorthWithholding(name, value) ? `\${${name}-}` : whole,
  );
  const sourced = Array.from(script.matchAll(SOURCED), ([, path = ""]) => path);
  return { text: removeSecrets(text), sourced, secretSources };
}
