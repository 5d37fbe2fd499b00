import type { ComponentChildren, VNode } from "preact";

/** `empty` is said in place of no rows. */
export function List({ empty, children }: { empty?: string; children: VNode[] }): VNode | null {
  if (children.length > 0) return <ul class="list">{children}</ul>;
  return empty === undefined ? null : <p class="dim">{empty}</p>;
}

interface RowProps {
  title: ComponentChildren;
  detail?: ComponentChildren;
  /** Its buttons. */
  children?: ComponentChildren;
}

export function Row({ title, detail, children }: RowProps): VNode {
  return (
    <li class="row">
      <div>
        <div class="title">{title}</div>
        <div class="detail">{detail}</div>
      </div>
      {children}
    </li>
  );
}

export function Section({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}
