// What the agent can do to a page.
import type { Locator, Page } from "playwright-core";
import { PaddockError } from "../../base/errors.ts";
import { MAX_MODEL_IMAGE_EDGE } from "../../base/limits.ts";
import type { ActRequest } from "../../protocol/browser.ts";
import { evaluate } from "./evaluate.ts";
import { LOAD_MS } from "./launch.ts";
import { click, hover } from "./pointer.ts";
import { select } from "./select.ts";

const MAX_PAGE_HEIGHT = 8000;
const MAX_EDGE = 4000;

/** The agent may copy a ref with its `ref=`. */
export const bareRef = (ref: string): string => ref.replace(/^ref=/, "");

export function noSuchElement(ref: string): PaddockError {
  return new PaddockError("not_found", `The page has no element ${ref}.`, "The snapshot action gives the refs.");
}

function missing(action: string, name: string): never {
  throw new PaddockError("invalid_argument", `${action} needs ${name}.`, "ref comes from the snapshot, such as e5.");
}

async function findElement(page: Page, action: string, ref: string): Promise<Locator> {
  if (!/^\w+$/.test(bareRef(ref))) missing(action, "a valid ref");
  const element = page.locator(`aria-ref=${bareRef(ref)}`);
  if ((await element.count().catch(() => 0)) === 0) throw noSuchElement(ref);
  return element;
}

function parseSize(text: string = ""): { width: number; height: number } {
  const [width = 0, height = 0] = /^\s*(\d+)\s*[x×,]\s*(\d+)\s*$/i.exec(text)?.slice(1).map(Number) ?? [];
  if ([width, height].every((edge) => edge >= 1 && edge <= MAX_EDGE)) return { width, height };
  const hint = `Give the width and the height in pixels, up to ${MAX_EDGE} each, as in 375x667.`;
  throw new PaddockError("invalid_argument", "resize needs text, the size.", hint);
}

export async function open(page: Page, url: string): Promise<undefined> {
  try {
    await page.goto(url, { timeout: LOAD_MS });
  } catch (error) {
    // Chromium now goes to its error page, which would interrupt the next navigation.
    await page.waitForURL(/^chrome-error:/, { timeout: 2000 }).catch(() => {});
    throw error;
  }
}

/** Resolves with the value of `evaluate`. */
export async function act(page: Page, { action, ref, text }: ActRequest): Promise<string | undefined> {
  const element = ref === undefined ? undefined : await findElement(page, action, ref);
  const target = (): Locator => element ?? missing(action, "ref");
  switch (action) {
    case "evaluate":
      return evaluate(page, element, text || missing(action, "text, the JavaScript"));
    case "wait":
      await (text === undefined
        ? page.waitForTimeout(1000)
        : page.getByText(text).first().waitFor({ timeout: LOAD_MS }));
      break;
    case "press":
      await (element ?? page.keyboard).press(text ?? missing(action, "text, the key"));
      break;
    case "click":
      await click(target());
      break;
    case "hover":
      await hover(target());
      break;
    case "type":
      await target().fill(text ?? "");
      break;
    case "select":
      await select(target(), text ?? missing(action, "text, the option"));
      break;
    case "resize":
      await page.setViewportSize(parseSize(text));
      break;
    case "snapshot":
    case "dialog":
    case "close":
  }
  return undefined;
}

/** A PNG in base64. */
export async function screenshot(page: Page, fullPage: boolean): Promise<string> {
  const { default: sharp } = await import("sharp");
  const area = fullPage
    ? { x: 0, y: 0, width: page.viewportSize()?.width ?? MAX_EDGE, height: MAX_PAGE_HEIGHT }
    : undefined;
  const fitted = sharp(await page.screenshot({ fullPage, clip: area })).resize(
    MAX_MODEL_IMAGE_EDGE,
    MAX_MODEL_IMAGE_EDGE,
    { fit: "inside", withoutEnlargement: true },
  );
  return (await fitted.png({ palette: true }).toBuffer()).toString("base64");
}
