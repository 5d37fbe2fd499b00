// The text of a command's output: from the session a page at a time, or from its log.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { PaddockError } from "../../../../../base/errors.ts";
import { byteSize } from "../../../../../base/text.ts";
import type { Answer } from "../../../../../protocol/queries.ts";
import { query } from "../connection.ts";
import type { CommandEntry } from "../entries.ts";
import { describeFailure } from "../messages.ts";
import { withoutProgress } from "../progress.ts";
import { Button } from "../ui/button.tsx";
import { Section } from "../ui/list.tsx";
import { Failure } from "../ui/query.tsx";
import { useStickToEnd } from "../ui/scroll.ts";
import { Output } from "../ui/text.tsx";

// More than this on show makes a phone slow.
const MAX_SHOWN_BYTES = 256 * 1024;
const POLL_MS = 500;
// Less than this needs no buttons to get around in.
const SHORT_BYTES = 200;

type Page = Answer<"get_output">;

const gapMark = (bytes: number): string => `\n⟨${byteSize(bytes)} not kept⟩\n`;

function withPage(pages: Page[], page: Page): Page[] {
  const last = pages.at(-1);
  // Output that trickles in would otherwise make a page of each poll.
  const isEmpty = last?.end === page.start && page.start === page.end;
  const all = isEmpty ? pages.with(-1, { ...last, length: page.length }) : [...pages, page];
  return all.filter(({ start }, index) => page.end - start <= MAX_SHOWN_BYTES || index >= all.length - 2);
}

/** What a program has drawn over stays within reach, so that it cannot hide what it printed. */
function Printed({ text }: { text: string }): VNode {
  const [isRaw, setRaw] = useState(false);
  const settled = withoutProgress(text);
  return (
    <>
      {settled !== text.replaceAll("\r\n", "\n") && (
        <p>
          <Button isHarmless onPress={() => setRaw(!isRaw)}>
            {isRaw ? "Hide" : "Show"} what was overwritten
          </Button>
        </p>
      )}
      <Output text={isRaw ? text : settled} />
    </>
  );
}

interface JumpsProps {
  /** Each loads what its jump needs. */
  toStart?: () => Promise<void>;
  toEnd?: () => Promise<void>;
  /** Further buttons, above and below the text. */
  above?: ComponentChildren;
  below?: ComponentChildren;
  isShort: boolean;
  children: ComponentChildren;
}

/** A text with a button at each end that leads to the other. */
function Jumps({ toStart, toEnd, above, below, isShort, children }: JumpsProps): VNode {
  const element = useRef<HTMLDivElement>(null);
  const [jump, setJump] = useState<ScrollIntoViewOptions>();
  useLayoutEffect(() => {
    if (jump) element.current?.scrollIntoView(jump);
  }, [jump]);
  async function go(block: "start" | "end"): Promise<void> {
    await (block === "start" ? toStart : toEnd)?.();
    setJump({ block });
  }
  if (isShort) return <>{children}</>;
  return (
    <div ref={element}>
      <div class="buttons">
        <Button isHarmless onPress={() => go("end")}>
          Skip to the end
        </Button>
        {above}
      </div>
      {children}
      <div class="buttons">
        {below}
        <Button isHarmless onPress={() => go("start")}>
          Back to the start
        </Button>
      </div>
    </div>
  );
}

interface StreamProps {
  session: string;
  job: string;
  stream: "stdout" | "stderr";
  title: string;
  isRunning: boolean;
  onForgotten: () => void;
  onPrinted?: () => void;
  /** A button that leads past this stream. */
  skip?: ComponentChildren;
}

function Stream({ session, job, stream, title, isRunning, onForgotten, onPrinted, skip }: StreamProps): VNode | null {
  const [pages, setPages] = useState<Page[]>([]);
  const [failure, setFailure] = useState<string>();
  const [isFollowing, setFollowing] = useState(false);
  const [first, last] = [pages[0], pages.at(-1)];

  /** With no offset, the end. `after` holds the pages that the new one follows. */
  async function load(offset: number | undefined, after: Page[]): Promise<void> {
    const page = await query(session, { type: "get_output", job_id: job, stream, offset });
    const stillFollows = isFollowing && after.length > 0 && page.length - page.end < MAX_SHOWN_BYTES;
    setFollowing(page.end === page.length || offset === undefined || stillFollows);
    setPages(withPage(after, page));
    if (page.length > 0) onPrinted?.();
  }
  function onFailure(error: unknown): void {
    if (error instanceof PaddockError && error.code === "unknown_job") onForgotten();
    else setFailure(describeFailure(error));
  }

  useEffect(() => void load(0, []).catch(onFailure), []);
  // Once the job has ended, one more look brings its last output.
  const [isDrained, setDrained] = useState(!isRunning);
  useEffect(() => {
    if (!last || !isFollowing || (isDrained && last.end === last.length)) return undefined;
    const timer = setTimeout(() => {
      if (!isRunning) setDrained(true);
      load(last.end, pages).catch(onFailure);
    }, POLL_MS);
    return () => clearTimeout(timer);
  }, [pages, isFollowing, isRunning]);

  useStickToEnd(false);
  const output = useMemo(() => {
    const texts = pages.map(({ start, text }, index) => {
      const gap = start - (pages[index - 1]?.end ?? start);
      return gap > 0 ? gapMark(gap) + text : text;
    });
    return <Printed text={texts.join("")} />;
  }, [pages]);

  if (failure !== undefined) return stream === "stdout" ? <Failure text={failure} /> : null;
  if (!first || !last || (last.length === 0 && stream === "stderr")) return null;
  return (
    <Section title={title}>
      <Jumps
        isShort={last.length < SHORT_BYTES}
        toStart={first.start > 0 ? () => load(0, []) : undefined}
        toEnd={last.end < last.length ? () => load(undefined, []) : undefined}
        above={skip}
        below={
          last.end < last.length &&
          !isFollowing && (
            <Button isHarmless onPress={() => load(last.end, pages)}>
              Show more ({byteSize(last.length - last.end)} left)
            </Button>
          )
        }
      >
        {first.start > 0 && (
          <p>
            <Button isHarmless onPress={() => load(0, [])}>
              Show the start ({byteSize(first.start)} earlier)
            </Button>
          </p>
        )}
        {last.length === 0 ? <p class="dim">Nothing was printed here.</p> : output}
      </Jumps>
    </Section>
  );
}

export function Streams(props: Pick<StreamProps, "session" | "job" | "isRunning" | "onForgotten">): VNode {
  const errors = useRef<HTMLDivElement>(null);
  const [hasErrors, setHasErrors] = useState(false);
  const skip = hasErrors && (
    <Button isHarmless onPress={() => errors.current?.scrollIntoView()}>
      Skip to the errors
    </Button>
  );
  return (
    <>
      <Stream {...props} stream="stdout" title="Output" skip={skip} />
      <div ref={errors}>
        <Stream {...props} stream="stderr" title="Errors" onPrinted={() => setHasErrors(true)} />
      </div>
    </>
  );
}

export function LoggedOutput({ entry }: { entry: CommandEntry }): VNode {
  const texts = entry.output.map(({ text, skipped_bytes }) => (skipped_bytes > 0 ? gapMark(skipped_bytes) : "") + text);
  const whole = texts.join("");
  return (
    <Section title="Output">
      <p class="dim">The session no longer holds this job. This is what its log keeps.</p>
      <Jumps isShort={whole.length < SHORT_BYTES}>
        <Printed text={whole} />
      </Jumps>
    </Section>
  );
}
