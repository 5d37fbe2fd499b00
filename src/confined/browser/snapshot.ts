// Reads Playwright's accessibility snapshot, which has a line for each element, indented by its depth.
import { diffArrays } from "diff";
import { clip } from "../../base/text.ts";

const MAX_LINES = 50_000;
const MAX_LINE_LENGTH = 2000;
const MAX_CHANGED_LINES = 1000;
const MAX_LABEL_LENGTH = 120;
// The name is matched first, since it can itself hold what looks like a ref.
const ELEMENT = /^ *- '?(\w+)(?: ("(?:[^"\\]|\\.)*"|\/.*\/))?((?: \[[^\]]*\])*)'?(?::(?: (.*))?)?$/;

interface Element {
  role: string;
  name: string | undefined;
  ref: string | undefined;
  text: string | undefined;
}

function parseLine(line: string): Element {
  // In YAML's single quotes, an apostrophe is doubled.
  const plain = /^ *- '/.test(line) ? line.replaceAll("''", "'") : line;
  const [, role = "", name, flags = "", text] = ELEMENT.exec(plain) ?? [];
  return { role, name, ref: /\[ref=(\w+)\]/.exec(flags)?.[1], text };
}

const depthOf = (line: string): number => line.search(/\S/);
const withoutBullet = (line: string): string => line.replace(/^( *)- /, "$1");

export function snapshotLines(snapshot: string): string[] {
  const lines = snapshot.split("\n", MAX_LINES + 1).map((line) => clip(line, MAX_LINE_LENGTH));
  return lines.length > MAX_LINES ? lines.with(MAX_LINES, "[The rest of the page is left out]") : lines;
}

/** An element with all that it holds. Empty if there is no such ref. */
export function partOf(lines: readonly string[], ref: string): string[] {
  const start = lines.findIndex((line) => line.includes(`[ref=${ref}]`) && parseLine(line).ref === ref);
  const first = lines[start];
  if (first === undefined) return [];
  const end = lines.findIndex((line, index) => index > start && depthOf(line) <= depthOf(first));
  return lines.slice(start, end === -1 ? undefined : end);
}

/** An element as a person would name it: by its role, and its name or else the first text in it. */
export function labelOf(lines: readonly string[], ref: string): string | undefined {
  const elements = partOf(lines, ref).map(parseLine);
  const [element] = elements;
  if (!element) return undefined;
  // The text of a field is its value, which may be a password.
  const words = elements.map(({ role, name, text }) => name ?? (role === "textbox" ? undefined : text)).find(Boolean);
  if (words === undefined) return `${element.role} with no name`;
  return clip(`${element.role} ${words.startsWith('"') ? words : `"${words}"`}`, MAX_LABEL_LENGTH);
}

function parentOf(lines: readonly string[], index: number, depth: number): string | undefined {
  return lines.slice(0, index).findLast((line) => depthOf(line) < depth);
}

/** An element that only changed is shown once, and one that has gone without its ref, which no longer works. */
function hunk(removed: readonly string[], added: readonly string[]): string[] {
  const refsOf = (lines: readonly string[]): Set<string> => new Set(lines.flatMap((line) => parseLine(line).ref ?? []));
  const [before, after] = [refsOf(removed), refsOf(added)];
  const gone = removed.filter((line) => !after.has(parseLine(line).ref ?? ""));
  return [
    ...gone.map((line) => `- ${withoutBullet(line).replace(/ \[ref=\w+\]/, "")}`),
    ...added.map((line) => `${before.has(parseLine(line).ref ?? "") ? "~" : "+"} ${withoutBullet(line)}`),
  ];
}

/** What differs, each change under the element that holds it. Undefined when most of the page is new. */
export function changesBetween(before: string[], after: string[]): string[] | undefined {
  const parts = diffArrays(before, after, { maxEditLength: MAX_CHANGED_LINES });
  if (!parts) return undefined;
  const lines: string[] = [];
  let position = 0;
  let shownParent: string | undefined;
  for (const [index, part] of parts.entries()) {
    const isSecondHalf = part.added && parts[index - 1]?.removed;
    if ((part.added || part.removed) && !isSecondHalf) {
      const next = parts[index + 1];
      const added = [part, next].find((half) => half?.added)?.value ?? [];
      const parent = parentOf(after, position, depthOf(part.value[0] ?? ""));
      if (parent !== undefined && parent !== shownParent) lines.push(`  ${withoutBullet(parent)}`);
      shownParent = parent;
      lines.push(...hunk(part.removed ? part.value : [], added));
    }
    if (!part.removed) position += part.count;
  }
  const isMostlyNew = parts.every((part) => part.added || part.removed) || lines.length > after.length;
  return isMostlyNew ? undefined : lines;
}
