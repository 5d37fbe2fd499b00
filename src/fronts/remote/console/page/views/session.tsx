// One session, under its name. All below the name is dropped when it goes offline, so nothing stale shows or acts.
import type { VNode } from "preact";
import { visible } from "../../../../../base/text.ts";
import type { LiveState, SessionSummary } from "../../wire.ts";
import { useFeed } from "../feed.ts";
import { sessionName } from "../names.ts";
import { addressOf, type Place } from "../router.ts";
import { Link } from "../ui/link.tsx";
import { Heading } from "../ui/text.tsx";
import { Access } from "./access.tsx";
import { Changes } from "./changes.tsx";
import { Jobs } from "./jobs.tsx";
import { JobOutput } from "./output.tsx";
import { clientsOf, SessionBadges } from "./sessions.tsx";
import { Timeline } from "./timeline.tsx";

const TABS = [
  ["timeline", "Timeline"],
  ["changes", "Changes"],
  ["jobs", "Jobs"],
  ["access", "Access"],
] as const;

interface SessionViewProps {
  session: SessionSummary;
  /** With the parts after the session's id. */
  place: Place;
  /** That of the page's connection. */
  epoch: number;
}

function Tab({ session, live, place, epoch }: SessionViewProps & { live: LiveState }): VNode {
  const connection = `${epoch} ${live.epoch}`;
  const props = { session, live, feed: useFeed(session.id, connection) };
  const [tab = "timeline", item] = place.parts;
  if (tab === "timeline") return <Timeline {...props} />;
  if (tab === "jobs") return <Jobs {...props} />;
  if (tab === "access") return <Access {...props} />;
  if (tab === "changes" && (item === undefined || /^[1-9]\d{0,8}$/.test(item)))
    return <Changes {...props} step={item === undefined ? undefined : Number(item)} />;
  if (tab === "output" && item !== undefined) {
    const at = place.search.get("at");
    return <JobOutput key={`${connection} ${item} ${at}`} {...props} job={item} at={at} />;
  }
  return <p>There is no such page.</p>;
}

export function SessionView(props: SessionViewProps): VNode {
  const { session, place } = props;
  const [current = "timeline"] = place.parts;
  return (
    <>
      <header class="session">
        <div class="session-name">
          <Heading>{sessionName(session)}</Heading>
          <SessionBadges session={session} />
        </div>
        <p class="detail clipped">
          {[session.id, visible(session.cwd), clientsOf(session)].filter(Boolean).join(" · ")}
        </p>
        <nav class="tabs" aria-label="Session">
          {TABS.map(([tab, text]) => (
            <Link to={addressOf("sessions", session.id, tab)} isCurrent={tab === current}>
              {text}
            </Link>
          ))}
        </nav>
      </header>
      {session.live ? (
        <Tab {...props} live={session.live} />
      ) : (
        <p>This session is offline. It shows here again when it is back.</p>
      )}
    </>
  );
}
