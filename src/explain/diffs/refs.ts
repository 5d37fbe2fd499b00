// A change of a branch, of HEAD or of the staged files, in git's words.
import { dirname, relative, sep } from "node:path";
import { fromBytes, toBytes } from "../../base/bytes.ts";
import { clip } from "../../base/text.ts";
import { nameIn } from "../../history/changes.ts";
import type { Objects } from "../../history/objects.ts";
import { isWithin } from "../../os/paths.ts";
import type { TreeChange, TreeEntry } from "../../protocol/history.ts";

const SHORT_ID = 8;

function valueOf(objects: Objects, entry: TreeEntry | undefined): string {
  if (!entry) return "none";
  const text = objects.get(entry.hash)?.toString().trim() ?? "unknown";
  return text.startsWith("ref: ") ? clip(text.replace(/^ref: (refs\/heads\/)?/, ""), 80) : text.slice(0, SHORT_ID);
}

export function describeRef(objects: Objects, project: string, { path, before, after }: TreeChange): string {
  const gitFolder = (before ?? after)?.gitFolder ?? "";
  const name = relative(gitFolder, fromBytes(path)).replaceAll(sep, "/");
  const where = isWithin(project, dirname(gitFolder)) ? "" : ` (${nameIn(project, toBytes(gitFolder))})`;
  if (name === "index") return `the staged files${where}`;
  return `${name.replace(/^refs\/heads\//, "branch ")}${where}: ${valueOf(objects, before)} → ${valueOf(objects, after)}`;
}
