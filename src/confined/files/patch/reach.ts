// How far the line that `@@` names reaches. Text in another section or another block is not what its author meant,
// even if no other place has it.
import type { IndexedFile } from "./indexed-file.ts";
import { indentOf, isBlank, type Line } from "./lines.ts";

const TABLE = /^\[\[?[\w"'][^\]]*\]\]?\s*([#;].*)?$/;
const UNDERLINE = /^(={3,}|-{3,}|~{3,})$/;
const FENCE = /^(```|~~~\w)/;
const YAML_KEY = /^[\w"'][^:]*:(\s|$)/;
const LATEX_TITLE = /^\\((?:sub)*)section\b/;

/** The start of a part of a file that is not indented below it. A lower level is a larger part. */
interface Section {
  style: "table" | "title" | "key" | "stage";
  level: number;
}

function sectionAt(lines: readonly Line[], index: number): Section | undefined {
  const { text = "", key = "" } = lines[index] ?? {};
  const next = lines[index + 1]?.text ?? "";
  if (TABLE.test(text)) return { style: "table", level: 1 };
  if (text.startsWith("FROM ")) return { style: "stage", level: 1 };
  const hashes = /^#+(?= )/.exec(text)?.[0];
  if (hashes) return { style: "title", level: hashes.length };
  const subs = LATEX_TITLE.exec(text)?.[1];
  if (subs !== undefined) return { style: "title", level: 1 + subs.length / "sub".length };
  if (/^\w/.test(text) && UNDERLINE.test(next)) return { style: "title", level: 1 + "=-~".indexOf(next.charAt(0)) };
  // YAML lets a list stand at the indentation of its key.
  const startsList = key.endsWith(":") && next.startsWith(`${text.slice(0, text.indexOf(key))}- `);
  return startsList && YAML_KEY.test(key) ? { style: "key", level: text.indexOf(key) } : undefined;
}

function endsSection(own: Section | undefined, other: Section): boolean {
  if (own) return other.style === own.style && other.level <= own.level;
  // In code, a line with one `#` is a comment.
  return other.style === "table" || (other.style === "title" && other.level > 1);
}

function isInOtherSection(lines: readonly Line[], head: number, target: number): boolean {
  const own = sectionAt(lines, head);
  let isFenced = false;
  for (let index = head + 1; index < target; index++) {
    if (FENCE.test(lines[index]?.key ?? "")) isFenced = !isFenced;
    const other = isFenced ? undefined : sectionAt(lines, index);
    if (other && endsSection(own, other)) return true;
  }
  return false;
}

const firstWordOf = ({ key }: Line): string | undefined => /^\w+/.exec(key)?.[0];

function isInOtherBlock({ lines, outline }: IndexedFile, head: number, target: number): boolean {
  const [headLine, targetLine] = [lines[head], lines[target]];
  if (!headLine || !targetLine) return false;
  const [headDepth, targetDepth] = [indentOf(headLine).length, indentOf(targetLine).length];
  const isSection = sectionAt(lines, head) !== undefined;
  // A line with no block, such as a decorator, may stand for the next one. `def a(): pass` does not.
  let hasHadBlock = outline.blockEnd(head) !== undefined;
  for (let index = head + 1; index < target; index++) {
    const line = lines[index];
    if (!line || isBlank(line)) continue;
    const depth = indentOf(line).length;
    if (depth >= targetDepth || depth > headDepth) continue;
    if (depth < headDepth) return true;
    const blockEnd = isSection ? undefined : outline.blockEnd(index);
    if (blockEnd === undefined) continue;
    const isSameKind = firstWordOf(line) !== undefined && firstWordOf(line) === firstWordOf(headLine);
    if (blockEnd > target) return hasHadBlock || isSameKind;
    hasHadBlock = true;
  }
  return false;
}

/** Whether the `length` lines at `start` may be meant by the line at `head`, which is not below them. */
export function reaches(file: IndexedFile, head: number, start: number, length: number): boolean {
  let target = start;
  while (target < start + length - 1 && file.lines[target]?.key === "") target++;
  const isInOwnBlock = target < (file.outline.blockEnd(head) ?? 0);
  return isInOwnBlock || (!isInOtherSection(file.lines, head, target) && !isInOtherBlock(file, head, target));
}
