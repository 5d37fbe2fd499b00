// Fits a hunk's new lines to the file, when its old lines are indented otherwise than the file's.
import type { ByteHunk, Change } from "./byte-hunk.ts";
import { indentOf, isBlank, type Line, lineOf } from "./lines.ts";

const TAB_WIDTHS = [2, 3, 4, 8];
const OPENS_BLOCK = /([:{([>]|\b(do|then|else))$/;

/** The indentation of an old line that is not blank. */
interface Pair {
  patch: string;
  file: string;
  isRemoved: boolean;
}

/** Gives the file's indentation for the patch's, if there is one. */
type Rule = (indent: string) => string | undefined;

/** The ways in which a whole hunk can be off: too shallow, too deep, or with spaces and tabs for each other. */
function rulesFor({ patch, file }: Pair): Rule[] {
  const lacking = file.slice(0, Math.max(0, file.length - patch.length));
  const extra = patch.slice(0, Math.max(0, patch.length - file.length));
  const toTabs = TAB_WIDTHS.map((width): Rule => {
    return (indent) => indent.replaceAll(" ".repeat(width), "\t");
  });
  const toSpaces = TAB_WIDTHS.map((width): Rule => {
    return (indent) => indent.replaceAll("\t", " ".repeat(width));
  });
  return [
    (indent) => (/\t {2}| \t/.test(lacking.slice(-1) + indent.slice(0, 2)) ? undefined : lacking + indent),
    (indent) => (indent.startsWith(extra) ? indent.slice(extra.length) : undefined),
    ...toTabs,
    ...toSpaces,
  ];
}

/** The first line that is not blank, from `start` in the direction of `step`. */
function nextText(lines: readonly Line[], start: number, step: number): Line | undefined {
  let index = start;
  while (lines[index]?.key === "") index += step;
  return lines[index];
}

/**
 * Whether a change's new lines stand out from the old ones towards the file's indentation, as they would if only the
 * old ones were off. `direction` is 1 when the file is deeper than the patch, and -1 when it is shallower.
 */
function mayBeRightAsWritten(old: readonly Line[], { from, to, added }: Change, direction: number): boolean {
  const first = added.find((line) => !isBlank(line));
  if (!first) return false;
  const standsOut = (line: Line): boolean => (indentOf(first).length - indentOf(line).length) * direction > 0;
  const removed = old.slice(from, to).find((line) => !isBlank(line));
  if (removed) return standsOut(removed);
  const before = nextText(old, from - 1, -1);
  const after = nextText(old, to, 1);
  if (direction > 0 && before && OPENS_BLOCK.test(before.key)) return false;
  return [before, after].every((line) => !line || standsOut(line));
}

function pairsOf({ old, changes }: ByteHunk, found: readonly Line[]): Pair[] {
  const isRemoved = old.map(() => false);
  for (const { from, to } of changes) isRemoved.fill(true, from, to);
  return old.flatMap((line, index) =>
    isBlank(line)
      ? []
      : [{ patch: indentOf(line), file: indentOf(found[index] ?? line), isRemoved: isRemoved[index] === true }],
  );
}

function reindent(changes: readonly Change[], rule: Rule): Change[] | undefined {
  const result: Change[] = [];
  for (const change of changes) {
    const added: Line[] = [];
    for (const line of change.added) {
      const written = /^[ \t]*/.exec(line.text)?.[0] ?? "";
      const indent = isBlank(line) ? written : rule(written);
      if (indent === undefined) return undefined;
      added.push(lineOf(indent + line.text.slice(written.length)));
    }
    result.push({ ...change, added });
  }
  return result;
}

/**
 * The hunk's changes, indented for the lines at which it was `found`. They are the hunk's own array when nothing had to
 * change, and undefined when the right indentation is in doubt.
 */
export function indentChanges(hunk: ByteHunk, found: readonly Line[]): Change[] | undefined {
  const { old, changes } = hunk;
  const pairs = pairsOf(hunk, found);
  const off = pairs.find(({ patch, file }) => patch !== file);
  if (!off || changes.every(({ added }) => added.every(isBlank))) return changes;

  const removed = pairs.filter(({ isRemoved }) => isRemoved);
  const onlyContextIsOff = removed.every(({ patch, file }) => patch === file);
  // Removed lines with the file's own indentation show that the author knew it.
  if (onlyContextIsOff && removed.some(({ file }) => file !== "")) return changes;
  // Context lines that were written without their leading space look one space too shallow.
  if (onlyContextIsOff && off.file === ` ${off.patch}`) return undefined;

  const rule = rulesFor(off).find((each) => pairs.every(({ patch, file }) => each(patch) === file));
  const isShift = off.file.endsWith(off.patch) || off.patch.endsWith(off.file);
  const direction = Math.sign(off.file.length - off.patch.length);
  if (!rule || (isShift && changes.some((change) => mayBeRightAsWritten(old, change, direction)))) return undefined;
  return reindent(changes, rule);
}
