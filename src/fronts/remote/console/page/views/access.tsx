// What the sandbox may reach: its grants and credentials, and whether it asks.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { PaddockError } from "../../../../../base/errors.ts";
import { count, visible } from "../../../../../base/text.ts";
import { type Grant, isHeldByJobs } from "../../../../../protocol/grants.ts";
import type { Order } from "../../../../../protocol/messages.ts";
import type { Answer } from "../../../../../protocol/queries.ts";
import type { LiveState } from "../../wire.ts";
import { order } from "../connection.ts";
import { attempt } from "../messages.ts";
import { sessionName } from "../names.ts";
import { Button } from "../ui/button.tsx";
import { ConfirmButton } from "../ui/dialog.tsx";
import { List, Row, Section } from "../ui/list.tsx";
import { Loaded, useQuery } from "../ui/query.tsx";
import { Badge } from "../ui/text.tsx";
import type { SessionProps } from "./context.ts";
import { RevokeMachine } from "./server.tsx";

type HeldGrant = Answer<"get_access">["grants"][number];
type GrantOrder = Extract<Order, { type: "grant" }>;

const MAX_NAME_LENGTH = 4096;
const KINDS: [GrantOrder["kind"], string][] = [
  ["write", "Write a folder"],
  ["host", "Reach a host"],
  ["host_port", "Reach a port of its machine"],
  ["port", "Publish a port of the sandbox"],
];

function GrantNotes({ grant }: { grant: HeldGrant | undefined }): VNode {
  return (
    <>
      {grant?.remembered && <Badge tone="blue">always, in this project</Badge>}
      {grant?.warnings?.map((text) => (
        <div class="red">{visible(text)}</div>
      ))}
    </>
  );
}

/** What revoking does to jobs. Undefined for a grant that no job holds. */
function effectOnJobs(grant: Grant, { sandbox, jobs }: LiveState): string | undefined {
  // There, jobs share one sandbox, and reach a port only through the session.
  const isBubblewrap = sandbox?.backend === "bubblewrap";
  if (!isHeldByJobs(grant, isBubblewrap)) return undefined;
  const running = jobs.filter(({ isSandboxed }) => isSandboxed).length;
  if (running === 0) return "No job runs in the sandbox now, so none is stopped.";
  const amount = count(running, "running job");
  return isBubblewrap ? `This stops ${amount}.` : `This stops up to ${amount}: those that began while it was granted.`;
}

function RevokeGrant({ session, live, grant }: { session: string; live: LiveState; grant: Grant }): VNode {
  const { kind, target } = grant;
  const subject = `${kind} ${visible(target)}`;
  const consequence = effectOnJobs(grant, live);
  const revoke = (): Promise<string[]> => order(session, { type: "revoke_grant", kind, target });
  if (consequence)
    return <ConfirmButton verb="Revoke" subject={subject} consequence={consequence} onConfirm={revoke} />;
  return (
    <Button label={`Revoke ${subject}`} onPress={revoke}>
      Revoke
    </Button>
  );
}

function GrantForm({ session }: { session: string }): VNode {
  const [kind, setKind] = useState<GrantOrder["kind"]>("write");
  const [name, setName] = useState("");
  async function grant(): Promise<void> {
    await order(session, { type: "grant", kind, name: name.trim() });
    setName("");
  }
  function onSubmit(event: Event): void {
    event.preventDefault();
    void attempt(grant);
  }
  return (
    <form class="fields" onSubmit={onSubmit}>
      <select
        aria-label="Kind of grant"
        onChange={({ currentTarget }) => setKind(KINDS[currentTarget.selectedIndex]?.[0] ?? kind)}
      >
        {KINDS.map(([value, text]) => (
          <option value={value}>{text}</option>
        ))}
      </select>
      <input
        aria-label="Folder, host or port"
        placeholder="Folder, host or port"
        autocapitalize="off"
        spellcheck={false}
        required
        pattern=".*\S.*"
        maxLength={MAX_NAME_LENGTH}
        value={name}
        onInput={({ currentTarget }) => setName(currentTarget.value)}
      />
      <button>Grant</button>
    </form>
  );
}

