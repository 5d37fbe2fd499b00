// Text reaches the page only as text nodes.
import type { Line } from "../../../screen/style.ts";

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function button(label: string, onClick: () => unknown, className: string = ""): HTMLButtonElement {
  const made = element("button", className, label);
  made.addEventListener("click", () => void onClick());
  return made;
}

export function byId(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no #${id}.`);
  return found;
}

/** The gutter stays beside a line that wraps, so that no part of it can pass for a line of its own. */
export function lineOf({ gutter = [], spans }: Line): HTMLElement {
  const part = (name: string, list: Line["spans"]): HTMLElement =>
    element("span", name, ...list.map(([tone, text]) => element("span", tone, text)));
  return element(
    "div",
    "line",
    part(
      "gutter",
      gutter.map(([tone, text]) => [tone, text.replace(/^ {6}/, "  ")]),
    ),
    part("text", spans),
  );
}

export function section(title: string, rows: HTMLElement[], none: string): HTMLElement {
  return element("section", "", element("h2", "", title), ...(rows.length > 0 ? rows : [element("p", "dim", none)]));
}

export function row(title: string, detail: string, action: HTMLElement): HTMLElement {
  return element("div", "row", element("span", "", title, element("small", "dim", detail)), action);
}
