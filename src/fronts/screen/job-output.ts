import type { EventOf } from "../../protocol/events.ts";
import { byteSize, clip, count, visibleLines } from "../../base/text.ts";
import { indented, quoted } from "./render/pieces.ts";
import type { Line } from "./style.ts";

const MAX_LINE_LENGTH = 1000;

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
    this.#partial[stream] = (lines.pop() ?? "").slice(-MAX_LINE_LENGTH);
    this.#lines.push(...lines);
    this.#droppedLines += this.#lines.splice(0, this.#lines.length - this.#keep).length;
  }

  #render(lines: string[]): Line[] {
    return lines.map((text) => quoted("dim", visibleLines(clip(text, MAX_LINE_LENGTH))[0] ?? ""));
  }

  /** The newest lines, finished or not. */
  peek(limit: number): Line[] {
    return this.#render([...this.#lines, ...Object.values(this.#partial).filter(Boolean)].slice(-limit));
  }

  /** Hands over the last `limit` lines, under a note of what came before them. `final` includes unfinished ones. */
  take(limit: number, final: boolean): Line[] {
    const all = [...this.#lines, ...(final ? Object.values(this.#partial).filter(Boolean) : [])];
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
