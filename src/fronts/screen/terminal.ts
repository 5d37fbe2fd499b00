// The screen on a terminal: the timeline in the scrollback, and below it the running jobs and the prompt.
import type { Mode, TimelineEvent } from "../../protocol/events.ts";
import type { ConnectOperator } from "../../protocol/messages.ts";
import { count, visible } from "../../base/text.ts";
import { Canvas } from "./canvas.ts";
import { complete } from "./completion.ts";
import { Controller, promptFor, type Request, type Screen, type View } from "./controller.ts";
import { Editor } from "./editor.ts";
import { Pager } from "./pager.ts";
import { diffLine } from "./render/change.ts";
import { shortLabel } from "./render/command.ts";
import { indented } from "./render/pieces.ts";
import { renderQuestion, renderResolution } from "./render/question.ts";
import { type Line, type Span, wantsColour } from "./style.ts";
import { Transcript } from "./transcript.ts";

const FRAME_MS = 16;
const LIVE_JOBS = 3;
const LIVE_OUTPUT_LINES = 6;
// The status line and the prompt.
const FOOTER_ROWS = 2;
// Past this many, the timeline moves on above the request.
const MAX_HELD_LINES = 5000;

class TerminalScreen implements View, Screen {
  readonly #canvas = new Canvas(process.stdout, wantsColour(process.stdout));
  readonly #transcript: Transcript;
  readonly #home: string;
  readonly #editor: Editor;
  readonly #controller: Controller;
  #cwd = "/";
  #mode: Mode = "ask";
  #ready: Line[] = [];
  /** The request on show, and the lines that wait behind it, so that the screen is still while the person reads. */
  #held: { request: Request; pager: Pager; lines: Line[] } | undefined;
  #frame: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(connect: ConnectOperator, home: string) {
    this.#home = home;
    this.#transcript = new Transcript(home, false);
    this.#editor = new Editor(process.stdin, {
      line: (text, begun) => this.#submit(text, begun),
      complete: (text) => this.#complete(text),
      changed: () => this.#schedule(),
      clearScreen: () => this.#clear(),
      turnPage: (direction) => this.#turnPage(direction),
      quit: () => this.#controller.quit(),
    });
    this.#controller = new Controller(connect, this);
    process.stdout.on("resize", () => this.#schedule()).on("error", () => this.#controller.quit());
    process.stdin.on("error", () => this.#controller.quit());
  }

  get done(): Promise<void> {
    return this.#controller.done;
  }

  #commit(lines: Line[]): void {
    for (const line of lines) this.#ready.push(line);
    this.#schedule();
  }

  /** Moves the request on show into the scrollback, followed by `outcome` and all that waited behind it. */
  #release(outcome: Line[] = []): void {
    if (!this.#held) return;
    const { request, lines } = this.#held;
    this.#held = undefined;
    this.#commit([...renderQuestion(request), ...outcome, ...lines]);
  }

  /** Adds to the timeline, behind the request on show if there is one. */
  #append(lines: Line[]): void {
    const held = this.#held;
    if (!held) return this.#commit(lines);
    if (held.lines.push(...lines) > MAX_HELD_LINES) this.#commit(held.lines.splice(0));
    this.#schedule();
  }

  event(event: TimelineEvent): void {
    if (event.type === "session_started") this.#cwd = event.cwd;
    if (event.type === "mode_changed") this.#mode = event.mode;
    if (event.type !== "approval_resolved" || event.approval_id !== this.#held?.request.approval_id) {
      return this.#append(this.#transcript.add(event));
    }
    this.#release(renderResolution(event));
  }

  request(request: Request, open: boolean): void {
    this.#transcript.changeSubject(request.approval_id);
    if (!open) return this.#append(renderQuestion(request));
    this.#release();
    this.#held = { request, pager: new Pager(renderQuestion(request)), lines: [] };
    this.#schedule();
    process.stdout.write("\x07");
  }

  reply(lines: string[], ok: boolean, diff?: boolean): void {
    if (!this.#held) this.#transcript.changeSubject();
    this.#commit(lines.map((text) => (diff ? diffLine(text) : indented([ok ? "plain" : "red", visible(text)]))));
  }

  /** The pager of the request on show, fitted to the terminal as it is now. */
  #pager(): Pager | undefined {
    const pager = this.#held?.pager;
    pager?.resize({ columns: this.#canvas.columns, rows: this.#canvas.rows - FOOTER_ROWS });
    return pager;
  }

  #turnPage(direction: 1 | -1): boolean {
    const pager = this.#pager();
    pager?.turn(direction);
    return pager?.position !== undefined;
  }

  objectToYes(begun: number): string | undefined {
    const pager = this.#pager();
    if (!pager || pager.wasShownBy(begun)) return undefined;
    if (pager.isTooSmall) return "Too small to allow.";
    if (!pager.hasMore) return "That came too soon, so it was dropped. Answer again.";
    pager.turn(1);
    return "Not allowed yet: there is more to read.";
  }

  #submit(text: string, begun: number): void {
    if (text.startsWith("/")) this.#commit([{ spans: [["dim", `    › ${visible(text)}`]] }]);
    this.#controller.handleLine(text, begun);
  }

  #complete(text: string): [string[], string] {
    return complete(text, { cwd: this.#cwd, home: this.#home, jobs: [...this.#transcript.running.keys()] });
  }

  #clear(): void {
    process.stdout.write("\x1b[H\x1b[2J");
    this.#canvas.reset();
  }

  #jobLines(): Line[] {
    const jobs = [...this.#transcript.running.values()].slice(-LIVE_JOBS);
    return jobs.flatMap((job) => [
      {
        spans: [
          ["cyan", `    ● ${job.id} `],
          ["dim", shortLabel(job.label)],
        ],
        cut: true,
      } satisfies Line,
      ...job.output.peek(Math.floor(LIVE_OUTPUT_LINES / jobs.length)),
    ]);
  }

  #statusLine(): Line {
    const [choices] = this.#complete(this.#editor.text);
    if (choices.length > 0)
      return { spans: [["dim", `── Tab: ${visible(choices.map((choice) => choice.trim()).join("  "))}`]], cut: true };
    const { size: jobs } = this.#transcript.running;
    const requests = this.#controller.openRequests;
    const behind = this.#held?.lines.length ?? 0;
    const position = this.#held?.pager.position;
    const facts = [
      ...(position ? [position, "b: back"] : []),
      ...(jobs > 0 ? [count(jobs, "job")] : []),
      ...(requests > 1 ? [count(requests - 1, "more request")] : []),
      ...(behind > 0 ? [`${count(behind, "line")} to follow`] : []),
      this.#held ? "n REASON tells the agent why" : "/help",
    ];
    const mode: Span = this.#mode === "yolo" ? ["alert", "yolo"] : ["dim", "ask"];
    return { spans: [["dim", "── "], mode, ["dim", ` · ${facts.join(" · ")}`]], cut: true };
  }

  #schedule(): void {
    if (!this.#closed) this.#frame ??= setTimeout(() => this.#draw(), FRAME_MS);
  }

  #prompt(): Span {
    if (!this.#held) return ["cyan", "› "];
    const { request, pager } = this.#held;
    if (pager.isTooSmall) return ["alert", "Enlarge to read: "];
    return ["alert", pager.hasMore ? "Space: more, n: deny " : promptFor(request)];
  }

  #draw(): void {
    this.#frame = undefined;
    const page = this.#pager()?.draw();
    // The rows of a page fit as they are.
    const above = page?.map((spans): Line => ({ spans, cut: true })) ?? this.#jobLines();
    const { line, cursorColumn } = this.#editor.render(this.#prompt(), this.#canvas.columns);
    this.#canvas.draw(this.#ready.splice(0), [...above, this.#statusLine(), line], cursorColumn);
  }

  close(): void {
    this.#release();
    this.#closed = true;
    clearTimeout(this.#frame);
    this.#controller.close();
    this.#canvas.draw(this.#ready.splice(0), [], 0);
    this.#editor.close();
  }
}

export function openTerminalScreen(connect: ConnectOperator, home: string): Screen {
  return new TerminalScreen(connect, home);
}
