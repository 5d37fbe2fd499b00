import { isUtf8 } from "node:buffer";
import { fromBytes, toBytes } from "../../base/bytes.ts";
import { PaddockError } from "../../base/errors.ts";
import type { FileInputs, FileOutput } from "../../protocol/file-operations.ts";
import { MAX_REQUEST_BYTES } from "../../base/limits.ts";
import { Anchors } from "./anchors.ts";
import { ChunkedText } from "./chunked-text.ts";
import { editEncoded } from "./encoded-edit.ts";
import { findEncoding } from "./encoding.ts";
import type { Guard } from "./guard.ts";
import { nearMissHint } from "./near-miss.ts";
import { NAME_THE_ENCODING, refuseUnlessText, SAMPLE_BYTES } from "./not-text.ts";
import { counter, positionsOf } from "./occurrences.ts";
import { endingAt, Replacement, textsOf, withoutReturns, type Edit, type LineEnding } from "./replacement.ts";
import { BOM, checkEncoding, lineNumbers, noMatch } from "./source-text.ts";
import { inspectExisting, inspectText, replaceContent } from "./write.ts";

// Indexing a file costs about as much as searching all of it this many times.
export const MAX_UNINDEXED_EDITS = 32;

/** The error for an edit that has no match in the file, or too many. */
function mismatch(source: string, replacement: Replacement, name: string, path: string): PaddockError {
  const searched = replacement.searched(source);
  const matches = replacement.matchesIn(source);
  if (matches.length === 0) {
    const hint = nearMissHint(fromBytes(withoutReturns(source).replace(BOM, "")), fromBytes(replacement.wanted));
    if (hint !== undefined) return new PaddockError("no_match", `${name} is not in ${path}.`, hint);
    const lines = searched.replace(BOM, "").replace(/\n$/, "").split(/\r?\n/);
    return noMatch(name, path, lines, replacement.wanted.replace(/\n$/, "").split("\n"));
  }
  const linesBefore = counter(positionsOf(searched, "\n"));
  return new PaddockError(
    "ambiguous_match",
    `${name} is in ${path} ${matches.length} times, at ${lineNumbers(matches.map((at) => linesBefore(at) + 1))}.`,
    "More of the text around it tells them apart; replace_all changes every one.",
  );
}

function checkLength(length: number, path: string): void {
  if (length <= 4 * MAX_REQUEST_BYTES) return;
  throw new PaddockError("too_large", `The edit would make ${path} larger than 128 MiB.`, "Nothing was changed.");
}

export function applyEdit(source: string, edit: Edit, name: string, path: string): string {
  const replacement = new Replacement(edit, [source]);
  const matches = replacement.matchesIn(source);
  if (!replacement.accepts(matches.length)) throw mismatch(source, replacement, name, path);
  checkLength(source.length + matches.length * replacement.inserted.length, path);
  return replacement.apply(source, matches, () => endingAt(source, source.lastIndexOf("\n")) ?? "\n");
}

/** What every match of an edit holds, once CRLF counts as LF. A CR at its end may be half of a CRLF. */
const keyOf = (edit: Edit): string => withoutReturns(textsOf(edit).old).replace(/\r$/, "");

/** As `applyEdit`, but it reads only the parts of the file that hold the edit's anchor. */
function applyIndexed(text: ChunkedText, anchors: Anchors, edit: Edit, name: string, path: string): void {
  const key = keyOf(edit);
  const parts = text.partsAround(anchors.of(key), key.length);
  const replacement = new Replacement(
    edit,
    parts.map((part) => part.text),
  );
  const found = parts
    .map((part) => ({ part, matches: replacement.matchesIn(part.text) }))
    .filter(({ matches }) => matches.length > 0);
  const matchCount = found.reduce((sum, { matches }) => sum + matches.length, 0);
  if (!replacement.accepts(matchCount)) throw mismatch(text.toString(), replacement, name, path);
  checkLength(text.length + matchCount * replacement.inserted.length, path);

  // Line endings are those from before the edit, so no part is replaced until all are worked out.
  let lastInFile: LineEnding | undefined;
  const changes = found.map(({ part, matches }) => {
    const lastEnding = (): LineEnding => text.endingAfter(part) ?? (lastInFile ??= text.endingUpTo(part) ?? "\n");
    return { part, changed: replacement.apply(part.text, matches, lastEnding) };
  });
  for (const { part, changed } of changes) text.replace(part, changed);
}

/** The edits apply in order, so one can match what an earlier one wrote. */
export function applyEdits(before: Buffer, edits: readonly Edit[], path: string): Buffer {
  const firstNonAscii = edits.findIndex(({ new_text }) => /[^\0-\x7f]/.test(new_text));
  function inOrder(apply: (edit: Edit, name: string) => void): void {
    for (const [index, edit] of edits.entries()) {
      apply(edit, edits.length > 1 ? `The old_text of edit ${index + 1}` : "old_text");
      // This reads the whole file, and would say the same for each later edit.
      if (index === firstNonAscii) checkEncoding(before, toBytes(edit.new_text), path);
    }
  }

  let source = before.toString("latin1");
  if (edits.length <= MAX_UNINDEXED_EDITS) {
    inOrder((edit, name) => (source = applyEdit(source, edit, name, path)));
    return Buffer.from(source, "latin1");
  }
  const samples = [source, ...edits.map((edit) => textsOf(edit).next)].map(withoutReturns);
  const anchors = new Anchors(edits.map(keyOf), samples);
  const text = new ChunkedText(source, anchors);
  inOrder((edit, name) => applyIndexed(text, anchors, edit, name, path));
  return Buffer.from(text.toString(), "latin1");
}

/** A file that is not UTF-8 can be edited in ASCII. Other text never matches there, and the error says why. */
function editUtf8(before: Buffer, edits: readonly Edit[], path: string): Buffer {
  try {
    return applyEdits(before, edits, path);
  } catch (error) {
    if (!(error instanceof PaddockError) || error.code !== "no_match" || isUtf8(before)) throw error;
    throw new PaddockError(error.code, `${error.message} The file is not UTF-8.`, `${NAME_THE_ENCODING} ${error.hint}`);
  }
}

export async function editFile(guard: Guard, input: FileInputs["edit"]): Promise<FileOutput<"edit">> {
  const { edits } = input;
  const named = await findEncoding(input.encoding);
  const target = named ? inspectExisting(guard, input.path) : inspectText(guard, input.path);
  const { path, content: before } = target;
  if (!named) return replaceContent(guard, target, editUtf8(before, edits, path));

  const encoding = named.of(before, path);
  if (encoding.decode(before.subarray(0, SAMPLE_BYTES)).includes("\0")) refuseUnlessText(before, path);
  const content = editEncoded(encoding, before, edits, path, (utf8) => applyEdits(utf8, edits, path));
  return replaceContent(guard, target, content, encoding);
}
