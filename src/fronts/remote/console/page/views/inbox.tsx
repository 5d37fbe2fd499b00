// Every waiting request, of every session. One is open at a time, and stays open until it is answered.
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { clip, visible } from "../../../../../base/text.ts";
import type { Request, SessionSummary } from "../../wire.ts";
import { clientName, sessionName } from "../names.ts";
import { addressOf, goTo } from "../router.ts";
import { Button } from "../ui/button.tsx";
import { Link } from "../ui/link.tsx";
import { List, Row, Section } from "../ui/list.tsx";
import { Badge, Heading, Time } from "../ui/text.tsx";
import { RequestCard } from "./request.tsx";

const DISMISSED_KEY = "paddock.dismissed";
const MAX_DISMISSED = 200;

export interface Waiting {
  /** Its address. */
  key: string;
  session: SessionSummary;
  request: Request;
}

/** Oldest first, and those that can be answered here before the others. */
export function waitingIn(sessions: SessionSummary[]): Waiting[] {
  const all = sessions.flatMap((session) =>
    (session.live?.requests ?? []).map((request) => {
      return { key: addressOf("inbox", session.id, request.approval_id), session, request };
    }),
  );
  const rank = ({ session }: Waiting): number => Number(session.live?.isWatchOnly);
  return all.toSorted((a, b) => rank(a) - rank(b) || a.request.time.localeCompare(b.request.time));
}

function WaitingRow({ waiting: { key, session, request } }: { waiting: Waiting }): VNode {
  const title = (
    <>
      <Link to={key}>{sessionName(session)}</Link> {session.live?.isWatchOnly && <Badge tone="dim">watch only</Badge>}
    </>
  );
  const detail = (
    <>
      <Time iso={request.time} /> · {visible(request.title)}
      {request.client && ` · from ${clientName(request.client)}`}
      <div class="clipped">
        <code>{visible(clip(request.details[0]?.value ?? "", 100))}</code>
      </div>
    </>
  );
  return <Row title={title} detail={detail} />;
}

function LostRequests({ sessions }: { sessions: SessionSummary[] }): VNode | null {
  const [dismissed, setDismissed] = useState(() => localStorage.getItem(DISMISSED_KEY)?.split(" ") ?? []);
  const lost = sessions
    .flatMap((session) => (session.live?.lostRequests ?? []).map((request) => ({ ...request, session })))
    .filter(({ id }) => !dismissed.includes(id));
  function dismiss(id: string): void {
    const all = [...dismissed, id].slice(-MAX_DISMISSED);
    setDismissed(all);
    localStorage.setItem(DISMISSED_KEY, all.join(" "));
  }
  if (lost.length === 0) return null;
  return (
    <Section title="Lost in a restart">
      <List>
        {lost.map(({ id, text, session }) => (
          <Row key={id} title={visible(text)} detail={sessionName(session)}>
            <Button onPress={() => dismiss(id)}>Dismiss</Button>
          </Row>
        ))}
      </List>
    </Section>
  );
}

export function Inbox({ sessions, parts }: { sessions: SessionSummary[]; parts: string[] }): VNode {
  const waiting = waitingIn(sessions);
  const lastOpen = useRef<string>(undefined);
  const named = parts.length > 0 ? [addressOf("inbox"), ...parts].join("/") : undefined;
  const found = waiting.find(({ key }) => key === (named ?? lastOpen.current));
  // An address that names a request never opens another in its place, unless that one was answered on this page.
  const isStale = named !== undefined && !found && named !== lastOpen.current;
  const open = isStale ? undefined : (found ?? waiting[0]);
  const others = waiting.filter((other) => other !== open);

  useLayoutEffect(() => {
    lastOpen.current = open?.key;
    if (named !== undefined && !found && !isStale) goTo(addressOf("inbox"), "replace");
    document.querySelector("main")?.scrollTo(0, 0);
  }, [open?.key]);

  return (
    <>
      <Heading>Inbox</Heading>
      {isStale && <p>That request is no longer waiting.</p>}
      {waiting.length === 0 && <p class="dim">No request is waiting.</p>}
      <div class="columns">
        {open && <RequestCard key={open.key} session={open.session} request={open.request} />}
        {others.length > 0 && (
          <Section title={open ? "Also waiting" : "Waiting"}>
            <List>
              {others.map((other) => (
                <WaitingRow key={other.key} waiting={other} />
              ))}
            </List>
          </Section>
        )}
      </div>
      <LostRequests sessions={sessions} />
    </>
  );
}
