// A tap is meant for what was under the finger a moment ago. So a button that acts takes none until it has stood still.
import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

// Longer than a double tap, and than it takes to stop a finger.
const STEADY_MS = 700;
const SLACK_PX = 4;

const watched = new Map<HTMLElement, { box: DOMRect; onMoved: () => void }>();

function measure(isByPerson: boolean): void {
  for (const [element, watch] of watched) {
    const box = element.getBoundingClientRect();
    const distance = Math.max(Math.abs(box.top - watch.box.top), Math.abs(box.left - watch.box.left));
    watch.box = box;
    if (distance > SLACK_PX && !isByPerson) watch.onMoved();
  }
}

/** A change of the page is seen before the scrolling that it causes, so only the person's own scrolling is let pass. */
export function watchMovement(root: HTMLElement): void {
  new MutationObserver(() => measure(false)).observe(root, { childList: true, characterData: true, subtree: true });
  for (const type of ["scroll", "resize"])
    addEventListener(type, () => measure(true), { capture: true, passive: true });
}

export function useSteady(target: RefObject<HTMLElement | null>, isNeeded: boolean): boolean {
  const [isSteady, setSteady] = useState(false);
  useLayoutEffect(() => {
    const element = target.current;
    if (!element || !isNeeded) return undefined;
    let timer: ReturnType<typeof setTimeout> | undefined;
    function onMoved(): void {
      setSteady(false);
      clearTimeout(timer);
      timer = setTimeout(() => setSteady(true), STEADY_MS);
    }
    watched.set(element, { box: element.getBoundingClientRect(), onMoved });
    onMoved();
    return () => {
      clearTimeout(timer);
      watched.delete(element);
    };
  }, [target, isNeeded]);
  return isSteady || !isNeeded;
}
