// What the server itself holds: machines, clients and links.
import type { VNode } from "preact";
import { byteSize, count, visible } from "../../../../../base/text.ts";
import type { ServerSummary, SessionSummary } from "../../wire.ts";
import { act } from "../connection.ts";
import { clientName, sessionName } from "../names.ts";
import { addressOf } from "../router.ts";
import { Button } from "../ui/button.tsx";
import { ConfirmButton } from "../ui/dialog.tsx";
import { Link } from "../ui/link.tsx";
import { List, Row, Section } from "../ui/list.tsx";
import { Heading, Time } from "../ui/text.tsx";
import { byName, SessionBadges } from "./sessions.tsx";

interface ServerProps {
  sessions: SessionSummary[];
  server: ServerSummary;
}

export function RevokeMachine({ session, verb }: { session: SessionSummary; verb: string }): VNode {
  const consequence =
    session.owner === undefined
      ? "Its session, jobs and links end. Its files stay, and a new invitation joins it again."
      : "Its pod is deleted, with every file in it.";
  return (
    <ConfirmButton
      verb={verb}
      subject={`${sessionName(session)} (${session.id})`}
      consequence={consequence}
      onConfirm={() => act({ action: "revoke_worker", id: session.id })}
    />
  );
}

function MachineRow({ session, server }: { session: SessionSummary; server: ServerSummary }): VNode {
  const { id, cwd, owner } = session;
  const maker = server.signIns.find((signIn) => signIn.id === owner)?.client;
  const pod = owner === undefined ? "" : ` · a pod${maker ? ` of ${clientName(maker)}` : ""}`;
  const title = (
    <>
      <Link to={addressOf("sessions", id)}>{sessionName(session)}</Link> <SessionBadges session={session} />
    </>
  );
  return (
    <Row title={title} detail={`${id} · ${visible(cwd)}${pod}`}>
      <RevokeMachine session={session} verb="Revoke" />
    </Row>
  );
}

export function Machines({ sessions, server }: ServerProps): VNode {
  return (
    <>
      <Heading>Machines</Heading>
      <Button isHarmless onPress={() => act({ action: "invite" })}>
        Invite a machine
      </Button>
      <div role="status">
        {server.invitation !== undefined && (
          <p>
            Run this in the project there. It works once, for 15 minutes.
            <code class="command">paddock join {server.invitation}</code>
            Add <code>--allow-hub-approvals</code> to answer its requests here.
          </p>
        )}
      </div>
      <List empty="No machine has joined.">
        {byName(sessions.filter(({ machine }) => machine !== undefined)).map((session) => (
          <MachineRow key={session.id} session={session} server={server} />
        ))}
      </List>
    </>
  );
}

function ClientRow({
  signIn,
  sessions,
}: {
  signIn: ServerSummary["signIns"][number];
  sessions: SessionSummary[];
}): VNode {
  const { id, client, created } = signIn;
  const used = sessions.filter(({ live }) => live?.clients.some((other) => other.id === client.id));
  const pods = sessions.filter(({ owner }) => owner === id).length;
  const detail = (
    <>
      Signed in <Time iso={created} />
      {used.length > 0 && ` · has called ${used.map(sessionName).join(", ")}`}
    </>
  );
  const podsGo = pods > 0 ? ` Every file in its ${count(pods, "pod")} is deleted.` : "";
  const older = sessions.filter(({ live }) => live?.isOlder).map(sessionName);
  const olderStay =
    older.length > 0
      ? ` Its jobs and requests stay in ${older.join(", ")}: an older Paddock cannot tell whose they are. End them there.`
      : "";
  return (
    <Row title={clientName(client)} detail={detail}>
      <ConfirmButton
        verb="Revoke"
        subject={clientName(client)}
        consequence={`It is signed out, and its calls, jobs, requests and links end.${podsGo}${olderStay}`}
        onConfirm={() => act({ action: "revoke_client", id })}
      />
    </Row>
  );
}

export function Clients({ sessions, server }: ServerProps): VNode {
  return (
    <>
      <Heading>Clients</Heading>
      <List empty="No client has signed in with OAuth.">
        {server.signIns
          .toSorted((a, b) => a.created.localeCompare(b.created))
          .map((signIn) => (
            <ClientRow key={signIn.id} signIn={signIn} sessions={sessions} />
          ))}
      </List>
      <Section title="This browser">
        <Button onPress={() => act({ action: "log_out" })}>Log out</Button>
      </Section>
    </>
  );
}

function LinkRow({ link, sessions }: { link: ServerSummary["links"][number]; sessions: SessionSummary[] }): VNode {
  const { id, path, size, expires } = link;
  const session = sessions.find((other) => other.id === link.session);
  const detail = (
    <>
      {session ? sessionName(session) : link.session} · {byteSize(size)} · until <Time iso={expires} />
    </>
  );
  return (
    <Row title={visible(path)} detail={detail}>
      <Button label={`Revoke ${visible(path)}`} onPress={() => act({ action: "revoke_download", id })}>
        Revoke
      </Button>
    </Row>
  );
}

export function Links({ sessions, server }: ServerProps): VNode {
  return (
    <>
      <Heading>Links</Heading>
      <List empty="No download link is open.">
        {server.links.map((link) => (
          <LinkRow key={link.id} link={link} sessions={sessions} />
        ))}
      </List>
    </>
  );
}
