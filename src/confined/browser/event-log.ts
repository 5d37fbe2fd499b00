// What has happened in the pages since the last reply. Each kind has a limit of its own, so a flood of messages cannot
// push out an error.
import type { BrowserContext, ConsoleMessage, WebError } from "playwright-core";
import { clip, count } from "../../base/text.ts";

const MAX_LENGTH = 600;
const MAX_OF_A_KIND = 25;

/** In the order in which they matter, if the result is cut. */
const KINDS = ["notice", "error", "failed request", "message"] as const;
type Kind = (typeof KINDS)[number];

export class EventLog {
  /** How often each line came. */
  readonly #lines = new Map<Kind, Map<string, number>>();
  readonly #dropped = new Map<Kind, number>();

  add(kind: Kind, text: string): void {
    const line = clip(text, MAX_LENGTH);
    const lines = this.#lines.get(kind) ?? new Map<string, number>();
    this.#lines.set(kind, lines);
    if (lines.size < MAX_OF_A_KIND || lines.has(line)) lines.set(line, (lines.get(line) ?? 0) + 1);
    else this.#dropped.set(kind, (this.#dropped.get(kind) ?? 0) + 1);
  }

  take(): string[] {
    const taken = KINDS.flatMap((kind) => {
      const lines = Array.from(this.#lines.get(kind) ?? [], ([line, times]) =>
        times > 1 ? `${line} (${times} times)` : line,
      );
      const dropped = this.#dropped.get(kind);
      return dropped ? [...lines, `[${count(dropped, `more ${kind}`)} left out]`] : lines;
    });
    this.#lines.clear();
    this.#dropped.clear();
    return taken;
  }
}

function logMessage(log: EventLog, message: ConsoleMessage): void {
  const [type, text] = [message.type(), message.text()];
  // The request is reported itself, with its URL.
  if (message.args().length === 0 && /^Failed to load resource: (net::|the server responded)/.test(text)) return;
  log.add(type === "error" || type === "assert" ? "error" : "message", `console ${type}: ${text}`);
}

function logUncaught(log: EventLog, thrown: WebError): void {
  const { name, message, stack = "" } = thrown.error();
  const frame = /^ +(at .*)/m.exec(stack)?.[1];
  const what = clip(name ? `${name}: ${message}` : message, MAX_LENGTH / 2);
  log.add("error", `console error: Uncaught ${what}${frame ? ` ${frame}` : ""}`);
}

export function logConsole(context: BrowserContext, log: EventLog): void {
  context.on("console", (message) => logMessage(log, message));
  context.on("weberror", (thrown) => logUncaught(log, thrown));
}
