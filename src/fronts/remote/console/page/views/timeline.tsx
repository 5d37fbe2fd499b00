import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { clip, count, visible } from "../../../../../base/text.ts";
import type { EventOf, FileChange } from "../../../../../protocol/events.ts";
import { oneLine } from "../../../../screen/render/one-line.ts";
import { renderResolution } from "../../../../screen/render/question.ts";
import type { Tone } from "../../../../screen/style.ts";
import { type CommandEntry, entriesOf, type Entry, type RequestEntry } from "../entries.ts";
import { shortPath } from "../names.ts";
import { addressOf, outputAddress } from "../router.ts";
import { Button } from "../ui/button.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { keptRow } from "../ui/kept-place.ts";
import { Link } from "../ui/link.tsx";
import { Failure } from "../ui/query.tsx";
import { useStickToEnd } from "../ui/scroll.ts";
import { Counts, Diff, Spans, Time } from "../ui/text.tsx";
import { CommandText, Outcome, Tail } from "./command.tsx";
import type { SessionProps } from "./context.ts";
import { QuestionDetails } from "./request.tsx";

const ENTRIES_A_PAGE = 150;
const SCRIPT_LINES = 8;

interface Item {
  tone: Tone;
  verb: string;
  body: ComponentChildren;
}

function commandItem(entry: CommandEntry, { session, live, feed }: SessionProps): Item {
  const isThisRun = entry.time >= live.started;
  const body = (
    <>
      <CommandText entry={entry} cwd={session.cwd} maxLines={SCRIPT_LINES} />
      <Tail pieces={(isThisRun ? feed.tails.get(entry.job) : undefined) ?? entry.output} />
      <div class="outcome">
        <Outcome entry={entry} isThisRun={isThisRun} /> ·{" "}
        <Link to={outputAddress(session.id, entry.job, entry.time)} label={`Whole output of ${entry.job}`}>
          Whole output
        </Link>
      </div>
    </>
  );
  return { tone: "cyan", verb: "run", body };
}

function requestItem({ request, resolution }: RequestEntry, { session, live }: SessionProps): Item {
  let answer: ComponentChildren = <span class="yellow">lost when the session ended</span>;
  if (resolution && resolution.by !== "session") answer = <Spans spans={renderResolution(resolution)} />;
  else if (request.time >= live.started)
    answer = <Link to={addressOf("inbox", session.id, request.approval_id)}>waiting</Link>;
  const summary = visible(`${request.title}: ${clip(request.details[0]?.value ?? "", 100)}`);
  const body = (
    <>
      <Disclosure summary={summary}>
        <QuestionDetails question={request} />
      </Disclosure>
      <div class="outcome">{answer}</div>
    </>
  );
  return { tone: "yellow", verb: "ask", body };
}

function Change({ change, cwd }: { change: FileChange; cwd: string }): VNode {
  const summary = (
    <>
      {visible(shortPath(change.path, cwd))} <span class="dim">{change.action}</span> <Counts {...change} />
    </>
  );
  return (
    <Disclosure summary={summary}>
      <Diff lines={change.diff} />
    </Disclosure>
  );
}

function changesItem(
  { files, more, overlapping, step, job_id }: EventOf<"files_changed">,
  { session }: SessionProps,
): Item {
  const body = (
    <>
      {files.map((change) => (
        <Change change={change} cwd={session.cwd} />
      ))}
      <div class="detail">
        {more > 0 && `and ${count(more, "more path")} · `}
        {job_id !== undefined && `by ${job_id} · `}
        {overlapping && "another job, or you, may have made some of these · "}
        <Link to={addressOf("sessions", session.id, "changes", ...(step === undefined ? [] : [step]))}>
          {step === undefined ? "Review" : `Review step ${step}`}
        </Link>
      </div>
    </>
  );
  return { tone: "magenta", verb: "edit", body };
}

function itemOf(entry: Entry, props: SessionProps): Item {
  const { cwd } = props.session;
  switch (entry.type) {
    case "command":
      return commandItem(entry, props);
    case "request":
      return requestItem(entry, props);
    case "files_changed":
      return changesItem(entry, props);
    case "file_written":
      return { tone: "magenta", verb: "edit", body: <Change change={entry} cwd={cwd} /> };
    case "session_started":
      return { tone: "bold", verb: "start", body: `The session began in ${visible(entry.cwd)}.` };
    case "sandbox_ready": {
      const gaps = entry.gaps.length > 0 ? `, with gaps: ${entry.gaps.join(", ")}` : "";
      return {
        tone: "dim",
        verb: "note",
        body: visible([`Sandbox: ${entry.backend}${gaps}.`, ...entry.notes].join(" ")),
      };
    }
    case "sandbox_failed":
      return { tone: "red", verb: "error", body: visible(`${entry.error.message} ${entry.error.hint}`) };
    case "undone":
      return { tone: "yellow", verb: "undo", body: `${count(entry.steps, "step")}, ${count(entry.paths, "path")}` };
    default: {
      const { tone, verb, spans } = oneLine(entry, (path) => shortPath(path, cwd));
      return { tone, verb, body: <Spans spans={spans} /> };
    }
  }
}

/** An entry keeps its key as others come and go, so that what the person has opened stays open. */
function withKeys(entries: Entry[]): [key: string, entry: Entry][] {
  const seen = new Map<string, number>();
  return entries.map((entry) => {
    const number = (seen.get(entry.time) ?? 0) + 1;
    seen.set(entry.time, number);
    return [`${entry.time} ${number}`, entry];
  });
}

export function Timeline(props: SessionProps): VNode {
  const { events, hasEarlier, failure, loadEarlier } = props.feed;
  const [askedFor, setAskedFor] = useState(ENTRIES_A_PAGE);
  const entries = withKeys(entriesOf(events ?? []));
  const [kept] = useState(keptRow);
  const keptIndex = entries.findIndex(([key]) => key === kept);
  const limit = keptIndex < 0 ? askedFor : Math.max(askedFor, entries.length - keptIndex);
  const oldest = events?.[0]?.time ?? "";
  useStickToEnd(kept === undefined);
  useLayoutEffect(() => {
    // A key begins with its entry's time.
    if (kept !== undefined && kept < oldest && hasEarlier) void loadEarlier();
  }, [oldest]);
  if (!events) return <p class="dim">Loading…</p>;

  async function showEarlier(): Promise<void> {
    if (entries.length <= limit) await loadEarlier();
    setAskedFor(limit + ENTRIES_A_PAGE);
  }
  return (
    <>
      {failure !== undefined && <Failure text={`Earlier events cannot be shown. ${failure}`} />}
      {(hasEarlier || entries.length > limit) && (
        <Button isHarmless onPress={showEarlier}>
          Show earlier
        </Button>
      )}
      <ol class="timeline" aria-label="Timeline">
        {entries.slice(-limit).map(([key, entry]) => {
          const { tone, verb, body } = itemOf(entry, props);
          return (
            <li key={key} data-row={key}>
              <div class="when">
                <span class={tone}>{verb}</span> <Time iso={entry.time} />
              </div>
              <div class="what">{body}</div>
            </li>
          );
        })}
      </ol>
    </>
  );
}
