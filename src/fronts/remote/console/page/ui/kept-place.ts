// Back and Forward return to where the view was scrolled. The browser does that only for the whole document.
import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { place, type Place } from "../router.ts";

interface Position {
  scrollTop: number;
  /** In a list whose start moves, the first `data-row` in view, and where it stood. */
  row?: { key: string | undefined; top: number };
}

const positions = new Map<Place["visit"], Position>();

const rowsOf = (view: HTMLElement): HTMLElement[] => [...view.querySelectorAll<HTMLElement>("[data-row]")];

function positionOf(view: HTMLElement): Position {
  const row = rowsOf(view).find((other) => other.getBoundingClientRect().bottom > 0);
  return { scrollTop: view.scrollTop, row: row && { key: row.dataset.row, top: row.getBoundingClientRect().top } };
}

/** Returns whether the view has loaded far enough. */
function returnTo(view: HTMLElement, { scrollTop, row }: Position): boolean {
  if (!row) {
    view.scrollTop = scrollTop;
    return view.scrollTop >= scrollTop - 1;
  }
  const element = rowsOf(view).find(({ dataset }) => dataset.row === row.key);
  if (element) view.scrollTop += element.getBoundingClientRect().top - row.top;
  return element !== undefined;
}

/** The row that the person has come back to, which the view must show. */
export const keptRow = (): string | undefined => positions.get(place.value.visit)?.row?.key;

export function useKeptPlace(main: RefObject<HTMLElement | null>, { visit }: Place): void {
  useLayoutEffect(() => {
    const view = main.current;
    if (!view) return undefined;
    const position = positions.get(visit);
    const observer = new MutationObserver(() => position && returnTo(view, position) && stopWaiting());
    const waiting = new AbortController();
    function stopWaiting(): void {
      observer.disconnect();
      waiting.abort();
    }
    if (position && !returnTo(view, position)) {
      observer.observe(view, { childList: true, subtree: true });
      for (const type of ["pointerdown", "wheel", "keydown"])
        addEventListener(type, stopWaiting, { signal: waiting.signal, passive: true });
    }

    // A new view begins at its top, before it is drawn, so that it can choose another place itself.
    const unsubscribe = place.subscribe(() => {
      if (view.scrollHeight > view.clientHeight) positions.set(visit, positionOf(view));
      view.scrollTo(0, 0);
    });
    return () => {
      stopWaiting();
      unsubscribe();
    };
  }, [main, visit]);
}
