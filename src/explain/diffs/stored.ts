// Shows recorded changes, from the copies in the folder `objects`. It never looks at the project itself.
import { join } from "node:path";
import { fromBytes } from "../../base/bytes.ts";
import { readSmallFile } from "../../os/disk.ts";
import { displayPath } from "../../os/paths.ts";
import { fold, notable } from "../../history/changes.ts";
import { MAX_FILE_BYTES, type Step, type TreeChange, type TreeEntry } from "../../protocol/checkpoints.ts";
import type { FileChange } from "../../protocol/events.ts";
import { describeChange } from "./describe-change.ts";
import { diffTexts } from "./text.ts";

const KINDS = { link: "a symbolic link", folder: "a folder", unkept: "too large or unreadable, so not kept" };

function contentOf(objects: string, entry: TreeEntry | undefined): Buffer | undefined {
  if (!entry) return undefined;
  const isStored = entry.kind === "file" || entry.kind === "link";
  return (isStored && readSmallFile(join(objects, entry.hash), MAX_FILE_BYTES)) || Buffer.alloc(0);
}

function remarksOn({ before, after }: TreeChange): string[] {
  const remarks: string[] = [];
  const kind = [before?.kind, after?.kind].find((found) => found !== undefined && found !== "file");
  if (kind) remarks.push(KINDS[kind]);
  if (before && after && before.mode !== after.mode)
    remarks.push(`mode ${before.mode.toString(8)} → ${after.mode.toString(8)}`);
  return remarks;
}

export function describeStored(objects: string, change: TreeChange, deadline: number): FileChange {
  const before = contentOf(objects, change.before);
  const after = contentOf(objects, change.after);
  const described = describeChange(fromBytes(change.path), before, after, deadline);
  return { ...described, diff: [...remarksOn(change).map((remark) => `\\ ${remark}`), ...described.diff] };
}

/** The net effect of some steps, as the lines of a unified diff with paths that start at `cwd`. */
export function* diffOfSteps(
  objects: string,
  steps: readonly Step[],
  cwd: string,
  deadline?: number,
): Generator<string> {
  for (const change of notable(fold(steps.flatMap(({ changes }) => changes)))) {
    const name = displayPath(fromBytes(change.path), { cwd, home: "/" }).replace(/^\//, "");
    const before = contentOf(objects, change.before);
    const after = contentOf(objects, change.after);
    const isBinary = before?.includes(0) || after?.includes(0);
    const text = (bytes: Buffer | undefined): string => (!bytes || isBinary ? "" : bytes.toString());
    const { lineCount, lines } = diffTexts(text(before), text(after), deadline);

    const action = !before ? "created" : after ? "changed" : "deleted";
    const remarks = [...remarksOn(change), ...(isBinary ? ["binary"] : [])];
    if (remarks.length > 0 || lineCount === 0) yield `# ${name}: ${[action, ...remarks].join(", ")}`;
    if (lineCount === 0) continue;
    yield `--- ${before ? `a/${name}` : "/dev/null"}`;
    yield `+++ ${after ? `b/${name}` : "/dev/null"}`;
    yield* lines;
  }
}
