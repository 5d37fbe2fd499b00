// Moving the pointer can move the page: what `:hover` showed goes away, and the target slides from under the pointer.
// Playwright does not notice when a frame takes its place. So the pointer goes first, and follows until it is there.
import type { Locator } from "playwright-core";
import { PaddockError } from "../../base/errors.ts";

const MAX_MOVES = 4;

/** What is used here of an element in the page. */
interface PageElement {
  isConnected: boolean;
  matches(selector: string): boolean;
  contains(other: PageElement): boolean;
  ownerDocument: {
    defaultView: { requestAnimationFrame(callback: () => void): void };
    getAnimations(): { effect: { target: PageElement | null; getTiming(): { iterations: number } } | null }[];
  };
}

/** This runs in the page, which learns only with its next frame what is under the pointer. */
async function pointerState(element: PageElement): Promise<{ isMissed: boolean; neverRests: boolean }> {
  const page = element.ownerDocument;
  for (let frame = 0; frame < 2; frame++)
    await new Promise<void>((next) => page.defaultView.requestAnimationFrame(next));
  // In quirks mode, a bare `:hover` matches only links.
  const isHovered = element.matches(":hover:nth-child(n)");
  const neverRests = page
    .getAnimations()
    .some(({ effect }) => effect?.getTiming().iterations === Infinity && effect.target?.contains(element));
  return { isMissed: element.isConnected && !isHovered, neverRests: isHovered && neverRests };
}

/** Resolves with whether the element is under the pointer and in an endless animation. */
export async function hover(target: Locator): Promise<boolean> {
  const element = await target.elementHandle();
  const place = async (): Promise<string> => JSON.stringify(await element?.boundingBox());
  for (let move = 0; move < MAX_MOVES; move++) {
    const before = await place();
    await target.hover();
    // The page may have been left meanwhile.
    const state = await element?.evaluate(pointerState).catch(() => undefined);
    if (!state?.isMissed) return state?.neverRests === true;
    // An element that is hidden or covered once it is hovered has not moved away.
    if ([before, "null"].includes(await place())) return false;
  }
  throw new PaddockError(
    "io_error",
    "The element moves away whenever the pointer reaches it.",
    "Nothing was clicked. The press action with Enter, or evaluate with element.click(), needs no pointer.",
  );
}

export async function click(target: Locator): Promise<void> {
  // Playwright would wait in vain for an animation that the pointer has started.
  const force = await hover(target);
  await target.click({ force });
}
