// The frame around every view: the navigation, and what must be told wherever the person is.
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { count, visible } from "../../../../base/text.ts";
import { overview, type Overview } from "./connection.ts";
import { message, progress } from "./messages.ts";
import { sessionName } from "./names.ts";
import { addressOf, place, type Place } from "./router.ts";
import { useStore } from "./store.ts";
import { useKeptPlace } from "./ui/kept-place.ts";
import { Link } from "./ui/link.tsx";
import { Heading, viewTitle } from "./ui/text.tsx";
import { Inbox, type Waiting, waitingIn } from "./views/inbox.tsx";
import { Clients, Links, Machines } from "./views/server.tsx";
import { SessionView } from "./views/session.tsx";
import { Sessions } from "./views/sessions.tsx";

const VIEWS = [
  ["inbox", "Inbox"],
  ["sessions", "Sessions"],
  ["machines", "Machines"],
  ["clients", "Clients"],
  ["links", "Links"],
] as const;

function Missing({ title, text }: { title: string; text: string }): VNode {
  return (
    <>
      <Heading>{title}</Heading>
      <p>{text}</p>
    </>
  );
}

function View({ state, at }: { state: Overview; at: Place }): VNode {
  const { sessions, epoch } = state;
  const [view = "inbox", ...rest] = at.parts;
  const [id, ...parts] = rest;
  if (epoch === 0) return <Missing title="Paddock" text="Connecting…" />;
  if (view === "inbox") return <Inbox sessions={sessions} parts={rest} />;
  if (view === "machines") return <Machines {...state} />;
  if (view === "clients") return <Clients {...state} />;
  if (view === "links") return <Links {...state} />;
  if (id === undefined) return <Sessions sessions={sessions} />;
  const session = sessions.find((other) => other.id === id);
  if (!session) return <Missing title="No such session" text={`Session ${id} has ended, or is not offered here.`} />;
  return <SessionView key={id} session={session} place={{ ...at, parts }} epoch={epoch} />;
}

/** They lie below the view, so that nothing in it moves when one comes. */
function Banners({ isLost, waiting }: { isLost: boolean; waiting: Waiting[] }): VNode {
  const told = useStore(message);
  const underWay = useStore(progress);
  const [first] = waiting;
  const toldBanner = told && (
    <p class={told.isFailure ? "banner red" : "banner"}>
      <span>{visible(told.text)}</span>
      <button type="button" onClick={() => message.set(undefined)}>
        Dismiss
      </button>
    </p>
  );
  return (
    <aside class="banners" aria-label="Notices">
      <div role="alert">
        {isLost && <p class="banner red">Not connected, so this may be out of date. Trying again…</p>}
        {told?.isFailure && toldBanner}
      </div>
      <div role="status">
        {underWay && <p class="banner">{underWay}</p>}
        {told?.isFailure === false && toldBanner}
        {first && (
          <p class="banner waiting">
            <Link to={addressOf("inbox")}>
              {waiting.length === 1
                ? `A request waits in ${sessionName(first.session)}`
                : `${waiting.length} requests wait`}
            </Link>
          </p>
        )}
      </div>
    </aside>
  );
}

/** The tab's title, and the icon on a home screen, count the requests too. */
function useOuterSigns(waiting: number): void {
  const title = useStore(viewTitle);
  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${title} · Paddock`;
    if ("setAppBadge" in navigator) navigator.setAppBadge(waiting).catch(() => {});
  }, [title, waiting]);
}

export function App(): VNode {
  const state = useStore(overview);
  const at = useStore(place);
  const main = useRef<HTMLElement>(null);
  const waiting = waitingIn(state.sessions);
  const [current = "inbox"] = at.parts;
  useOuterSigns(waiting.length);

  useKeptPlace(main, at);
  // A screen reader is told of a new view by the focus on its heading.
  useLayoutEffect(() => main.current?.querySelector("h1")?.focus({ preventScroll: true }), [at]);

  return (
    <>
      <nav class="views" aria-label="Console">
        <strong>Paddock</strong>
        {VIEWS.map(([view, text]) => (
          <Link to={addressOf(view)} isCurrent={view === current}>
            {text}
            {view === "inbox" && (
              <span class="count" aria-live="polite">
                {waiting.length > 0 && <span aria-hidden>{waiting.length}</span>}
                <span class="unseen">{waiting.length > 0 && `, ${count(waiting.length, "request")}`}</span>
              </span>
            )}
          </Link>
        ))}
      </nav>
      <main ref={main} tabIndex={0} class={state.status === "lost" ? "stale" : undefined}>
        <View state={state} at={at} />
      </main>
      <Banners isLost={state.status === "lost"} waiting={current === "inbox" ? [] : waiting} />
    </>
  );
}
