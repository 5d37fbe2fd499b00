// The open tabs, of which the newest is the one that the agent sees.
import type { BrowserContext, CDPSession, Page } from "playwright-core";
import { within } from "../../base/async.ts";
import type { EventLog } from "./event-log.ts";

const MAX_TABS = 10;
const PING_MS = 2000;

export class Tabs {
  readonly #context: BrowserContext;
  readonly #log: EventLog;
  /** Each has a debugger's session from the start, since none can be attached to a page that hangs. */
  readonly #open = new Map<Page, Promise<CDPSession | undefined>>();
  #isOpeningOwn = false;
  /** Whether a page has asked for a tab that is not there yet. */
  isExpectingTab = false;

  constructor(context: BrowserContext, log: EventLog) {
    this.#context = context;
    this.#log = log;
    context.on("page", (page) => this.#add(page));
  }

  async #attach(page: Page): Promise<CDPSession> {
    const session = await this.#context.newCDPSession(page);
    session.on("Page.windowOpen", () => (this.isExpectingTab = true));
    await session.send("Page.enable");
    return session;
  }

  #add(page: Page): void {
    this.isExpectingTab = false;
    if (this.#open.size >= MAX_TABS && !this.#isOpeningOwn) {
      this.#log.add("notice", `A new tab was closed, since ${MAX_TABS} are open.`);
      page.close().catch(() => {});
      return;
    }
    this.#open.set(
      page,
      this.#attach(page).catch(() => undefined),
    );
    if (!this.#isOpeningOwn)
      this.#log.add("notice", `new tab, now the open page (evaluate window.close() to go back): ${page.url()}`);
    page.on("close", () => {
      if (this.#open.delete(page)) this.#log.add("notice", `tab closed: ${page.url()}`);
    });
    page.on("crash", () => this.#log.add("notice", `tab crashed: ${page.url()}`));
    page.on("download", (download) => this.#log.add("notice", `download not saved: ${download.url()}`));
  }

  async #openOwn(): Promise<Page> {
    this.#isOpeningOwn = true;
    try {
      const page = await this.#context.newPage();
      await this.#open.get(page);
      return page;
    } finally {
      this.#isOpeningOwn = false;
    }
  }

  async current(): Promise<Page> {
    return [...this.#open.keys()].at(-1) ?? this.#openOwn();
  }

  /** Closes every tab, since tabs of one site share the process that hangs. Cookies and local storage stay. */
  async startOver(): Promise<Page> {
    const pages = [...this.#open.keys()];
    this.#open.clear();
    await within(PING_MS, Promise.allSettled(pages.map((page) => page.close())));
    return this.#openOwn();
  }

  /** False while a script never ends, and while the page waits for the server of the next one. */
  async responds(page: Page): Promise<boolean> {
    const answered = this.#open.get(page)?.then((session) => session?.send("Runtime.evaluate", { expression: "0" }));
    return (
      (await within(
        PING_MS,
        Promise.resolve(answered).then(
          () => true,
          () => false,
        ),
      )) ?? false
    );
  }

  /** Ends the script that is running, and leaves the page as it is. */
  async stopScript(page: Page): Promise<void> {
    const stopped = this.#open.get(page)?.then((session) => session?.send("Runtime.terminateExecution"));
    await within(PING_MS, Promise.allSettled([stopped]));
  }
}
