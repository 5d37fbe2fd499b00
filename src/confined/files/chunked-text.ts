// A file under many edits, as a linked list of short chunks with an index of the anchors that begin in each. An edit
// then reads and rewrites only the chunks around its anchor. No chunk ends between a CR and its LF.
import type { Anchors } from "./anchors.ts";
import { endingAt, withoutReturns, type LineEnding } from "./replacement.ts";

const CHUNK_LENGTH = 256;

interface Chunk {
  text: string;
  previous: Chunk | undefined;
  next: Chunk | undefined;
  anchors: number[];
  /** The first line ending from this chunk's start on. */
  firstEnding: LineEnding | undefined;
}

/** Chunks that follow one another. */
export interface Part {
  chunks: Chunk[];
  text: string;
}

/** Pieces of about the same length, so that repeated edits leave no crumbs. */
function split(text: string): string[] {
  const length = Math.ceil(text.length / Math.ceil(text.length / CHUNK_LENGTH));
  const pieces: string[] = [];
  for (let start = 0; start < text.length;) {
    let end = start + length;
    if (text[end - 1] === "\r" && text[end] === "\n") end++;
    pieces.push(text.slice(start, end));
    start = end;
  }
  return pieces;
}

/** `from` and the chunks on one side of it, until they hold `length` characters. */
function walk(from: Chunk | undefined, side: "previous" | "next", length: number): Chunk[] {
  const chunks: Chunk[] = [];
  let held = 0;
  for (let chunk = from; chunk && held < length; chunk = chunk[side]) {
    chunks.push(chunk);
    held += chunk.text.length;
  }
  return chunks;
}

const textOf = (chunks: readonly Chunk[]): string => chunks.map(({ text }) => text).join("");

export class ChunkedText {
  length = 0;
  readonly #anchors: Anchors;
  readonly #chunksByAnchor = new Map<number, Set<Chunk>>();
  #first: Chunk | undefined;

  constructor(text: string, anchors: Anchors) {
    this.#anchors = anchors;
    this.#insert(text, undefined, undefined);
  }

  toString(): string {
    return textOf(walk(this.#first, "next", Infinity));
  }

  /** The parts, in no order, that hold every match of `length` characters around an anchor. With none, the whole. */
  partsAround(anchor: number | undefined, length: number): Part[] {
    if (anchor === undefined) return [{ chunks: walk(this.#first, "next", Infinity), text: this.toString() }];
    // Each character may stand for a CRLF. The reach keeps an edit from changing an anchor of a chunk outside its part.
    const margin = 2 * (length + this.#anchors.reach + 1);
    const near = new Set<Chunk>();
    for (const chunk of this.#chunksByAnchor.get(anchor) ?? []) {
      near.add(chunk);
      for (const other of walk(chunk.previous, "previous", margin)) near.add(other);
      for (const other of walk(chunk.next, "next", margin)) near.add(other);
    }
    const parts: Part[] = [];
    for (const first of near) {
      if (first.previous && near.has(first.previous)) continue;
      const chunks: Chunk[] = [];
      for (let chunk: Chunk | undefined = first; chunk && near.has(chunk); chunk = chunk.next) chunks.push(chunk);
      parts.push({ chunks, text: textOf(chunks) });
    }
    return parts;
  }

  /** The first line ending after a part. */
  endingAfter({ chunks }: Part): LineEnding | undefined {
    return chunks.at(-1)?.next?.firstEnding;
  }

  /** The last line ending in or before a part. */
  endingUpTo({ chunks }: Part): LineEnding | undefined {
    let chunk = chunks.at(-1);
    while (chunk && !chunk.text.includes("\n")) chunk = chunk.previous;
    return chunk && endingAt(chunk.text, chunk.text.lastIndexOf("\n"));
  }

  replace(part: Part, text: string): void {
    for (const chunk of part.chunks) {
      for (const anchor of chunk.anchors) this.#chunksByAnchor.get(anchor)?.delete(chunk);
    }
    this.length -= part.text.length;
    this.#insert(text, part.chunks[0]?.previous, part.chunks.at(-1)?.next);
  }

  /** Makes `text` all that lies between two chunks. It goes backwards, since a chunk's index depends on what follows. */
  #insert(text: string, before: Chunk | undefined, after: Chunk | undefined): void {
    this.length += text.length;
    let next = after;
    for (const piece of split(text).toReversed()) {
      const firstEnding = endingAt(piece, piece.indexOf("\n")) ?? next?.firstEnding;
      const chunk: Chunk = { text: piece, previous: undefined, next, anchors: [], firstEnding };
      if (next) next.previous = chunk;
      this.#index(chunk);
      next = chunk;
    }
    if (next) next.previous = before;
    if (before) before.next = next;
    else this.#first = next;

    const ending = next?.firstEnding;
    for (let chunk = before; chunk && chunk.firstEnding !== ending; chunk = chunk.previous) {
      if (chunk.text.includes("\n")) break;
      chunk.firstEnding = ending;
    }
  }

  #index(chunk: Chunk): void {
    const { reach } = this.#anchors;
    const following = withoutReturns(textOf(walk(chunk.next, "next", 2 * reach))).slice(0, reach);
    chunk.anchors = this.#anchors.foundIn(withoutReturns(chunk.text) + following);
    for (const anchor of chunk.anchors) {
      const chunks = this.#chunksByAnchor.get(anchor) ?? new Set();
      this.#chunksByAnchor.set(anchor, chunks.add(chunk));
    }
  }
}
