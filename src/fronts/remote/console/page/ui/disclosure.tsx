import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

/** Its content is made only while it is open. */
export function Disclosure({ summary, children }: { summary: ComponentChildren; children: ComponentChildren }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}
