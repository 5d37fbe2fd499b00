// A diff that is taller than the terminal, read a page at a time in the live rows. Each line takes one row at any
// width, so a resize keeps the reader's place.
import type { Key } from "node:readline";
import { diffLine } from "./render/change.ts";
import type { Line } from "./style.ts";

/** Escape and Ctrl-C close it too, as they would a dialog. */
export function closesPager({ name, ctrl }: Key): boolean {
  return name === "q" || name === "escape" || (ctrl === true && name === "c");
}

/** How many lines a key moves on, with the keys of `less`. */
function distanceOf({ name, shift }: Key, pageRows: number): number {
  switch (name) {
    case "space":
    case "pagedown":
    case "f":
      return pageRows;
    case "b":
    case "pageup":
      return -pageRows;
    case "return":
    case "enter":
    case "down":
    case "j":
      return 1;
    case "up":
    case "k":
      return -1;
    case "home":
      return -Infinity;
    case "end":
      return Infinity;
    case "g":
      return shift ? Infinity : -Infinity;
    default:
      return 0;
  }
}

export class DiffPager {
  readonly #lines: readonly string[];
  #rows = 1;
  /** The index of the first line on show. */
  #top = 0;

  constructor(lines: readonly string[]) {
    this.#lines = lines;
  }

  get #bottom(): number {
    return Math.min(this.#lines.length, this.#top + this.#rows);
  }

  get hasMore(): boolean {
    return this.#bottom < this.#lines.length;
  }

  /** Such as "lines 1–20 of 57". */
  get position(): string {
    return `lines ${this.#top + 1}–${this.#bottom} of ${this.#lines.length}`;
  }

  get page(): Line[] {
    return this.#lines.slice(this.#top, this.#bottom).map(diffLine);
  }

  #moveTo(top: number): void {
    this.#top = Math.max(0, Math.min(top, this.#lines.length - this.#rows));
  }

  resize(rows: number): void {
    this.#rows = Math.max(1, rows);
    this.#moveTo(this.#top);
  }

  /** No key that moves also closes, so one that is held down cannot run on into a request. */
  move(key: Key): void {
    this.#moveTo(this.#top + distanceOf(key, this.#rows));
  }
}
