// Playwright waits for an option that is missing or disabled, and then says only that time ran out.
import type { Locator } from "playwright-core";
import { PaddockError } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";

const MAX_NAMED = 30;

interface Option {
  label: string;
  value: string;
  isDisabled: boolean;
}

/** What is used here of a `select` in the page, or of its label. */
interface Field {
  control?: Field | null;
  options?: Iterable<{ label: string; value: string; matches(selector: string): boolean }>;
}

/** This runs in the page. */
function optionsOf(element: Field): Option[] | undefined {
  const { options } = element.control ?? element;
  if (!options) return undefined;
  return Array.from(options, (each) => ({
    label: each.label,
    value: each.value,
    isDisabled: each.matches(":disabled"),
  }));
}

const squeezed = (text: string): string => text.replace(/\s+/g, " ").trim();
const quoted = (text: string): string => JSON.stringify(clip(text, 60));

export async function select(target: Locator, text: string): Promise<void> {
  const options = await target.evaluate(optionsOf);
  const option = options?.find(({ label, value }) => value === text || squeezed(label) === squeezed(text));
  if (!options || option?.isDisabled === false) {
    await target.selectOption(text);
    return;
  }
  const labels = options.filter(({ isDisabled }) => !isDisabled).map(({ label }) => quoted(label));
  const more = labels.length > MAX_NAMED ? `, and ${labels.length - MAX_NAMED} more` : "";
  throw new PaddockError(
    "not_found",
    option ? `The option ${quoted(text)} is disabled.` : `The list has no option ${quoted(text)}.`,
    labels.length > 0 ? `It offers ${labels.slice(0, MAX_NAMED).join(", ")}${more}.` : "It offers none yet.",
  );
}
