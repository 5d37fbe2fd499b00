// Whether every part of a box that scrolls has been in view, in order from its start.
import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

// Scroll positions can be fractions of a pixel.
const SLACK_PX = 2;
// Each page repeats the end of the one before, so that no row is only seen cut in half.
const OVERLAP_PX = 20;
const WHOLLY = 0.98;

export interface Reading {
  box: RefObject<HTMLDivElement | null>;
  isRead: boolean;
  /** Brings the first part that has not been seen into view. */
  showMore: () => void;
}

export function useReading(): Reading {
  const box = useRef<HTMLDivElement>(null);
  const seenTo = useRef(0);
  const [isRead, setRead] = useState(false);

  useLayoutEffect(() => {
    const text = box.current;
    if (!text || isRead) return undefined;
    let width = text.clientWidth;
    let isOnScreen = false;
    function update(): void {
      if (!text || !isOnScreen) return;
      // At a new width the rows are different ones.
      if (text.clientWidth !== width) seenTo.current = 0;
      width = text.clientWidth;
      if (text.scrollTop <= seenTo.current)
        seenTo.current = Math.max(seenTo.current, text.scrollTop + text.clientHeight);
      if (seenTo.current >= text.scrollHeight - SLACK_PX) setRead(true);
    }
    function onIntersection(entries: IntersectionObserverEntry[]): void {
      isOnScreen = (entries.at(-1)?.intersectionRatio ?? 0) >= WHOLLY;
      update();
    }
    const observers = [new ResizeObserver(update), new IntersectionObserver(onIntersection, { threshold: WHOLLY })];
    for (const observer of observers) observer.observe(text);
    text.addEventListener("scroll", update);
    return () => {
      for (const observer of observers) observer.disconnect();
      text.removeEventListener("scroll", update);
    };
  }, [isRead]);

  function showMore(): void {
    const text = box.current;
    if (!text) return;
    text.scrollIntoView({ block: "nearest" });
    text.scrollTop = seenTo.current - Math.min(OVERLAP_PX, text.clientHeight / 2);
  }
  return { box, isRead, showMore };
}
