import type { EventOf } from "../../protocol/events.ts";
import { COLOUR_CODE, partialCodeLength } from "../../base/colour-codes.ts";
import { byteSize, count } from "../../base/text.ts";
import { colouredSpans } from "./coloured-text.ts";
import { indented, quoted } from "./render/pieces.ts";
import type { Line } from "./style.ts";

const MAX_LINE_LENGTH = 1000;
// Colour codes count here, and not in what is shown.
const MAX_HELD_LENGTH = 8000;

/** The output of one job that has not gone into the scrollback yet. */
export class JobOutput {
  readonly #keep: number;
  #lines: string[] = [];
  readonly #partial = { stdout: "", stderr: "" };
  #droppedLines = 0;
  #droppedBytes = 0;

  constructor(keep: number) {
    this.#keep = keep;
  }

  add({ stream, text, skipped_bytes }: EventOf<"command_output">): void {
    if (skipped_bytes > 0) this.#partial[stream] = "";
    this.#droppedBytes += skipped_bytes;
    const lines = (this.#partial[stream] + text).split(/\r?\n/);
    this.#partial[stream] = (lines.pop() ?? "").slice(-MAX_HELD_LENGTH);
    this.#lines.push(...lines);
    this.#droppedLines += this.#lines.splice(0, this.#lines.length - this.#keep).length;
  }

  #render(lines: string[]): Line[] {
    return lines.map((text) => ({ ...quoted("dim", ""), spans: colouredSpans(text, MAX_LINE_LENGTH) }));
  }

  /** The rest of a colour code may be still to come. Programs often end with a code, and no text after it. */
  #unfinished(): string[] {
    const lines = Object.values(this.#partial).map((text) => text.slice(0, text.length - partialCodeLength(text)));
    return lines.filter((text) => text.replace(COLOUR_CODE, "") !== "");
  }

  /** The newest lines, finished or not. */
  peek(limit: number): Line[] {
    return this.#render([...this.#lines, ...this.#unfinished()].slice(-limit));
  }

  /** Hands over the last `limit` lines, under a note of what came before them. `final` includes unfinished ones. */
  take(limit: number, final: boolean): Line[] {
    const all = [...this.#lines, ...(final ? this.#unfinished() : [])];
    const dropped = this.#droppedLines + Math.max(0, all.length - limit);
    const earlier =
      this.#droppedBytes > 0
        ? `over ${byteSize(this.#droppedBytes)} earlier`
        : dropped > 0
          ? count(dropped, "earlier line")
          : "";
    this.#lines = [];
    this.#droppedLines = this.#droppedBytes = 0;
    if (final) this.#partial.stdout = this.#partial.stderr = "";
    return [...(earlier ? [indented(["dim", `┆ ${earlier}`])] : []), ...this.#render(all.slice(-limit))];
  }
}
