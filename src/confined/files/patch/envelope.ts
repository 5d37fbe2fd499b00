// The `*** Begin Patch` form.
import { addLine, badPatch, type FilePatch, type Hunk, isSpacing } from "./model.ts";

export const BEGIN = /^\s*\*\*\* Begin Patch\s*$/;
const END = /^\*\*\* End Patch\s*$/;

function currentHunk(file: FilePatch): Hunk {
  const hunk = file.hunks.at(-1) ?? { anchors: [], lines: [] };
  if (file.hunks.length === 0) file.hunks.push(hunk);
  return hunk;
}

export function parseEnvelope(lines: readonly string[]): FilePatch[] {
  const files: FilePatch[] = [];
  const isHeader = (index: number): boolean => /^(\*\*\* |@@)/.test(lines[index] ?? "");
  const end = lines.findLastIndex((line) => END.test(line));
  // A reply that was cut off must not be applied as far as it goes.
  if (end === -1) throw badPatch(lines.length - 1, lines.at(-1), "is its last, and `*** End Patch` is missing");
  for (let index = lines.findIndex((line) => BEGIN.test(line)) + 1; index < end; index++) {
    const line = lines[index] ?? "";
    const file = files.at(-1);
    const [, action, path] = /^\*\*\* (Add File|Delete File|Update File|Move to): *(.*\S)/.exec(line) ?? [];
    if (isSpacing(lines, index, isHeader) || BEGIN.test(line) || END.test(line)) continue;
    if (action && action !== "Move to") {
      files.push({
        from: action === "Add File" ? undefined : path,
        to: action === "Delete File" ? undefined : path,
        hunks: [],
      });
    } else if (file?.to === undefined) {
      throw badPatch(index, line, "belongs to no added or updated file");
    } else if (action) {
      file.to = path;
    } else if (line.trim() === "*** End of File") {
      currentHunk(file).atEnd = true;
    } else if (line.startsWith("@@")) {
      if (currentHunk(file).lines.length > 0) file.hunks.push({ anchors: [], lines: [] });
      const [, near] = /^@@ -(\d+)\S* \+\S+ @@/.exec(line) ?? [];
      const anchor = line.replace(/^@@ ?/, "").trimEnd().replace(/ ?@@$/, "");
      if (near) currentHunk(file).near = Math.max(0, Number(near) - 1);
      else if (anchor.trim()) currentHunk(file).anchors.push(anchor);
    } else if (
      file.from === undefined
        ? !/^(\+|\\|$)/.test(line) || !addLine(currentHunk(file), line || "+")
        : !addLine(currentHunk(file), line)
    ) {
      throw badPatch(index, line, file.from === undefined ? "must begin with +" : "must begin with a space, - or +");
    }
  }
  return files;
}
