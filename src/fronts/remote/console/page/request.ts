// The panel of the request on show. Its text scrolls by itself, and a yes is offered once all of it has been in view.
import type { Frame } from "../text/wire.ts";
import { button, element, lineOf } from "./elements.ts";

// A tap meant for what was there before must not land on a yes.
const GUARD_MS = 700;
// Scroll positions can be fractions of a pixel.
const SLACK_PX = 2;
// Each page repeats the end of the one before, so that no row is only seen cut in half.
const OVERLAP_PX = 20;

/** Shows `more` until every part of `text` has been in view, and then calls `onSeen`. */
function watchReading(text: HTMLElement, more: HTMLElement, onSeen: () => void): void {
  let seenTo = 0;
  let width = 0;
  const observer = new ResizeObserver(update);

  function update(): void {
    if (!text.isConnected) return observer.disconnect();
    if (text.clientHeight === 0) return;
    // At a new width the rows are different ones.
    if (text.clientWidth !== width) seenTo = 0;
    width = text.clientWidth;
    if (text.scrollTop <= seenTo) seenTo = Math.max(seenTo, text.scrollTop + text.clientHeight);
    more.hidden = seenTo >= text.scrollHeight - SLACK_PX;
    if (!more.hidden) return;
    observer.disconnect();
    text.removeEventListener("scroll", update);
    onSeen();
  }

  more.hidden = true;
  more.addEventListener("click", () => (text.scrollTop = seenTo - Math.min(OVERLAP_PX, text.clientHeight / 2)));
  text.addEventListener("scroll", update);
  observer.observe(text);
}

export function requestView(
  { kind, lines }: NonNullable<Frame["request"]>,
  answer: (line: string) => void,
): HTMLElement[] {
  const text = element("div", "lines", ...lines.map(lineOf));
  text.tabIndex = 0;
  const more = element("button", "", "Show more");
  const reason = Object.assign(element("input", ""), {
    placeholder: "Why not (optional)",
    ariaLabel: "Reason for denying",
  });
  const deny = button("Deny", () => answer(`n ${reason.value}`));
  const yes = [
    button(kind === "undo" ? "Undo" : "Allow", () => answer("y"), "primary"),
    ...(kind === "grant" ? [button("Always", () => answer("a"))] : []),
  ];
  for (const choice of yes) choice.disabled = true;
  watchReading(text, more, () => setTimeout(() => yes.forEach((choice) => (choice.disabled = false)), GUARD_MS));
  navigator.vibrate?.(80);
  return [text, more, reason, element("div", "buttons", deny, ...yes)];
}
