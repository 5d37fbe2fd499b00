// The screen on a terminal: the timeline in the scrollback, and below it the running jobs and the prompt.
import type { Key } from "node:readline";
import { count, visible } from "../../base/text.ts";
import type { Mode, TimelineEvent } from "../../protocol/events.ts";
import type { ConnectOperator } from "../../protocol/messages.ts";
import { Canvas } from "./canvas.ts";
import { complete } from "./completion.ts";
import { Controller, promptFor, type Request, type Screen, type View } from "./controller.ts";
import { closesPager, DiffPager } from "./diff-pager.ts";
import { Editor } from "./editor.ts";
import { Pager } from "./pager.ts";
import { diffLine } from "./render/change.ts";
import { shortLabel } from "./render/command.ts";
import { indented } from "./render/pieces.ts";
import { renderQuestion, renderResolution } from "./render/question.ts";
import { wantsColour, widthOf, type Line, type Span } from "./style.ts";
import { Transcript } from "./transcript.ts";

const FRAME_MS = 16;
const LIVE_JOBS = 3;
const LIVE_OUTPUT_LINES = 6;
// The status line and the prompt.
const FOOTER_ROWS = 2;
// Past this many, the timeline moves on above the request or the diff.
const MAX_HELD_LINES = 5000;
const BELL = "\x07";

/** Paddock's own questions have no agent to tell. */
const hintFor = ({ kind }: Request): string =>
  kind === "command" || kind === "grant" ? "n REASON tells the agent why" : "Enter says no";

class TerminalScreen implements View, Screen {
  readonly #canvas = new Canvas(process.stdout, wantsColour(process.stdout));
  readonly #transcript: Transcript;
  readonly #home: string;
  readonly #editor: Editor;
  readonly #controller: Controller;
  #cwd = "/";
  #mode: Mode = "ask";
  #ready: Line[] = [];
  /** The request on show. There is none while a diff is. */
  #held: { request: Request; pager: Pager } | undefined;
  #diff: DiffPager | undefined;
  /** The lines that wait behind the request or the diff, so that the screen is still while the person reads. */
  #behind: Line[] = [];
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
      takeKey: (key) => this.#takeKey(key),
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
    const { request } = this.#held;
    this.#held = undefined;
    this.#commit([...renderQuestion(request), ...outcome, ...this.#behind.splice(0)]);
  }

  /** Adds to the timeline, behind the request or the diff on show if there is one. */
  #append(lines: Line[]): void {
    if (!this.#held && !this.#diff) return this.#commit(lines);
    if (this.#behind.push(...lines) > MAX_HELD_LINES) this.#commit(this.#behind.splice(0));
    this.#schedule();
  }

  event(event: TimelineEvent): void {
    if (event.type === "session_started") this.#cwd = event.cwd;
    if (event.type === "mode_changed") this.#mode = event.mode;
    if (event.type === "approval_requested" && this.#diff) process.stdout.write(BELL);
    if (event.type !== "approval_resolved" || event.approval_id !== this.#held?.request.approval_id) {
      return this.#append(this.#transcript.add(event));
    }
    this.#release([indented(...renderResolution(event))]);
  }

  request(request: Request, open: boolean): void {
    this.#transcript.changeSubject(request.approval_id);
    if (!open) return this.#append(renderQuestion(request));
    this.#release();
    this.#held = { request, pager: new Pager(renderQuestion(request)) };
    this.#schedule();
    process.stdout.write(BELL);
  }

  reply(lines: string[], ok: boolean, diff?: boolean): void {
    // The canvas keeps one row of the window for the scrollback, which a printed diff may use.
    if (diff && lines.length > this.#pageRows + 1) return this.#openDiff(lines);
    if (!this.#held) this.#transcript.changeSubject();
    const shown = lines.map((text) => (diff ? diffLine(text) : indented([ok ? "plain" : "red", visible(text)])));
    if (this.#diff) this.#append(shown);
    else this.#commit(shown);
  }

  get #pageRows(): number {
    return this.#canvas.rows - FOOTER_ROWS;
  }

  /** A request on show steps back, and comes again from its top once the diff is closed. */
  #openDiff(lines: string[]): void {
    this.#releaseDiff();
    this.#controller.pauseRequests();
    this.#held = undefined;
    this.#commit(this.#behind.splice(0));
    this.#transcript.changeSubject();
    this.#diff = new DiffPager(lines);
  }

  /** The diff on show, fitted to the terminal as it is now. */
  #diffPager(): DiffPager | undefined {
    this.#diff?.resize(this.#pageRows);
    return this.#diff;
  }

  /** Moves the page on show into the scrollback, followed by all that waited behind it. */
  #releaseDiff(): void {
    const diff = this.#diffPager();
    if (!diff) return;
    this.#diff = undefined;
    this.#commit([...diff.page, indented(["dim", `… ${diff.position}`]), ...this.#behind.splice(0)]);
  }

  #closeDiff(): void {
    this.#releaseDiff();
    // Writing what has waited takes time, which must not count towards a request's guard.
    this.#draw();
    this.#controller.resumeRequests();
    this.#draw();
  }

  /** While a diff is on show, every key is its own. */
  #takeKey(key: Key): boolean {
    const diff = this.#diffPager();
    if (!diff) return false;
    if (closesPager(key)) this.#closeDiff();
    else diff.move(key);
    return true;
  }

  /** The pager of the request on show, fitted to the terminal as it is now. */
  #pager(): Pager | undefined {
    const pager = this.#held?.pager;
    pager?.resize({ columns: this.#canvas.columns, rows: this.#pageRows });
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
    const behind = this.#behind.length;
    const position = this.#held?.pager.position;
    const facts = [
      ...(position ? [position, "b: back"] : []),
      ...(jobs > 0 ? [count(jobs, "job")] : []),
      ...(requests > 1 ? [count(requests - 1, "more request")] : []),
      ...(behind > 0 ? [`${count(behind, "line")} to follow`] : []),
      this.#held ? hintFor(this.#held.request) : "/help",
    ];
    return this.#statusOf(facts);
  }

  #statusOf(facts: string[]): Line {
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

  #diffPrompt(diff: DiffPager): Span {
    const requests = this.#controller.openRequests;
    if (requests > 0) return ["alert", `${count(requests, "request")} waiting. q: close the diff and read `];
    return ["cyan", `${diff.hasMore ? "Space: more" : "The end"}, b: back, q: close `];
  }

  #drawDiff(diff: DiffPager): void {
    const behind = this.#behind.length;
    const status = this.#statusOf([diff.position, ...(behind > 0 ? [`${count(behind, "line")} to follow`] : [])]);
    const spans = [this.#diffPrompt(diff)];
    const cursorColumn = Math.min(widthOf(spans), this.#canvas.columns);
    this.#canvas.draw(this.#ready.splice(0), [...diff.page, status, { spans, cut: true }], cursorColumn);
  }

  #draw(): void {
    clearTimeout(this.#frame);
    this.#frame = undefined;
    const diff = this.#diffPager();
    if (diff) return this.#drawDiff(diff);
    const page = this.#pager()?.draw();
    // The rows of a page fit as they are.
    const above = page?.map((spans): Line => ({ spans, cut: true })) ?? this.#jobLines();
    const { line, cursorColumn } = this.#editor.render(this.#prompt(), this.#canvas.columns);
    this.#canvas.draw(this.#ready.splice(0), [...above, this.#statusLine(), line], cursorColumn);
  }

  close(): void {
    this.#release();
    this.#releaseDiff();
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
