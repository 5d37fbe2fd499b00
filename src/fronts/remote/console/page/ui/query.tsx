// Asks a session while a view is on show.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { visible } from "../../../../../base/text.ts";
import type { Answer, Query } from "../../../../../protocol/queries.ts";
import { query } from "../connection.ts";
import { describeFailure } from "../messages.ts";

export interface Loading<Value> {
  value?: Value;
  failure?: string;
}

/** Asks again when `version` changes, but never while it waits, and keeps the last answer on show meanwhile. */
export function useQuery<Wanted extends Query>(
  session: string,
  wanted: Wanted,
  version: unknown,
): Loading<Answer<Wanted["type"]>> {
  const key = JSON.stringify([session, wanted]);
  const [result, setResult] = useState<Loading<Answer<Wanted["type"]>> & { key: string }>();
  const asking = useMemo(() => ({ isWaiting: false, isDue: false, isOver: false }), [key]);

  async function ask(): Promise<void> {
    asking.isWaiting = true;
    while (asking.isDue && !asking.isOver) {
      asking.isDue = false;
      const loaded = await query(session, wanted).then(
        (value) => ({ value }),
        (error: unknown) => ({ failure: describeFailure(error) }),
      );
      if (!asking.isOver) setResult({ key, ...loaded });
    }
    asking.isWaiting = false;
  }
  useEffect(() => () => void (asking.isOver = true), [asking]);
  useEffect(() => {
    asking.isDue = true;
    if (!asking.isWaiting) void ask();
  }, [asking, version]);
  return result?.key === key ? result : {};
}

export function Failure({ text }: { text: string }): VNode {
  return (
    <p class="red" role="alert">
      {visible(text)}
    </p>
  );
}

export function Loaded<Value>(props: { from: Loading<Value>; children: (value: Value) => ComponentChildren }): VNode {
  const { value, failure } = props.from;
  if (failure !== undefined) return <Failure text={failure} />;
  return value === undefined ? <p class="dim">Loading…</p> : <>{props.children(value)}</>;
}
