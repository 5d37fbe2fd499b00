// The `*** Begin Patch` form.
import { addLine, badPatch, type FilePatch, type Hunk, isSpacing, parseHeader, textAfterAt } from "./model.ts";

export const BEGIN = /^\s*\*\*\* Begin Patch\s*$/;
const END = /^\*\*\* End Patch\s*$/;

function currentHunk(file: FilePatch): Hunk {
  const hunk = file.hunks.at(-1) ?? { anchors: [], lines: [] };
  if (file.hunks.length === 0) file.hunks.push(hunk);
  return hunk;
}

function readAtLine(file: FilePatch, line: string): void {
  const last = currentHunk(file);
  if (last.lines.some(({ sign }) => sign !== " ") || (last.lines.length > 0 && (last.header || last.atEnd))) {
    file.hunks.push({ anchors: [], lines: [] });
  } else {
    // A hunk that changes nothing only shows the way to the next one.
    for (const { text } of last.lines.splice(0)) if (text.trim()) last.anchors.push(text);
  }
  const header = parseHeader(line);
  const anchor = textAfterAt(line);
  if (header) currentHunk(file).header = header;
  else if (anchor.trim()) currentHunk(file).anchors.push(anchor);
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
      readAtLine(file, line);
    } else if (
      file.from === undefined
        ? !/^(\+|\\|$)/.test(line) || !addLine(currentHunk(file), line || "+")
        : !addLine(currentHunk(file), line)
    ) {
      throw badPatch(index, line, file.from === undefined ? "must begin with +" : "must begin with a space, - or +");
    }
  }
  // This is how the form appends. Among other hunks, such a one more likely belongs beside them.
  for (const { from, hunks } of files) {
    const [only] = from !== undefined && hunks.length === 1 ? hunks : [];
    if (only && !only.header && only.anchors.length === 0 && only.lines.every(({ sign }) => sign === "+"))
      only.atEnd = true;
  }
  return files;
}
