import { isUtf8 } from "node:buffer";
import { lstatSync, readFileSync } from "node:fs";
import { markedEncoding } from "../../base/byte-order-mark.ts";
import { PaddockError } from "../../base/errors.ts";
import type { FileInputs, FileOutput } from "../../protocol/file-operations.ts";
import { MAX_REQUEST_BYTES } from "../../base/limits.ts";
import { count, joinNotes } from "../../base/text.ts";
import type { FileChange } from "../../protocol/events.ts";
import { DiskSnapshot, readSmallFile } from "../../os/disk.ts";
import { describeChange } from "../../explain/diffs/describe-change.ts";
import { contentDigest } from "./digest.ts";
import { findEncoding, type Encoding } from "./encoding.ts";
import { type Guard, requireFile } from "./guard.ts";
import { notUtf8Error, refuseUnlessText, SAMPLE_BYTES, wideTextError } from "./not-text.ts";
import { applyWrites } from "./transaction.ts";

export { refuseUnlessText };

export interface Target {
  /** Symlinks are followed, and so stay as they are. */
  path: string;
  exists: boolean;
  mode: number | undefined;
  /** None when the file is absent, unreadable or very large. */
  content: Buffer | undefined;
}

/** A file that may be written, as it is now. */
export function inspectTarget(guard: Guard, name: string): Target {
  if (name.endsWith("/"))
    throw new PaddockError("not_a_file", `${name} names a folder.`, "A file's path has no slash at its end.");
  const disk = new DiskSnapshot();
  const path = disk.realPath(name);
  guard.check("write", path);
  if (process.platform === "win32" && /["<>|?*]/.test(path))
    throw new PaddockError("invalid_argument", `Windows allows no such name as ${path}.`, 'Leave out " < > | ? and *.');
  const stats = disk.stats(path);
  if (stats) requireFile(stats, path);
  return {
    path,
    exists: stats !== undefined,
    mode: stats?.mode,
    content: stats && readSmallFile(path, MAX_REQUEST_BYTES),
  };
}

/** A file that exists and may be changed. */
export function inspectExisting(guard: Guard, name: string): Target & { content: Buffer } {
  const target = inspectTarget(guard, name);
  const { path, stats } = guard.locate(target.path);
  if (stats.size > MAX_REQUEST_BYTES)
    throw new PaddockError("too_large", `${path} is larger than 32 MiB.`, "`sed -i` can change it through execute.");
  // When it could not be read, this gives the cause.
  return { ...target, content: target.content ?? readFileSync(path) };
}

/** A text file that exists and may be changed. */
export function inspectText(guard: Guard, name: string): Target & { content: Buffer } {
  const target = inspectExisting(guard, name);
  refuseUnlessText(target.content, target.path);
  return target;
}

/** The change in characters, which the timeline can show. */
function describeEncoded({ path, exists, content: old }: Target, content: Buffer, encoding?: Encoding): FileChange {
  const before = old ?? (exists ? Buffer.alloc(0) : undefined);
  if (!encoding) return describeChange(path, before, content);
  // write_file may be converting a file, and then the old bytes are not in this encoding.
  const isReadable = !before || markedEncoding(before) !== undefined || (isUtf8(before) && !before.includes(0));
  const asUtf8 = (bytes: Buffer): Buffer => Buffer.from(encoding.decode(bytes));
  const change = describeChange(path, isReadable ? before : asUtf8(before), asUtf8(content));
  return { ...change, diff: [`\\ written as ${encoding.name}`, ...change.diff] };
}

/** Gives one file its new content. */
export function replaceContent(
  guard: Guard,
  target: Target,
  content: Buffer,
  encoding?: Encoding,
): FileOutput<"write"> {
  const { path, mode } = target;
  const old = target.exists ? lstatSync(path) : undefined;
  applyWrites(guard, [{ path, content, mode }]);
  const otherNames = old && old.ino !== lstatSync(path).ino ? old.nlink - 1 : 0;
  const note = `The file was a hard link, and is now parted from its ${count(otherNames, "other name")}, where the old content stays.`;
  return {
    change: describeEncoded(target, content, encoding),
    replacedDigest: contentDigest(target.content),
    digest: contentDigest(content),
    note: otherNames > 0 ? note : undefined,
  };
}

/** Text in another encoding becomes UTF-8 only when the caller says so. Returns a note for a binary file. */
function checkReplaced({ path, content }: Target): string | undefined {
  if (!content) return undefined;
  const isBinary = content.includes(0);
  const error =
    wideTextError(content.subarray(0, SAMPLE_BYTES), path) ??
    (isBinary || isUtf8(content) ? undefined : notUtf8Error(content, path, 1));
  if (!error) return isBinary ? "What it replaced was binary, not UTF-8 text." : undefined;
  const hint = `${error.hint} With encoding: "utf-8", write_file makes it UTF-8. Nothing was changed.`;
  throw new PaddockError(error.code, error.message, hint);
}

export async function writeFile(guard: Guard, input: FileInputs["write"]): Promise<FileOutput<"write">> {
  const named = await findEncoding(input.encoding);
  const target = inspectTarget(guard, input.path);
  if (named) {
    const { content, encoding } = named.replacing(target.content, input.content);
    return replaceContent(guard, target, content, encoding);
  }
  const note = input.encoding === undefined ? checkReplaced(target) : undefined;
  const output = replaceContent(guard, target, Buffer.from(input.content));
  return { ...output, note: joinNotes(note, output.note) };
}
