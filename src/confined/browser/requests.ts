// The pages' requests: which have failed, and which an action is still waiting for.
import type { BrowserContext, Page, Request } from "playwright-core";
import { clip } from "../../base/text.ts";
import type { BrowserReply } from "../../protocol/browser.ts";
import type { EventLog } from "./event-log.ts";

const MAX_ORIGINS = 32;
const MAX_PENDING = 100;
const MAX_PENDING_NAMED = 3;

const nameOf = (request: Request): string => `${request.method()} ${clip(request.url(), 400)}`;

export class Requests {
  readonly #log: EventLog;
  /** Those since the action began that have no answer yet. */
  readonly #pending = new Set<Request>();
  readonly #navigations = new WeakMap<Page, Request>();
  readonly #failedOrigins = new Map<string, string>();

  constructor(context: BrowserContext, log: EventLog) {
    this.#log = log;
    context.on("request", (request) => {
      if (this.#pending.size < MAX_PENDING) this.#pending.add(request);
    });
    context.on("response", (response) => {
      const request = response.request();
      this.#pending.delete(request);
      if (response.status() >= 400)
        this.#failed(nameOf(request), request.url(), `${response.status()} ${response.statusText()}`);
    });
    context.on("requestfailed", (request) => {
      this.#pending.delete(request);
      const cause = request.failure()?.errorText ?? "";
      // The page has cancelled it, or has been left.
      if (cause !== "net::ERR_ABORTED") this.#failed(nameOf(request), request.url(), cause);
    });
    context.on("page", (page) => this.#follow(page));
  }

  #follow(page: Page): void {
    const onAnswer = (request: Request): void => {
      if (this.#navigations.get(page) === request) this.#navigations.delete(page);
    };
    page.on("request", (request) => {
      if (request.isNavigationRequest() && request.frame() === page.mainFrame()) this.#navigations.set(page, request);
    });
    page.on("response", (response) => onAnswer(response.request()));
    page.on("requestfailed", onAnswer);
    page.on("websocket", (socket) =>
      socket.on("socketerror", (cause) => this.#failed(`WebSocket ${clip(socket.url(), 400)}`, socket.url(), cause)),
    );
  }

  #failed(name: string, url: string, cause: string): void {
    this.#log.add("failed request", `request failed: ${name} ${cause}`.trimEnd());
    if (this.#failedOrigins.size < MAX_ORIGINS && URL.canParse(url))
      this.#failedOrigins.set(clip(new URL(url).origin, 300), clip(cause, 200));
  }

  get areAnswered(): boolean {
    return this.#pending.size === 0;
  }

  /** The URL for whose server the page is waiting, if it is about to be left. */
  nextUrlOf(page: Page): string | undefined {
    return this.#navigations.get(page)?.url();
  }

  beginAction(): void {
    this.#pending.clear();
  }

  logPending(): void {
    for (const request of [...this.#pending].slice(0, MAX_PENDING_NAMED))
      this.#log.add("notice", `request not answered yet: ${nameOf(request)}`);
  }

  takeFailedOrigins(): BrowserReply["failedOrigins"] {
    const taken = Array.from(this.#failedOrigins, ([origin, cause]) => ({ origin, cause }));
    this.#failedOrigins.clear();
    return taken;
  }
}
