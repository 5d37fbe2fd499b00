import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { PaddockError } from "../../base/errors.ts";
import type { FileInputs, FileOutput } from "../../protocol/file-operations.ts";
import { boundedLines, oneLine } from "../../base/bounded-lines.ts";
import type { Guard } from "./guard.ts";

export function listFolder(guard: Guard, { path: name, budget }: FileInputs["list"]): FileOutput<"list"> {
  const { path, stats, disk } = guard.locate(name);
  if (!stats.isDirectory() && !stats.isSymbolicLink()) {
    throw new PaddockError("invalid_argument", `${path} is not a folder.`, "read_file reads a file.");
  }
  const isFolder = (entry: Dirent): boolean =>
    entry.isSymbolicLink()
      ? disk.entry(disk.realPath(join(path, entry.name))).kind === "directory"
      : entry.isDirectory();
  const names = readdirSync(path, { withFileTypes: true })
    .filter((entry) => !(entry.isDirectory() && disk.isPlaceholder(join(path, entry.name))))
    .map((entry) => oneLine(entry.name) + (isFolder(entry) ? "/" : ""))
    .toSorted();
  const text = boundedLines(names, budget, (shown) => `[Cut: ${names.length - shown} more of ${names.length} names]`);
  return { path, text, entries: names.length };
}
