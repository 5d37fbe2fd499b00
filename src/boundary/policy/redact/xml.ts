// XML as Maven's settings use it: elements that hold either text or other elements. A DOCTYPE is not understood.
import { type Filter, Scanner } from "./filter.ts";

const DECLARATION = /\s*<\?xml[\w\s="'.-]*\?>/y;
const START_TAG = /<([\w.:-]+)((?:\s+[\w.:-]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*(\/?)>/y;
const END_TAG = /<\/([\w.:-]+)\s*>/y;
const COMMENT = /<!--([^]*?)-->/y;
const TEXT = /[^<]+|<!\[CDATA\[[^]*?\]\]>/y;
const NAMESPACES = /^(\s+(xmlns(:\w+)?|xsi:schemaLocation)\s*=\s*("[^"]*"|'[^']*'))*$/;

/** Reads text and comments up to the next tag. Returns the text. */
function readText(scanner: Scanner, filter: Filter): string {
  let text = "";
  for (;;) {
    const comment = scanner.take(COMMENT);
    const part = comment ? undefined : scanner.take(TEXT);
    if (comment) filter.dropComment(comment[1] ?? "");
    else if (part) text += part[0];
    else return text;
  }
}

function readElement(scanner: Scanner, parents: string[], filter: Filter): string {
  const [, name = "", attributes = "", isEmpty] = scanner.expect(START_TAG);
  const path = [...parents, name];
  const keepsAttributes = NAMESPACES.test(attributes);
  if (!keepsAttributes) filter.withhold();
  const start = `<${name}${keepsAttributes ? filter.clean(attributes) : ""}`;
  if (isEmpty) return `${start}/>\n`;

  let text = readText(scanner, filter);
  let children = "";
  let end = scanner.take(END_TAG);
  while (!end) {
    children += readElement(scanner, path, filter);
    text += readText(scanner, filter);
    end = scanner.take(END_TAG);
  }
  if (end[1] !== name) throw new SyntaxError(`<${name}> is not closed`);

  if (text.trim() === "") return `${start}>\n${children}</${name}>\n`;
  if (children !== "") throw new SyntaxError(`<${name}> mixes text and elements`);
  return filter.keeps(path.join("."), text) ? `${start}>${filter.clean(text)}</${name}>\n` : "";
}

export function redactXml(text: string, filter: Filter): string {
  const scanner = new Scanner(text);
  const declaration = scanner.take(DECLARATION)?.[0].trim() ?? "";
  const before = readText(scanner, filter);
  const root = readElement(scanner, [], filter);
  const after = readText(scanner, filter);
  if (!scanner.isDone || (before + after).trim() !== "") throw new SyntaxError("There is text outside the root");
  return declaration + root;
}
