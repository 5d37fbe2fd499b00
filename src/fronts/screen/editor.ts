import { createInterface, type Interface, type Key } from "node:readline";
import { Writable } from "node:stream";
import { visible } from "../../base/text.ts";
import { type Line, type Span, widthOf } from "./style.ts";

export interface EditorHandlers {
  line(text: string, begun: number): void;
  complete(text: string): [string[], string];
  changed(): void;
  clearScreen(): void;
  /** Returns whether the key was meant for something else. The line then never sees it. */
  takeKey(key: Key): boolean;
  /** Returns whether there are pages to turn. */
  turnPage(direction: 1 | -1): boolean;
  quit(): void;
}

/** The line being typed. Readline edits it, with history and completion, but draws nothing: the screen does. */
export class Editor {
  readonly #readline: Interface;
  #begun: number | undefined;

  constructor(input: NodeJS.ReadStream, handlers: EditorHandlers) {
    const output = new Writable({ write: (_chunk, _encoding, done) => done() });
    const completer = (text: string): [string[], string] => handlers.complete(text);
    this.#readline = createInterface({ input, output, terminal: true, prompt: "", historySize: 500, completer });
    this.#readline
      .on("line", (text) => handlers.line(text, this.#begun ?? performance.now()))
      // The arrow keys must never bring back a `y`.
      .on("history", (history) => history[0]?.startsWith("/") || history.shift())
      .on("SIGINT", () => (this.text === "" ? handlers.quit() : this.#clear()))
      // A suspended session would freeze the agent's calls with no word why.
      .on("SIGTSTP", () => {})
      // A terminal that has been closed fails every call, even the one that restores its mode.
      .on("error", () => handlers.quit())
      .on("close", () => handlers.quit());

    // Readline cannot be told to skip a key, so its listener is called from here.
    const readlineListeners = input.listeners("keypress");
    const onKey = (text: string | undefined, key: Key = {}): void => {
      if (!handlers.takeKey(key)) {
        for (const listener of readlineListeners) listener.call(input, text, key);
        this.#afterEdit(key, handlers);
      }
      if (key.ctrl && key.name === "l") handlers.clearScreen();
      handlers.changed();
    };
    input.removeAllListeners("keypress").on("keypress", onKey);
    this.#readline.on("close", () => input.off("keypress", onKey));
  }

  #afterEdit(key: Key, handlers: EditorHandlers): void {
    if (key.name === "pagedown") handlers.turnPage(1);
    if (key.name === "pageup") handlers.turnPage(-1);
    // Readline has already taken the key as text.
    if (this.text === " " && handlers.turnPage(1)) this.#clear();
    if (this.text === "b" && handlers.turnPage(-1)) this.#clear();
    this.#begun = this.text === "" ? undefined : (this.#begun ?? performance.now());
  }

  get text(): string {
    return this.#readline.line;
  }

  #clear(): void {
    this.#readline.write(null, { ctrl: true, name: "e" });
    this.#readline.write(null, { ctrl: true, name: "u" });
  }

  /** The line after its prompt, scrolled sideways so that the cursor shows. */
  render(prompt: Span, columns: number): { line: Line; cursorColumn: number } {
    const { line, cursor } = this.#readline;
    const before = Array.from(visible(line.slice(0, cursor))).slice(-columns);
    const width = (): number => widthOf([prompt, ["plain", before.join("")]]);
    while (before.length > 0 && width() >= columns) before.shift();
    const spans: Span[] = [prompt, ["plain", before.join("")], ["plain", visible(line.slice(cursor))]];
    return { line: { spans, cut: true }, cursorColumn: width() };
  }

  close(): void {
    this.#readline.close();
  }
}
