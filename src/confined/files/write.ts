import { readFileSync } from "node:fs";
import { PaddockError } from "../../base/errors.ts";
import type { FileInputs, FileOutput } from "../../protocol/file-operations.ts";
import { MAX_REQUEST_BYTES } from "../../base/limits.ts";
import { DiskSnapshot, readSmallFile } from "../../os/disk.ts";
import { describeChange } from "../../explain/diffs/describe-change.ts";
import { type Guard, requireFile } from "./guard.ts";
import { refuseBinary } from "./read.ts";
import { applyWrites } from "./transaction.ts";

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
  const stats = disk.stats(path);
  if (stats) requireFile(stats, path);
  return {
    path,
    exists: stats !== undefined,
    mode: stats?.mode,
    content: stats && readSmallFile(path, MAX_REQUEST_BYTES),
  };
}

export function refuseUnlessText(content: Buffer, path: string): void {
  refuseBinary(content.subarray(0, 8192), path);
}

/** A text file that exists and may be changed. */
export function inspectText(guard: Guard, name: string): Target & { content: Buffer } {
  const target = inspectTarget(guard, name);
  const { path, stats } = guard.locate(target.path);
  if (stats.size > MAX_REQUEST_BYTES)
    throw new PaddockError("too_large", `${path} is larger than 32 MiB.`, "`sed -i` can change it through execute.");
  // When it could not be read, this gives the cause.
  const content = target.content ?? readFileSync(path);
  refuseUnlessText(content, path);
  return { ...target, content };
}

export function writeFile(guard: Guard, input: FileInputs["write"]): FileOutput<"write"> {
  const { path, exists, mode, content: before } = inspectTarget(guard, input.path);
  const content = Buffer.from(input.content);
  applyWrites(guard, [{ path, content, mode }]);
  return describeChange(path, before ?? (exists ? Buffer.alloc(0) : undefined), content);
}