function Grants({ session: { id }, live, access }: SessionProps & { access: Answer<"get_access"> }): VNode {
  const canDecide = !live.isWatchOnly;
  const { sandbox, failure } = live;
  return (
    <>
      <Section title="Grants">
        <List empty="Nothing is granted.">
          {access.grants
            .filter(({ kind }) => kind !== "credential")
            .map((grant) => (
              <Row
                key={`${grant.kind} ${grant.target}`}
                title={visible(`${grant.kind} ${grant.target}`)}
                detail={<GrantNotes grant={grant} />}
              >
                {canDecide && <RevokeGrant session={id} live={live} grant={grant} />}
              </Row>
            ))}
        </List>
        {canDecide && <GrantForm session={id} />}
      </Section>
      <Section title="Credentials">
        <List empty="None is configured.">
          {access.credentials.map(({ name, hosts, granted }) => (
            <Row
              key={`${name} ${granted}`}
              title={
                <>
                  {visible(name)} {granted && <Badge tone="yellow">granted</Badge>}
                </>
              }
              detail={
                <>
                  {visible(hosts.join(", "))}{" "}
                  <GrantNotes
                    grant={access.grants.find(({ kind, target }) => kind === "credential" && target === name)}
                  />
                </>
              }
            >
              {canDecide && granted && (
                <RevokeGrant session={id} live={live} grant={{ kind: "credential", target: name }} />
              )}
              {canDecide && !granted && (
                <ConfirmButton
                  verb="Grant"
                  subject={visible(name)}
                  consequence={visible(`Commands in the sandbox can then use this token at ${hosts.join(", ")}.`)}
                  onConfirm={() => order(id, { type: "grant", kind: "credential", name })}
                />
              )}
            </Row>
          ))}
        </List>
      </Section>
      <Section title="Sandbox">
        <List>
          <Row title="Backend" detail={visible(failure?.message ?? sandbox?.backend ?? "starting")} />
          <Row title="Gaps" detail={visible(sandbox?.gaps.join(", ") || "none")} />
          <Row title="Writable" detail={visible(access.writable.join(", ") || "nothing")} />
          <Row
            title="Hosts in the configuration"
            detail={visible((access.hosts ?? ["the whole network"]).join(", ") || "none")}
          />
          <Row title="Limits" detail={visible(access.limits)} />
        </List>
      </Section>
    </>
  );
}

function Controls({ session, live }: SessionProps): VNode {
  const { id, machine, isOwn } = session;
  const subject = `${sessionName(session)} (${id})`;
  const isAsking = live.mode === "ask";
  return (
    <Section title="Session">
      <List>
        <Row title={isAsking ? "Requests wait for an answer" : "Every request is allowed unasked"}>
          {!live.isWatchOnly && isAsking && (
            <ConfirmButton
              verb="Stop asking"
              subject={`in ${subject}`}
              consequence="Every request is allowed until the session ends, those that wait now too."
              onConfirm={() => order(id, { type: "set_mode", mode: "yolo" })}
            />
          )}
          {!live.isWatchOnly && !isAsking && (
            <Button onPress={() => order(id, { type: "set_mode", mode: "ask" })}>Ask again</Button>
          )}
        </Row>
        <Row title="End the session">
          {machine === undefined ? (
            <ConfirmButton
              verb="End"
              subject={subject}
              consequence={
                isOwn ? "Its jobs end, and so do this server and its console." : "Its jobs end. Its files stay."
              }
              onConfirm={() => endSession(id)}
            />
          ) : (
            <RevokeMachine session={session} verb="End" />
          )}
        </Row>
      </List>
    </Section>
  );
}

/** A session that ends closes its sockets before it could reply. */
async function endSession(id: string): Promise<void> {
  try {
    await order(id, { type: "end" });
  } catch (error) {
    if (!(error instanceof PaddockError && error.code === "session_closed")) throw error;
  }
}

export function Access(props: SessionProps): VNode {
  const loading = useQuery(props.session.id, { type: "get_access" }, props.feed.versions.access);
  return (
    <>
      <Loaded from={loading}>{(access) => <Grants {...props} access={access} />}</Loaded>
      <Controls {...props} />
    </>
  );
}
