// Files of keys and values: npm's, pip's, and Java's properties.
import { type Filter, indentOf, linesOf, Scanner, splitComment } from "./filter.ts";

const COMMENT = /(^|\s)[#;]/;

/** One setting a line: `key=value`, or `key value` as Yarn 1 has it. */
export function redactNpmrc(text: string, filter: Filter): string {
  let output = "";
  for (const line of linesOf(text)) {
    const [code, comment] = splitComment(line, COMMENT);
    filter.dropComment(comment);
    if (code.trim() === "") continue;
    const [, key = "", value = ""] = /^\s*"?([^\s="]*)"?\s*=?(.*)/s.exec(code) ?? [];
    if (filter.keeps(key.replace(/\[\]$/, ""), value)) output += filter.clean(code);
  }
  return output;
}

/** Python's configparser: a value goes on over the lines that are indented further than its key. */
export function redactPipConf(text: string, filter: Filter): string {
  let output = "";
  let setting: { key: string; indent: number } | undefined;
  let isKept = false;
  for (const line of linesOf(text)) {
    const [code, comment] = splitComment(line, COMMENT);
    filter.dropComment(comment);
    if (code.trim() === "") continue;

    if (setting && indentOf(code) > setting.indent) {
      if (isKept && filter.keeps(setting.key, code)) output += filter.clean(code);
    } else if (/^\s*\[[\w.:-]+\]\s*$/.test(code)) {
      setting = undefined;
      output += code;
    } else {
      const [, key, value = ""] = /^\s*([\w.-]+)\s*[=:](.*)/s.exec(code) ?? [];
      if (key === undefined) throw new SyntaxError("A line is neither a section nor a setting");
      setting = { key, indent: indentOf(code) };
      isKept = filter.keeps(key, value);
      if (isKept) output += filter.clean(code);
    }
  }
  return output;
}

const BLANK = /\s+/y;
const PROPERTIES_COMMENT = /[#!].*/y;
/** A backslash at the end of a line continues it. */
const PROPERTY = /(?:[^\\\r\n]+|\\(?:\r\n|[^]|$))+/y;

export function redactProperties(text: string, filter: Filter): string {
  const scanner = new Scanner(text);
  let output = "";
  while (!scanner.isDone) {
    if (scanner.take(BLANK)) continue;
    const comment = scanner.take(PROPERTIES_COMMENT);
    if (comment) {
      filter.dropComment(comment[0]);
      continue;
    }
    const line = scanner.expect(PROPERTY)[0].replace(/\\(?:\r\n|\r|\n)[ \t\f]*|(\\.)/g, "$1");
    const [, key = "", value = ""] = /^([^\s=:]*)\s*[=:]?(.*)/s.exec(line) ?? [];
    if (filter.keeps(key, value)) output += `${filter.clean(line)}\n`;
  }
  return output;
}
