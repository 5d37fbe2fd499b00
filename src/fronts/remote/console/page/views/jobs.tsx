import type { VNode } from "preact";
import { visible } from "../../../../../base/text.ts";
import { order } from "../connection.ts";
import { clientName } from "../names.ts";
import { outputAddress } from "../router.ts";
import { Button } from "../ui/button.tsx";
import { Link } from "../ui/link.tsx";
import { List, Row } from "../ui/list.tsx";
import { Badge, Time } from "../ui/text.tsx";
import type { SessionProps } from "./context.ts";

export function StopJob({ session, job }: { session: string; job: string }): VNode {
  return (
    <Button label={`Stop ${visible(job)}`} onPress={() => order(session, { type: "stop_job", job_id: job })}>
      Stop
    </Button>
  );
}

/** Rows hold no output, so that no Stop moves while jobs print. */
export function Jobs({ session, live }: SessionProps): VNode {
  return (
    <List empty="No job is running.">
      {live.jobs.map(({ id, label, started, isSandboxed, isBackground, client }) => (
        <Row
          key={id}
          title={
            <Link to={outputAddress(session.id, id, started)}>
              <code>{visible(label)}</code>
            </Link>
          }
          detail={
            <>
              {visible(id)} · {client && `${clientName(client)} · `}since <Time iso={started} />{" "}
              {isBackground && <Badge tone="dim">background</Badge>}
              {!isSandboxed && <Badge tone="yellow">outside the sandbox</Badge>}
            </>
          }
        >
          {!live.isWatchOnly && <StopJob session={session.id} job={id} />}
        </Row>
      ))}
    </List>
  );
}
