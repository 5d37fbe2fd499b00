import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { attempt, type Task } from "../messages.ts";
import { useSteady } from "./steady.ts";

export interface ButtonProps {
  children: ComponentChildren;
  onPress: Task;
  /** It only shows something, or can do no harm, so it takes a tap at once. */
  isHarmless?: boolean;
  isDisabled?: boolean;
  look?: "primary" | "danger";
  /** For a screen reader, where several buttons read the same. It begins with the visible text. */
  label?: string;
}

/** It is never `disabled`, which would take the keyboard's focus away. A failure of `onPress` is shown. */
export function Button({ children, onPress, isHarmless = false, isDisabled = false, look, label }: ButtonProps): VNode {
  const element = useRef<HTMLButtonElement>(null);
  const [isBusy, setBusy] = useState(false);
  const isReady = useSteady(element, !isHarmless) && !isBusy && !isDisabled;

  async function press(): Promise<void> {
    if (!isReady) return;
    setBusy(true);
    await attempt(onPress);
    setBusy(false);
  }
  return (
    <button
      ref={element}
      type="button"
      class={look}
      aria-label={label}
      aria-disabled={!isReady}
      onClick={() => void press()}
    >
      {children}
    </button>
  );
}
