// A command, as the timeline, the jobs and its own page show it.
import type { VNode } from "preact";
import { shellQuote, visible } from "../../../../../base/text.ts";
import type { EventOf } from "../../../../../protocol/events.ts";
import { exactLines } from "../../../../screen/render/exact.ts";
import { renderBackgroundEnd, renderOutcome } from "../../../../screen/render/outcome.ts";
import type { Span } from "../../../../screen/style.ts";
import type { CommandEntry } from "../entries.ts";
import { shortPath } from "../names.ts";
import { withoutProgress } from "../progress.ts";
import { Badge, Exact, Output, Spans } from "../ui/text.tsx";

const TAIL_LINES = 6;
const TAIL_LENGTH = 1200;

/** The last lines of an output. A mark stands where there is more. */
export function Tail({ pieces }: { pieces: readonly EventOf<"command_output">[] }): VNode | null {
  const unbroken = pieces.slice(
    Math.max(
      0,
      pieces.findLastIndex(({ skipped_bytes }) => skipped_bytes > 0),
    ),
  );
  const whole = withoutProgress(unbroken.map(({ text }) => text).join(""));
  if (whole.trim() === "") return null;
  const tail = whole.trimEnd().slice(-TAIL_LENGTH).split("\n").slice(-TAIL_LINES).join("\n");
  const isPart = tail.length < whole.trimEnd().length || (unbroken[0]?.skipped_bytes ?? 0) > 0;
  return <Output text={isPart ? `…\n${tail}` : tail} />;
}

function endingSpans(ending: CommandEntry["endings"][number]): Span[] {
  if (ending.type === "command_finished") return renderOutcome(ending);
  if (ending.type === "background_finished") return [renderBackgroundEnd(ending)];
  return [["red", visible(`✗ ${ending.error.code}: ${ending.error.message}`)]];
}

/** `isThisRun` is false for a command from before the session last started. */
export function Outcome({ entry, isThisRun }: { entry: CommandEntry; isThisRun: boolean }): VNode {
  const last = entry.endings.at(-1);
  if (last) return <Spans spans={endingSpans(last)} />;
  return isThisRun ? <span class="cyan">● running</span> : <span class="yellow">■ lost when the session ended</span>;
}

/** `maxLines` cuts a long script, and each variable and its input to one line. */
export function CommandText({ entry, cwd, maxLines }: { entry: CommandEntry; cwd: string; maxLines?: number }): VNode {
  const { label, start } = entry;
  const lines = exactLines(label.trimEnd().slice(0, maxLines === undefined ? undefined : TAIL_LENGTH), "bold");
  const isCut = maxLines !== undefined && (lines.length > maxLines || label.trimEnd().length > TAIL_LENGTH);
  const given = start?.type === "command_started" ? start : undefined;
  const inputs = [
    ...Object.entries(given?.env ?? {}).map(([name, value]) => `env ${name}=${shellQuote(value)}`),
    ...(given?.stdin === undefined ? [] : [`stdin ${JSON.stringify(given.stdin)}`]),
  ];
  return (
    <>
      <Exact lines={lines.slice(0, maxLines)} />
      {isCut && <div class="detail">… the command goes on</div>}
      {start && start.cwd !== cwd && <div class="detail">in {visible(shortPath(start.cwd, cwd))}</div>}
      {inputs.map((text) => (
        <div class={maxLines === undefined ? "detail" : "detail clipped"}>{visible(text)}</div>
      ))}
      {start?.sandboxed === false && <Badge tone="yellow">outside the sandbox</Badge>}
    </>
  );
}
