// A hunk in the terms of the file that it is for: bytes, and indexes from 0.
import { toBytes } from "../../../base/bytes.ts";
import { type Line, lineOf, stripSpace } from "./lines.ts";
import type { Hunk } from "./model.ts";

/** A run of removed and added lines. `from` and `to` count the hunk's old lines. */
export interface Change {
  from: number;
  to: number;
  added: Line[];
}

/** Where a header says that its hunk starts, in the old file and in the new one. */
export interface Stated {
  old: number;
  new: number;
}

export interface ByteHunk {
  number: number;
  old: Line[];
  new: Line[];
  changes: Change[];
  anchors: Line[];
  stated: Stated | undefined;
  heading: string;
  atEnd: boolean;
  bare: Hunk["bare"];
}

export function toByteHunk(hunk: Hunk, number: number, fileHasBom: boolean): ByteHunk {
  const convert = (text: string): Line => lineOf(toBytes(fileHasBom ? text.replace(/^\ufeff/, "") : text));
  const old: Line[] = [];
  const next: Line[] = [];
  const changes: Change[] = [];
  for (const { sign, text } of hunk.lines) {
    const line = convert(text);
    if (sign !== " ") {
      let change = changes.at(-1);
      if (change?.to !== old.length) changes.push((change = { from: old.length, to: old.length, added: [] }));
      if (sign === "+") change.added.push(line);
      else change.to++;
    }
    if (sign !== "+") old.push(line);
    if (sign !== "-") next.push(line);
  }
  // A side with no lines is numbered by the line before it.
  const indexOf = (line: number, side: Line[]): number => (side.length === 0 ? line : Math.max(0, line - 1));
  const { header, bare } = hunk;
  return {
    number,
    old,
    new: next,
    changes,
    anchors: hunk.anchors.map(convert),
    stated: header && { old: indexOf(header.old, old), new: indexOf(header.new, next) },
    heading: stripSpace(toBytes(header?.heading ?? hunk.heading ?? "")),
    atEnd: hunk.atEnd === true,
    bare,
  };
}

export interface Placed {
  hunk: ByteHunk;
  /** The index in the file of its first old line. */
  start: number;
}
