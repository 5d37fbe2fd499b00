// Runs the agent's JavaScript in a page, as a console would.
import type { Locator, Page } from "playwright-core";
import { messageOf, PaddockError } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { asFunction } from "./script.ts";

const MAX_RESULT_LENGTH = 100_000;
const NO_VALUE = "undefined (after await, only a last expression or a return gives a value)";
const HINT = "text is an expression, a function or statements. With ref, the element is `element`.";

/** This runs in the page, so it can use nothing of this file. It cuts the value there, before it travels. */
async function describeValue([source, element, maxLength]: readonly [string, unknown, number]): Promise<string> {
  // oxlint-disable-next-line no-eval
  const run = globalThis.eval(source) as (target: unknown) => Promise<unknown>;
  let value = await run(element);
  if (typeof value === "function") value = await (value as typeof run)(element);

  const ancestors: unknown[] = [];
  function plain(this: unknown, _key: string, item: unknown): unknown {
    if (typeof item === "bigint" || typeof item === "function" || item instanceof Error) return String(item);
    if (typeof item === "number" && !Number.isFinite(item)) return String(item);
    if (typeof item !== "object" || item === null) return item;
    if ("outerHTML" in item) return item.outerHTML;
    ancestors.length = ancestors.indexOf(this) + 1;
    if (ancestors.includes(item)) return "[circular]";
    const shown = Symbol.iterator in item && !Array.isArray(item) ? Array.from(item as Iterable<unknown>) : item;
    ancestors.push(item, shown);
    return shown;
  }
  return (JSON.stringify(value, plain) ?? "undefined").slice(0, maxLength + 1);
}

export async function evaluate(page: Page, element: Locator | undefined, text: string): Promise<string> {
  const { source, losesValue } = asFunction(text);
  const handle = await element?.elementHandle();
  const frame = (await handle?.ownerFrame()) ?? page.mainFrame();
  try {
    const value = String(await frame.evaluate(describeValue, [source, handle, MAX_RESULT_LENGTH] as const));
    return losesValue && value === "undefined" ? NO_VALUE : clip(value, MAX_RESULT_LENGTH);
  } catch (error) {
    const cause = messageOf(error).replace(/^frame\.evaluate: |\n +at .*/gs, "");
    if (/^(Execution context was destroyed|Target page, context or browser has been closed)/.test(cause))
      return "(none, since the page was left)";
    throw new PaddockError("invalid_argument", `The script failed: ${clip(cause, 600)}`, HINT);
  }
}
