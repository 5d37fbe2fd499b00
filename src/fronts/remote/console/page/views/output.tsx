// One command with its whole output.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { visible } from "../../../../../base/text.ts";
import { type CommandEntry, entriesOf } from "../entries.ts";
import { Time } from "../ui/text.tsx";
import { CommandText, Outcome } from "./command.tsx";
import type { SessionProps } from "./context.ts";
import { StopJob } from "./jobs.tsx";
import { LoggedOutput, Streams } from "./streams.tsx";

export function JobOutput({ session, live, feed, job, at }: SessionProps & { job: string; at: string | null }): VNode {
  const [isForgotten, setForgotten] = useState(false);
  const isThisRun = at === null || at >= live.started;
  const isMeant = ({ time }: CommandEntry): boolean => (isThisRun ? time >= live.started : time <= (at ?? ""));
  const entry = entriesOf(feed.events ?? [])
    .filter((other) => other.type === "command")
    .findLast((other) => other.job === job && isMeant(other));
  const running = isThisRun ? live.jobs.find(({ id }) => id === job) : undefined;
  const isHeld = isThisRun && !isForgotten;

  const oldest = feed.events?.[0]?.time ?? "";
  const mayBeEarlier = feed.hasEarlier && feed.failure === undefined && (!isThisRun || oldest > live.started);
  const isSearching = !entry?.start && mayBeEarlier;
  useEffect(() => {
    if (isSearching) void feed.loadEarlier();
  }, [isSearching, oldest]);

  return (
    <>
      <h2>{visible(job)}</h2>
      {entry && (
        <>
          <CommandText entry={entry} cwd={session.cwd} />
          <p>
            <Outcome entry={entry} isThisRun={isThisRun} /> · <Time iso={entry.time} />
          </p>
        </>
      )}
      {running && !live.isWatchOnly && <StopJob session={session.id} job={job} />}
      {isHeld && (
        <Streams
          session={session.id}
          job={job}
          isRunning={running !== undefined}
          onForgotten={() => setForgotten(true)}
        />
      )}
      {!isHeld && entry && <LoggedOutput entry={entry} />}
      {!isHeld && !entry && <p class="dim">{isSearching || !feed.events ? "Loading…" : "There is no record of it."}</p>}
    </>
  );
}
