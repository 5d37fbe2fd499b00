import type { ByteHunk } from "./byte-hunk.ts";
import { LineIndex } from "./line-index.ts";
import type { Line } from "./lines.ts";
import { Outline } from "./outline.ts";
import { Sections } from "./sections.ts";

/** A file before any of its hunks is applied. Its indexes are built when they are first asked. */
export interface IndexedFile {
  path: string;
  lines: readonly Line[];
  index: LineIndex;
  outline: Outline;
  sections: Sections;
}

export function indexFile(path: string, lines: readonly Line[], hunks: readonly ByteHunk[]): IndexedFile {
  const sought = hunks.flatMap((hunk) => hunk.old.concat(hunk.new));
  return {
    path,
    lines,
    index: new LineIndex(lines, sought),
    outline: new Outline(lines),
    sections: new Sections(lines),
  };
}
