// The console in a real Chromium, at a phone's width and a desktop's.
import { join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { afterAll, expect } from "vitest";
import { PIN } from "./serve.ts";

/** The headless shell is lighter, but knows nothing of installing a page. */
export const WHOLE_BROWSERS = ["chromium", "chromium-browser", "google-chrome"];
const SCREENS = {
  phone: { viewport: { width: 390, height: 760 }, isMobile: true, hasTouch: true },
  desktop: { viewport: { width: 1280, height: 800 } },
};

/** Call at the top of a file. Its tests share one browser, and each page has a profile of its own. */
export function useBrowser(programs = ["chromium-headless-shell", ...WHOLE_BROWSERS]) {
  let launching;
  afterAll(async () => (await launching)?.close());

  async function launch(world) {
    const found = await world.host(programs.map((name) => `command -v ${name}`).join(" || "));
    // No name but the loopback's resolves, so the browser calls nobody.
    const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"];
    return chromium.launch({ executablePath: found.stdout.trim(), args });
  }

  /** A script error, a breach of the CSP or a dialog of the browser's fails the test. */
  async function openPage(world, screen, options = {}) {
    const browser = await (launching ??= launch(world));
    const context = await browser.newContext({ ...SCREENS[screen], ignoreHTTPSErrors: true, ...options });
    const page = await context.newPage();
    const problems = [];
    page.on("dialog", (dialog) => problems.push(dialog.message())).on("pageerror", (error) => problems.push(error));
    page.on("console", (line) => line.text().includes("Content Security Policy") && problems.push(line.text()));
    page.setDefaultTimeout(15_000);
    world.cleanups.push(async () => {
      await context.close();
      expect.soft(problems).toEqual([]);
    });
    return Object.assign(page, { screen });
  }

  /** Opens a page on each screen, logged in at `address`. */
  function openBoth(world, address, options) {
    return Promise.all(
      Object.keys(SCREENS).map(async (screen) => logIn(await openPage(world, screen, options), address)),
    );
  }
  return { openPage, openBoth };
}

export async function givePin(page) {
  await page.getByLabel("Admin PIN").fill(PIN);
  await page.getByRole("button", { name: "Log in" }).click();
  await page.getByText("Connecting…").or(page.getByLabel("Admin PIN")).waitFor({ state: "detached" });
  await page.getByRole("heading", { level: 1 }).waitFor();
  return page;
}

export async function logIn(page, address) {
  await page.goto(address);
  return givePin(page);
}

export const each = (pages, check) => Promise.all(pages.map(check));
export const button = (within, name) => within.getByRole("button", { name, exact: typeof name === "string" });
export const shown = (within, text) => within.getByText(text).first().waitFor();
export const textOf = (page) => page.getByRole("main").innerText();
export const goTo = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();

export async function readToEnd(page) {
  while (await button(page, "Show more").isVisible()) {
    await button(page, "Show more").dispatchEvent("click");
    await page.evaluate("new Promise(requestAnimationFrame)");
  }
}

/** Presses a button, and then the one in the question that it raises. */
export async function confirm(page, name, verb) {
  await button(page, name).click();
  await button(page.getByRole("dialog"), verb).click();
}

/** No rule of axe is broken, and nothing is wider than the screen. SCREENSHOTS names a folder for a picture. */
export async function expectUsable(page, name) {
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${page.screen}.png`) });
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const { violations, passes } = await page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })");
  const broken = violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html).join(" ")}`);
  const overflow = await page.getByRole("main").evaluate((main) => main.scrollWidth - main.clientWidth);
  expect([name, page.screen, broken, passes.length > 10, overflow]).toEqual([name, page.screen, [], true, 0]);
}

/** Waits until the element's last pixels are on the screen. */
export async function expectEndInView(locator) {
  const isInView = (element) => {
    const { bottom } = element.getBoundingClientRect();
    return bottom > 0 && bottom <= element.closest("main").clientHeight;
  };
  await expect.poll(() => locator.evaluate(isInView)).toBe(true);
}
