// Lines of a file or a hunk, as strings with one character for each byte. `trim` would take the byte A0 for a space.
import { isAscii, toBytes } from "../../../base/bytes.ts";

export interface Line {
  text: string;
  /** The text with ASCII punctuation and no white space around it. Lines with one key match loosely. */
  key: string;
}

const LOOKALIKES = {
  "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
  "'": "\u2018\u2019\u201a\u201b",
  '"': "\u201c\u201d\u201e\u201f",
  " ": "\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
  "...": "\u2026",
};
const ASCII_FOR = new Map(
  Object.entries(LOOKALIKES).flatMap(([ascii, others]) => others.split("").map((other) => [toBytes(other), ascii])),
);
const LOOKALIKE = new RegExp([...ASCII_FOR.keys()].join("|"), "g");

function withAsciiPunctuation(text: string): string {
  return isAscii(text) ? text : text.replace(LOOKALIKE, (other) => ASCII_FOR.get(other) ?? other);
}

/** The lookbehind keeps a long run of spaces from taking quadratic time. */
export function stripSpace(text: string): string {
  return text.replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, "");
}

export function lineOf(text: string): Line {
  return { text, key: stripSpace(withAsciiPunctuation(text)) };
}

export function indentOf({ text }: Line): string {
  return /^[ \t]*/.exec(withAsciiPunctuation(text))?.[0] ?? "";
}

export function isBlank({ key }: Line): boolean {
  return key === "";
}

export function fitsExactly(lines: readonly Line[], wanted: readonly Line[], start: number): boolean {
  return wanted.every(({ text }, index) => text === lines[start + index]?.text);
}

export function fitsLoosely(lines: readonly Line[], wanted: readonly Line[], start: number): boolean {
  return wanted.every(({ key }, index) => key === lines[start + index]?.key);
}

/** Where `wanted` ends the file, but for blank lines. */
export function startAtEnd(lines: readonly Line[], wanted: readonly Line[]): number | undefined {
  const lastText = lines.findLastIndex((line) => !isBlank(line));
  for (let end = lines.length; end > lastText; end--)
    if (fitsLoosely(lines, wanted, end - wanted.length)) return end - wanted.length;
  return undefined;
}
