import { PaddockError } from "../../base/errors.ts";
import type { FileInputs, FileOutput } from "../../protocol/file-operations.ts";
import { MAX_REQUEST_BYTES } from "../../base/limits.ts";
import { describeChange } from "../../explain/diffs/describe-change.ts";
import type { Guard } from "./guard.ts";
import { toBytes } from "../../base/bytes.ts";
import { BOM, checkEncoding, lineNumbers, noMatch } from "./source-text.ts";
import { applyWrites } from "./transaction.ts";
import { inspectText } from "./write.ts";

export type Edit = FileInputs["edit"]["edits"][number];

function positionsOf(text: string, wanted: string, step: number): number[] {
  const positions: number[] = [];
  for (let at = text.indexOf(wanted); at !== -1; at = text.indexOf(wanted, at + step)) positions.push(at);
  return positions;
}

/** For rising positions, how many of `marks` lie before each. */
function counter(marks: readonly number[]): (position: number) => number {
  let passed = 0;
  return (position) => {
    while ((marks[passed] ?? Infinity) < position) passed++;
    return passed;
  };
}

/** The lengths of the start and the end that two texts share. Those bytes are left as they are. */
function sharedEnds(a: string, b: string): [number, number] {
  const shorter = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shorter && a[start] === b[start]) start++;
  while (end < shorter - start && a.at(-1 - end) === b.at(-1 - end)) end++;
  return [start, end];
}

export function applyEdit(
  source: string,
  { old_text, new_text, replace_all }: Edit,
  name: string,
  path: string,
): string {
  const [old, next] = [old_text, new_text].map((text) =>
    toBytes(old_text.startsWith("\ufeff") ? text.replace(/^\ufeff/, "") : text),
  ) as [string, string];
  // Text that spells out its carriage returns means them.
  const exact = old.includes("\r") && source.includes(old);
  const flatten = (text: string): string => (exact ? text : text.replaceAll("\r\n", "\n"));
  const [flat, wanted, replacement] = [flatten(source), flatten(old), flatten(next)];
  const matches = wanted === "" ? [] : positionsOf(flat, wanted, replace_all ? wanted.length : 1);
  if (matches.length === 0)
    throw noMatch(
      name,
      path,
      flat.replace(BOM, "").replace(/\n$/, "").split(/\r?\n/),
      wanted.replace(/\n$/, "").split("\n"),
    );
  if (matches.length > 1 && !replace_all) {
    const linesBefore = counter(positionsOf(flat, "\n", 1));
    throw new PaddockError(
      "ambiguous_match",
      `${name} is in ${path} ${matches.length} times, at ${lineNumbers(matches.map((at) => linesBefore(at) + 1))}.`,
      "More of the text around it tells them apart; replace_all changes every one.",
    );
  }

  const returnsBefore = counter(exact ? [] : positionsOf(source, "\r\n", 2).map((at, index) => at - index));
  const [kept, keptAtEnd] = sharedEnds(wanted, replacement);
  const inserted = replacement.slice(kept, replacement.length - keptAtEnd);
  const parts: string[] = [];
  let done = 0;
  for (const at of matches) {
    const [start = 0, end = 0] = [at + kept, at + wanted.length - keptAtEnd].map(
      (position) => position + returnsBefore(position),
    );
    const lineEnd =
      exact || !inserted.includes("\n")
        ? 0
        : [source.indexOf("\n", start), source.lastIndexOf("\n")].find((found) => found !== -1);
    parts.push(
      source.slice(done, start),
      lineEnd && source[lineEnd - 1] === "\r" ? inserted.replaceAll("\n", "\r\n") : inserted,
    );
    done = end;
  }
  if (source.length + matches.length * inserted.length > 4 * MAX_REQUEST_BYTES)
    throw new PaddockError("too_large", `The edit would make ${path} larger than 128 MiB.`, "Nothing was changed.");
  return parts.join("") + source.slice(done);
}

export function editFile(guard: Guard, { path: name, edits }: FileInputs["edit"]): FileOutput<"edit"> {
  const { path, mode, content: before } = inspectText(guard, name);
  let text = before.toString("latin1");
  for (const [index, edit] of edits.entries()) {
    text = applyEdit(text, edit, edits.length > 1 ? `The old_text of edit ${index + 1}` : "old_text", path);
    checkEncoding(before, toBytes(edit.new_text), path);
  }
  const content = Buffer.from(text, "latin1");
  applyWrites(guard, [{ path, content, mode }]);
  return describeChange(path, before, content);
}
