// A request, and its answers. Give each request a card of its own, by key: a card opens at its start, unread.
import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { visible } from "../../../../../base/text.ts";
import type { Question } from "../../../../../protocol/events.ts";
import { exactSpans } from "../../../../screen/render/exact.ts";
import { questionRows } from "../../../../screen/render/question.ts";
import type { Request, SessionSummary } from "../../wire.ts";
import { order } from "../connection.ts";
import { attempt } from "../messages.ts";
import { clientName, sessionName } from "../names.ts";
import { addressOf } from "../router.ts";
import { Button } from "../ui/button.tsx";
import { Link } from "../ui/link.tsx";
import { Exact, Spans, Time } from "../ui/text.tsx";
import { useReading } from "./reading.ts";

const MAX_REASON_LENGTH = 2000;
const WORDS: Record<Request["kind"], { yes: string; no: string }> = {
  command: { yes: "Allow", no: "Deny" },
  grant: { yes: "Allow", no: "Deny" },
  gaps: { yes: "Accept", no: "Deny" },
  undo: { yes: "Undo", no: "Cancel" },
};

export function QuestionDetails({ question }: { question: Question }): VNode {
  return (
    <dl class="question">
      {questionRows(question).map(({ label, lines, tone = "dim" }) => (
        <div>
          <dt class={tone}>{visible(label)}</dt>
          <dd>
            <Exact lines={lines} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

interface RequestProps {
  session: SessionSummary;
  request: Request;
}

function Answers({ session, request, isRead }: RequestProps & { isRead: boolean }): VNode {
  const [reason, setReason] = useState("");
  const { kind, approval_id } = request;
  const answer = (choice: { allow: boolean; reason?: string; remember?: boolean }) => (): Promise<string[]> =>
    order(session.id, { type: "answer", approval_id, ...choice });
  const deny = answer({ allow: false, reason: reason.trim() || undefined });
  function onSubmit(event: Event): void {
    event.preventDefault();
    void attempt(deny);
  }
  return (
    <>
      {kind !== "undo" && (
        <form onSubmit={onSubmit}>
          <input
            enterkeyhint="send"
            aria-label="Reason for denying"
            placeholder="Why not (optional)"
            maxLength={MAX_REASON_LENGTH}
            value={reason}
            onInput={({ currentTarget }) => setReason(currentTarget.value)}
          />
        </form>
      )}
      <div class="buttons">
        <Button onPress={deny}>{WORDS[kind].no}</Button>
        {kind === "grant" && (
          <Button
            label="Always, in this project"
            isDisabled={!isRead}
            onPress={answer({ allow: true, remember: true })}
          >
            Always
          </Button>
        )}
        <Button look="primary" isDisabled={!isRead} onPress={answer({ allow: true })}>
          {WORDS[kind].yes}
        </Button>
      </div>
    </>
  );
}

export function RequestCard({ session, request }: RequestProps): VNode {
  const { box, isRead, showMore } = useReading();
  // The focus would be lost with the button that had it, or with the card before this one.
  useLayoutEffect(() => {
    if (document.activeElement === document.body) box.current?.focus({ preventScroll: true });
  }, [box, isRead]);

  return (
    <section class="request" aria-label="Request">
      <div>
        <h2>
          <Spans spans={exactSpans(request.title, "plain")} />
        </h2>
        <p class="detail">
          <Link to={addressOf("sessions", session.id)}>{sessionName(session)}</Link> · {session.id} ·{" "}
          <Time iso={request.time} />
          {request.client && ` · from ${clientName(request.client)}`}
        </p>
      </div>
      <div ref={box} class="request-text" tabIndex={0} role="group" aria-label="What is asked">
        <QuestionDetails question={request} />
      </div>
      {!isRead && (
        <Button isHarmless onPress={showMore}>
          Show more
        </Button>
      )}
      {session.live?.isWatchOnly ? (
        <p class="yellow">This request is answered on its own machine. The hub only watches it.</p>
      ) : (
        <Answers session={session} request={request} isRead={isRead} />
      )}
    </section>
  );
}
