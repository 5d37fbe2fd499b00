import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { visible } from "../../../../../base/text.ts";
import { colouredSpans } from "../../../../screen/coloured-text.ts";
import { diffTone, visibleDiffText } from "../../../../screen/render/diff-text.ts";
import type { Span, Tone } from "../../../../screen/style.ts";
import { Store } from "../store.ts";

export const viewTitle = new Store("");

/** The view's heading, which also names the browser's tab. */
export function Heading({ children }: { children: string }): VNode {
  useEffect(() => viewTitle.set(children), [children]);
  return <h1 tabIndex={-1}>{children}</h1>;
}

export function Spans({ spans }: { spans: readonly Span[] }): VNode {
  return <>{spans.map(([tone, text]) => (tone === "plain" ? text : <span class={tone}>{text}</span>))}</>;
}

/** Text that runs. Its lines are numbered, so that a line which wraps cannot pass for two, nor two for one. */
export function Exact({ lines }: { lines: Span[][] }): VNode {
  return (
    <div class={lines.length > 1 ? "exact numbered" : "exact"}>
      {lines.map((spans) => (
        <div>
          <span>
            <Spans spans={spans} />
          </span>
        </div>
      ))}
    </div>
  );
}

/** A program's output, with its colours. Spans of one tone are joined, so a long plain text is one node. */
export function Output({ text }: { text: string }): VNode {
  const spans: [Tone, string][] = [];
  for (const line of text.replace(/\r?\n$/, "").split(/\r?\n/)) {
    for (const [tone, part] of colouredSpans(line, Infinity)) {
      const last = spans.at(-1);
      if (last?.[0] === tone) last[1] += part;
      else spans.push([tone, part]);
    }
    const last = spans.at(-1);
    if (last) last[1] += "\n";
    else spans.push(["dim", "\n"]);
  }
  return (
    <pre class="output">
      <Spans spans={spans} />
    </pre>
  );
}

export function Diff({ lines }: { lines: readonly string[] }): VNode {
  return (
    <div class="diff">
      {lines.map((line) => (
        <div class={diffTone(line)}>{visibleDiffText(line)}</div>
      ))}
    </div>
  );
}

export function Counts({ added, removed }: { added: number; removed: number }): VNode {
  return (
    <span class="counts">
      <span class="green">+{added}</span> <span class="red">−{removed}</span>
    </span>
  );
}

const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });
const CALENDAR = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

/** In the reader's own zone, with the date unless it is today. */
export function Time({ iso }: { iso: string }): VNode {
  const date = new Date(iso);
  if (Number.isNaN(date.getTime())) return <span>at an unknown time</span>;
  const isToday = date.toDateString() === new Date().toDateString();
  return <time dateTime={iso}>{(isToday ? CLOCK : CALENDAR).format(date)}</time>;
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notes({ lines }: { lines: readonly string[] }): VNode | null {
  return lines.length === 0 ? null : <p class="notes">{lines.map(visible).join("\n")}</p>;
}
