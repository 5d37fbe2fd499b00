// Answers one request at a time: does the action, lets the page settle, and says what happened.
import { setTimeout as sleep } from "node:timers/promises";
import { type BrowserContext, errors, type Page } from "playwright-core";
import { settles, within } from "../../base/async.ts";
import { failureOf, messageOf, PaddockError } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { type ActRequest, type BrowserRequest, dialogAnswerOf, type WorkerReply } from "../../protocol/browser.ts";
import { act, bareRef, noSuchElement, open, screenshot } from "./actions.ts";
import { Dialogs } from "./dialogs.ts";
import { EventLog, logConsole } from "./event-log.ts";
import { ACTION_MS, LOAD_MS } from "./launch.ts";
import { Requests } from "./requests.ts";
import { changesBetween, labelOf, partOf, snapshotLines } from "./snapshot.ts";
import { Tabs } from "./tabs.ts";

const QUIET_MS = 150;
const SETTLE_MS = 2000;
/** Playwright's own timeout names its cause, so it should come first. */
const GRACE_MS = 2500;

export type PageRequest = Exclude<BrowserRequest, { operation: "describe" }>;
type View = Pick<WorkerReply, "title" | "content">;

/** Playwright's message without its log, but for the last line that tells why an element could not be used. */
export function browserError(error: unknown): PaddockError {
  if (error instanceof PaddockError) return error;
  const message = messageOf(error);
  const obstacle = message.match(/<.* intercepts pointer events|element is (not|outside) [\w ]+/g)?.at(-1) ?? "";
  const cause = `${message.replace(/^locator\.\w+: |\nCall log:.*|<launching>[^\n]*/gs, "")} ${obstacle}`.trimEnd();
  const hint = /ERR_TUNNEL|ERR_PROXY/.test(cause)
    ? "request_access with hosts allows a host."
    : "The browser sees the sandbox's servers and granted hosts.";
  return new PaddockError(
    "io_error",
    clip(cause, 1500),
    error instanceof errors.TimeoutError ? "The snapshot action shows the page as it is." : hint,
  );
}

function selectLines(lines: string[], { ref, text = "" }: ActRequest): string[] {
  const part = ref === undefined ? lines : partOf(lines, bareRef(ref));
  if (ref !== undefined && part.length === 0) throw noSuchElement(ref);
  const matches = part.filter((line) => line.toLowerCase().includes(text.toLowerCase()));
  return matches.length > 0 ? matches : ["No line of the snapshot holds that text."];
}

export class Driver {
  readonly #log = new EventLog();
  readonly #tabs: Tabs;
  readonly #dialogs: Dialogs;
  readonly #requests: Requests;
  /** The last snapshot, from which the agent has its refs. */
  #latest: string[] = [];
  /** The last snapshot that the agent got whole, or as changes. */
  #known: { page: Page; lines: string[] } | undefined;
  /** The last action, which goes on once its dialog is answered. */
  #action: Promise<string | undefined> | undefined;

