import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_PX = 60;

/** Keeps the view at its end as it grows, unless the person has scrolled away. */
export function useStickToEnd(startsAtEnd: boolean): void {
  const isAtEnd = useRef(startsAtEnd);
  const view = document.querySelector("main");
  useLayoutEffect(() => {
    function onScroll(): void {
      // Leaving the last view scrolls too, while this one is still empty.
      if (!view || view.scrollHeight <= view.clientHeight) return;
      isAtEnd.current = view.scrollHeight - view.scrollTop - view.clientHeight < NEAR_PX;
    }
    view?.addEventListener("scroll", onScroll, { passive: true });
    return () => view?.removeEventListener("scroll", onScroll);
  }, [view]);
  useLayoutEffect(() => {
    if (view && isAtEnd.current) view.scrollTop = view.scrollHeight;
  });
}
