// Drives Chromium from inside the sandbox, so a page can reach only what a command can.
import { tmpdir } from "node:os";
import { chromium, type Page } from "playwright-core";
import type { BrowserReply, BrowserRequest } from "../../protocol/browser.ts";
import { messageOf, PaddockError } from "../../base/errors.ts";
import { MAX_MODEL_IMAGE_EDGE } from "../../base/limits.ts";
import { clip } from "../../base/text.ts";
import { Queue } from "../../base/async.ts";
import { serveRequests } from "../serve.ts";

const ACTION_MS = 10_000;
const MAX_ERRORS = 20;
const MAX_PAGE_HEIGHT = 8000;
const VIEWPORT = { width: 1280, height: 800 };
// Chromium's own calls home would each put a question to the person.
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-pings",
  "--disable-domain-reliability",
  "--disable-crash-reporter",
  "--gaia-url=http://127.0.0.1:1",
  "--gcm-checkin-url=http://127.0.0.1:1",
  "--google-base-url=http://127.0.0.1:1",
  "--component-updater=url-source=http://127.0.0.1:1",
];

const errors: string[] = [];
const note = (text: string): void => {
  if (errors.length < MAX_ERRORS) errors.push(clip(text, 300));
};
let page: Page | undefined;

async function launch(): Promise<Page> {
  const server = process.env.https_proxy;
  const browser = await chromium.launch({
    executablePath: process.argv[2],
    // Chromium goes to the loopback directly, and so finds the sandbox's own servers.
    args: [...QUIET, ...(server ? [`--proxy-server=${server}`] : [])],
    env: { ...process.env, XDG_CONFIG_HOME: tmpdir(), HOME: tmpdir() },
  });
  browser.on("disconnected", () => process.exit(1));
  const context = await browser.newContext({ viewport: VIEWPORT, acceptDownloads: false });
  context.setDefaultTimeout(ACTION_MS);
  context.on("console", (message) => message.type() === "error" && note(message.text()));
  context.on("weberror", (error) => note(error.error().message));
  context.on("page", (opened) => (page = opened.on("close", () => (page = context.pages().at(-1)))));
  return context.newPage();
}

async function open(current: Page, url: string): Promise<void> {
  try {
    await current.goto(url, { timeout: 3 * ACTION_MS });
  } catch (error) {
    // Chromium now goes to its error page, which would interrupt the next navigation.
    await current.waitForURL(/^chrome-error:/, { timeout: 2000 }).catch(() => {});
    throw error;
  }
}

async function act(
  current: Page,
  { action, ref, text }: Extract<BrowserRequest, { operation: "act" }>,
): Promise<unknown> {
  const missing = (name: string): never => {
    throw new PaddockError("invalid_argument", `${action} needs ${name}.`, "ref comes from the snapshot, such as e5.");
  };
  const element =
    ref === undefined
      ? undefined
      : current.locator(`aria-ref=${/^(?:ref=)?(\w+)$/.exec(ref)?.[1] ?? missing("a valid ref")}`);
  if (element && (await element.count().catch(() => 0)) === 0)
    throw new PaddockError("not_found", `The page has no element ${ref}.`, "The newest snapshot has the refs.");
  if (action === "wait")
    return text === undefined
      ? current.waitForTimeout(1000)
      : current
          .getByText(text)
          .first()
          .waitFor({ timeout: 3 * ACTION_MS });
  if (action === "press") return (element ?? current.keyboard).press(text ?? missing("text, the key"));
  if (!element) return missing("ref");
  if (action === "click") return element.click();
  return action === "type" ? element.fill(text ?? "") : element.selectOption(text ?? missing("text, the option"));
}

async function screenshot(current: Page, fullPage: boolean): Promise<string> {
  const { default: sharp } = await import("sharp");
  const area = fullPage ? { x: 0, y: 0, width: VIEWPORT.width, height: MAX_PAGE_HEIGHT } : undefined;
  const fitted = sharp(await current.screenshot({ fullPage, clip: area })).resize(
    MAX_MODEL_IMAGE_EDGE,
    MAX_MODEL_IMAGE_EDGE,
    { fit: "inside", withoutEnlargement: true },
  );
  return (await fitted.png({ palette: true }).toBuffer()).toString("base64");
}

async function answer(request: BrowserRequest): Promise<BrowserReply> {
  const current = (page ??= await launch());
  if (request.operation === "screenshot")
    return { url: current.url(), title: "", errors: [], content: await screenshot(current, request.fullPage) };
  if (request.operation === "open") await open(current, request.url);
  else await act(current, request);
  // What an action sets off, such as a fetch or a new tab, needs a moment.
  await new Promise((resolve) => setTimeout(resolve, 150));
  const shown = page ?? current;
  await shown.waitForLoadState("domcontentloaded");
  return {
    url: shown.url(),
    title: await shown.title(),
    content: await shown.ariaSnapshot({ mode: "ai" }),
    errors: errors.splice(0),
  };
}

const queue = new Queue();
process.stdin.on("end", () => process.exit());
serveRequests<BrowserRequest>((request) =>
  queue
    .run(() => answer(request))
    .catch((error: unknown) => {
      if (error instanceof PaddockError) throw error;
      const cause = messageOf(error).replace(/\nCall log:.*|<launching>[^\n]*/gs, "");
      throw new PaddockError(
        "io_error",
        clip(cause, 1500),
        /ERR_TUNNEL|ERR_PROXY/.test(cause)
          ? "request_access with hosts allows a host."
          : "The browser sees the sandbox's servers and granted hosts.",
      );
    }),
);
