// How far the line that `@@` names reaches. Text in another section or another block is not what its author meant,
// even if no other place has it.
import type { IndexedFile } from "./indexed-file.ts";
import { indentOf, isBlank, type Line } from "./lines.ts";

const firstWordOf = ({ key }: Line): string | undefined => /^\w+/.exec(key)?.[0];

function isInOtherBlock({ lines, outline, sections }: IndexedFile, head: number, target: number): boolean {
  const [headLine, targetLine] = [lines[head], lines[target]];
  if (!headLine || !targetLine) return false;
  const [headDepth, targetDepth] = [indentOf(headLine).length, indentOf(targetLine).length];
  if (targetDepth === 0) return false;
  const isSection = sections.startsAt(head);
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
  return isInOwnBlock || (!file.sections.endsBetween(head, target) && !isInOtherBlock(file, head, target));
}
