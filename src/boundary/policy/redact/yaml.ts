// Block YAML, read by its indentation alone. Whatever is indented below a key is kept or withheld with that key, so a
// folded value, a quoted one over several lines and a list need no parsing.
import { isSecretKey } from "../secret-patterns.ts";
import { type Filter, indentOf, linesOf, splitComment } from "./filter.ts";

const KEY = /^\s*(?:"([^"\\]*)"|'([^']*)'|([^\s"'[{?&*!|>-]\S*?)) *:(?:\s+|$)(.*)/s;
const LIST_ITEM = /^\s*-(\s|$)/;
const INNER_KEY = /(?<![\w-])([\w-]+)["']? *:(?!\/\/)/g;

/** Groups lines into entries: a key, and all that belongs to it. */
function entriesOf(lines: string[]): string[][] {
  const indent = indentOf(lines[0] ?? "");
  const entries: string[][] = [];
  for (const line of lines) {
    if (indentOf(line) < indent) throw new SyntaxError("A line is indented less than its mapping");
    const current = entries.at(-1);
    // A list may stand at the level of its key, and so may the bracket that ends one.
    if (current && (indentOf(line) > indent || LIST_ITEM.test(line) || /^\s*[\]}]/.test(line))) current.push(line);
    else entries.push([line]);
  }
  return entries;
}

function redactEntry([first = "", ...rest]: string[], parents: string[], filter: Filter): string {
  const match = KEY.exec(first);
  if (!match) throw new SyntaxError("A line is no key");
  const name = match[1] ?? match[2] ?? match[3] ?? "";
  const path = [...parents, name];
  const inline = match[4] ?? "";

  if (inline === "" && KEY.test(rest[0] ?? "")) {
    const kept = redactMapping(rest, path, filter);
    // An empty mapping would be read as null.
    return kept === "" ? "" : filter.clean(first) + kept;
  }
  const value = inline + rest.join("");
  if (Array.from(value.matchAll(INNER_KEY)).some(([, inner = ""]) => isSecretKey(inner))) {
    filter.withhold();
    return "";
  }
  return filter.keeps(path.join("."), value) ? filter.clean(first + rest.join("")) : "";
}

function redactMapping(lines: string[], parents: string[], filter: Filter): string {
  return entriesOf(lines)
    .map((entry) => redactEntry(entry, parents, filter))
    .join("");
}

export function redactYaml(text: string, filter: Filter): string {
  const lines: string[] = [];
  for (const line of linesOf(text)) {
    const [code, comment] = splitComment(line, /(^|\s)#/);
    filter.dropComment(comment);
    if (!/^(---|\.\.\.)?\s*$/.test(code)) lines.push(code);
  }
  return redactMapping(lines, [], filter);
}
