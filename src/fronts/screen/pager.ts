// The request on show on a terminal. It is part of the live rows, so nothing can scroll it away. One that is too tall
// is shown a page at a time, and a yes counts only on the last page, which is reached through all the others.
import { ANSWER_GUARD_MS } from "../../base/limits.ts";
import { layOut } from "./layout.ts";
import type { Line, Span } from "./style.ts";

// In less than this, a label and a few characters would not fit.
const MIN_COLUMNS = 19;

export interface Room {
  columns: number;
  rows: number;
}

export class Pager {
  readonly #lines: readonly Line[];
  #room: Room = { columns: 0, rows: 0 };
  /** The title's first row, which heads every page that has room for more. */
  #head: Span[][] = [];
  #body: Span[][] = [];
  /** The index in the body of the first row on show. */
  #top = 0;
  /** When this page was first drawn, on the clock of `performance.now`. */
  #drawnAt: number | undefined;

  constructor(lines: readonly Line[]) {
    this.#lines = lines;
  }

  get #pageRows(): number {
    return this.#room.rows - this.#head.length;
  }

  get #lastTop(): number {
    return Math.max(0, this.#body.length - this.#pageRows);
  }

  get isTooSmall(): boolean {
    return this.#room.rows < 1 || this.#room.columns < MIN_COLUMNS;
  }

  get hasMore(): boolean {
    return this.#top < this.#lastTop;
  }

  /** Such as "rows 1–20 of 57". Undefined when the whole request fits. */
  get position(): string | undefined {
    if (this.#lastTop === 0) return undefined;
    return `rows ${this.#top + 1}–${this.#top + this.#pageRows} of ${this.#body.length}`;
  }

  /** A new size changes the rows, so the request starts again from its top. */
  resize(room: Room): void {
    if (room.columns === this.#room.columns && room.rows === this.#room.rows) return;
    this.#room = room;
    this.#body = this.#lines.flatMap((line) => layOut(line, room.columns));
    this.#head = this.#body.splice(0, room.rows > 1 ? 1 : 0);
    this.#top = 0;
    this.#drawnAt = undefined;
  }

  /** The rows of the current page, which from now on counts as shown. */
  draw(): Span[][] {
    if (this.isTooSmall) return [];
    this.#drawnAt ??= performance.now();
    return [...this.#head, ...this.#body.slice(this.#top, this.#top + this.#pageRows)];
  }

  /** Keys can come faster than frames, and no page may be passed over undrawn. */
  turn(direction: 1 | -1): void {
    const top = Math.max(0, Math.min(this.#lastTop, this.#top + direction * this.#pageRows));
    if (this.#drawnAt === undefined || top === this.#top) return;
    this.#top = top;
    this.#drawnAt = undefined;
  }

  /** Whether the end of the request was on screen when an answer was begun. */
  wasShownBy(begun: number): boolean {
    if (this.hasMore || this.#drawnAt === undefined) return false;
    // The controller guards the first page.
    return this.#top === 0 || begun >= this.#drawnAt + ANSWER_GUARD_MS;
  }
}
