import type { ComponentChildren, VNode } from "preact";
import { goTo } from "../router.ts";

interface LinkProps {
  to: string;
  isCurrent?: boolean;
  label?: string;
  children: ComponentChildren;
}

export function Link({ to, isCurrent = false, label, children }: LinkProps): VNode {
  function onClick(event: MouseEvent): void {
    // With one of these keys, the browser opens it elsewhere.
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    goTo(to);
  }
  return (
    <a href={to} aria-current={isCurrent ? "page" : undefined} aria-label={label} onClick={onClick}>
      {children}
    </a>
  );
}
