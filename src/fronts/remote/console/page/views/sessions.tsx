import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { count, visible } from "../../../../../base/text.ts";
import type { SessionSummary } from "../../wire.ts";
import { clientName, sessionName } from "../names.ts";
import { addressOf } from "../router.ts";
import { Link } from "../ui/link.tsx";
import { List, Row } from "../ui/list.tsx";
import { Badge, Heading } from "../ui/text.tsx";

// A list that fits on a screen needs no filter.
const FEW = 8;

export function SessionBadges({ session: { live } }: { session: SessionSummary }): VNode {
  if (!live) return <Badge tone="dim">offline</Badge>;
  const { requests, jobs, failure, mode, isWatchOnly } = live;
  return (
    <>
      {requests.length > 0 && <Badge tone="yellow">{requests.length} waiting</Badge>}
      {jobs.length > 0 ? <Badge tone="cyan">{jobs.length} running</Badge> : <Badge tone="green">idle</Badge>}
      {failure && <Badge tone="red">no sandbox</Badge>}
      {mode === "yolo" && <Badge tone="red">never asks</Badge>}
      {isWatchOnly && <Badge tone="dim">watch only</Badge>}
    </>
  );
}

export function clientsOf({ live }: SessionSummary): string {
  if (!live || live.isOlder) return "";
  return live.clients.length > 0 ? `Clients: ${live.clients.map(clientName).join(", ")}` : "No client has called.";
}

/** By name, so that a row does not move when its state changes. */
export function byName(sessions: SessionSummary[]): SessionSummary[] {
  return sessions.toSorted((a, b) => sessionName(a).localeCompare(sessionName(b)) || a.id.localeCompare(b.id));
}

function SessionRow({ session }: { session: SessionSummary }): VNode {
  const title = (
    <>
      <Link to={addressOf("sessions", session.id)}>{sessionName(session)}</Link> <SessionBadges session={session} />
    </>
  );
  const detail = (
    <>
      <div>
        {session.id} · {visible(session.cwd)}
      </div>
      <div>{clientsOf(session)}</div>
    </>
  );
  return <Row title={title} detail={detail} />;
}

export function Sessions({ sessions }: { sessions: SessionSummary[] }): VNode {
  const [filter, setFilter] = useState("");
  const matches = (session: SessionSummary): boolean =>
    [sessionName(session), session.id, session.cwd, clientsOf(session)]
      .join("\n")
      .toLowerCase()
      .includes(filter.trim().toLowerCase());
  return (
    <>
      <Heading>Sessions</Heading>
      {(sessions.length > FEW || filter !== "") && (
        <input
          type="search"
          aria-label="Filter sessions"
          placeholder={`Filter ${count(sessions.length, "session")}`}
          value={filter}
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
      )}
      <List empty={filter === "" ? "No session is offered. A machine can join under Machines." : "No session matches."}>
        {byName(sessions.filter(matches)).map((session) => (
          <SessionRow key={session.id} session={session} />
        ))}
      </List>
    </>
  );
}
