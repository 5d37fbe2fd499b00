// TOML, read only as far as is needed to tell which key each string belongs to.
import { type Filter, Scanner } from "./filter.ts";

const NAME = String.raw`(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')`;
const DOTTED = String.raw`${NAME}(?:[ \t]*\.[ \t]*${NAME})*`;
const TABLE = new RegExp(String.raw`\[\[?[ \t]*(${DOTTED})[ \t]*\]\]?`, "y");
const KEY = new RegExp(String.raw`(${DOTTED})[ \t]*=[ \t]*`, "y");
const SCALAR = /"""(?:[^\\]|\\[^])*?"{3,5}|'''[^]*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w:.+-]+/y;

function skipBlanks(scanner: Scanner, filter: Filter): void {
  for (let blank; (blank = scanner.take(/\s+|(#.*)/y));) filter.dropComment(blank[1] ?? "");
}

const joinKeys = (parent: string, key: string): string => (parent ? `${parent}.` : "") + key.replace(/["'\s]/g, "");

/** The items of an array or an inline table that are kept. */
function readItems(scanner: Scanner, filter: Filter, end: RegExp, readItem: () => string | undefined): string[] {
  const items: string[] = [];
  for (skipBlanks(scanner, filter); !scanner.take(end); skipBlanks(scanner, filter)) {
    const item = scanner.take(/,/y) ? undefined : readItem();
    if (item !== undefined) items.push(item);
  }
  return items;
}

function readValue(scanner: Scanner, key: string, filter: Filter): string | undefined {
  if (scanner.take(/\{/y)) {
    const pairs = readItems(scanner, filter, /\}/y, () => readPair(scanner, key, filter));
    return `{ ${pairs.join(", ")} }`;
  }
  if (scanner.take(/\[/y)) {
    const values = readItems(scanner, filter, /\]/y, () => readValue(scanner, key, filter));
    return `[${values.join(", ")}]`;
  }
  const [value] = scanner.expect(SCALAR);
  return filter.keeps(key, value) ? filter.clean(value) : undefined;
}

function readPair(scanner: Scanner, parent: string, filter: Filter): string | undefined {
  const [, key = ""] = scanner.expect(KEY);
  const value = readValue(scanner, joinKeys(parent, key), filter);
  return value === undefined ? undefined : `${filter.clean(key)} = ${value}`;
}

export function redactToml(text: string, filter: Filter): string {
  const scanner = new Scanner(text);
  let table = "";
  let output = "";
  for (skipBlanks(scanner, filter); !scanner.isDone; skipBlanks(scanner, filter)) {
    const header = scanner.take(TABLE);
    if (header) table = joinKeys("", header[1] ?? "");
    const line = header ? filter.clean(header[0]) : readPair(scanner, table, filter);
    if (line !== undefined) output += `${line}\n`;
  }
  return output;
}