  constructor(context: BrowserContext) {
    this.#tabs = new Tabs(context, this.#log);
    this.#dialogs = new Dialogs(context, this.#log);
    this.#requests = new Requests(context, this.#log);
    logConsole(context, this.#log);
  }

  describe(ref: string): string {
    return labelOf(this.#latest, bareRef(ref)) ?? ref;
  }

  /** Waits for `work`, but not for an open dialog, and not for ever. */
  async #await<Value>(page: Page, work: Promise<Value>, timeoutMs: number = ACTION_MS): Promise<Value | undefined> {
    const outcome = this.#dialogs.unlessOpen(work);
    try {
      if (await settles(timeoutMs + GRACE_MS, outcome)) return await outcome;
      throw new errors.TimeoutError(`No result came within ${timeoutMs / 1000} seconds.`);
    } catch (error) {
      if (!(error instanceof errors.TimeoutError)) throw error;
      const nextUrl = this.#requests.nextUrlOf(page);
      if (nextUrl !== undefined) {
        const message = `The server has not answered ${clip(nextUrl, 400)} within ${timeoutMs / 1000} seconds.`;
        throw new PaddockError("io_error", message, "The wait action waits longer, and browser_open goes elsewhere.");
      }
      if (await this.#tabs.responds(page)) throw error;
    }
    await this.#tabs.stopScript(page);
    const hint = "Paddock tried to stop its script. If it hangs again, browser_open starts over in a new tab.";
    throw new PaddockError("io_error", `The page did not respond for ${timeoutMs / 1000} seconds.`, hint);
  }

  async #open(url: string): Promise<undefined> {
    let page = await this.#tabs.current();
    if (this.#dialogs.current || !(await this.#tabs.responds(page))) {
      page = await this.#tabs.startOver();
      this.#log.add("notice", "The last page was stuck, so its tabs were closed.");
    }
    this.#action = open(page, url);
    await this.#await(page, this.#action, LOAD_MS);
  }

  async #act(request: ActRequest): Promise<string | undefined> {
    const { action } = request;
    const page = await this.#tabs.current();
    if (action === "snapshot" || (action === "wait" && this.#dialogs.hasNews)) return undefined;
    if (action === "dialog") {
      await this.#dialogs.answer(dialogAnswerOf(request));
      // A navigation that the answer has called off fails, as it should.
      const interrupted = this.#action?.catch(() => undefined);
      return interrupted && within(SETTLE_MS, this.#dialogs.unlessOpen(interrupted));
    }
    await this.#dialogs.answer({ accept: false });
    this.#action = act(page, request);
    return this.#await(page, this.#action, action === "wait" ? LOAD_MS : ACTION_MS);
  }

  /** What an action sets off, such as a fetch or a new tab, needs a moment. */
  async #settle(): Promise<void> {
    const deadline = performance.now() + SETTLE_MS;
    const isBusy = (): boolean => !this.#requests.areAnswered || this.#tabs.isExpectingTab;
    do {
      while (isBusy() && !this.#dialogs.current && performance.now() < deadline) await sleep(25);
      await sleep(QUIET_MS);
    } while (isBusy() && !this.#dialogs.current && performance.now() < deadline);
    this.#tabs.isExpectingTab = false;
    this.#requests.logPending();
  }

  #contentFor(request: PageRequest, page: Page, lines: string[]): string[] {
    const asked = request.operation === "act" ? request : undefined;
    if (asked?.action === "snapshot" && (asked.ref !== undefined || asked.text)) return selectLines(lines, asked);

    const before = this.#known?.page === page ? this.#known.lines : undefined;
    this.#known = { page, lines };
    if (!asked || asked.action === "snapshot") return lines;
    const changes = before && changesBetween(before, lines);
    if (!changes) return lines;
    return changes.length === 0
      ? ["The snapshot is unchanged."]
      : ["Changes (+ new, ~ changed, - gone; other refs still hold):", ...changes];
  }

  async #view(request: PageRequest): Promise<View> {
    const page = await this.#tabs.current();
    const look = async (): Promise<[string, string]> => {
      await page.waitForLoadState("domcontentloaded");
      return [await page.title(), await page.ariaSnapshot({ mode: "ai" })];
    };
    const seen = this.#dialogs.current ? undefined : await this.#await(page, look());
    if (!seen) return { content: this.#dialogs.tell() ?? "" };

    const [title, snapshot] = seen;
    this.#latest = snapshotLines(snapshot);
    return { title: clip(title, 1000), content: this.#contentFor(request, page, this.#latest).join("\n") };
  }

  async #screenshot(fullPage: boolean): Promise<View> {
    const page = await this.#tabs.current();
    if (this.#dialogs.current?.type() === "alert") await this.#dialogs.answer({ accept: true });
    const content = this.#dialogs.current ? undefined : await this.#await(page, screenshot(page, fullPage));
    if (content !== undefined) return { content };
    throw new PaddockError("io_error", "The page cannot be drawn while a dialog is open.", this.#dialogs.tell() ?? "");
  }

  async #perform(request: PageRequest): Promise<View & { result?: string }> {
    if (request.operation === "screenshot") return this.#screenshot(request.fullPage);
    if (request.operation === "act" && request.action === "dialog" && !this.#dialogs.current) {
      this.#dialogs.prepared = dialogAnswerOf(request);
      return { content: "No dialog is open. If the next action opens one, it gets this answer." };
    }
    this.#requests.beginAction();
    try {
      const result = await (request.operation === "open" ? this.#open(request.url) : this.#act(request));
      await this.#settle();
      return { ...(await this.#view(request)), result };
    } finally {
      this.#dialogs.prepared = undefined;
      if (!this.#dialogs.current) this.#action = undefined;
    }
  }

  async answer(request: PageRequest): Promise<WorkerReply> {
    const outcome = await this.#perform(request).catch((error: unknown) => ({
      content: "",
      failure: failureOf(browserError(error)),
    }));
    const url = clip((await this.#tabs.current()).url(), 2000);
    // An image has no room for the events, so they wait for the next reply.
    if (request.operation === "screenshot") return { url, ...outcome };
    return { url, ...outcome, events: this.#log.take(), failedOrigins: this.#requests.takeFailedOrigins() };
  }
}
