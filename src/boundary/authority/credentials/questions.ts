// What the person reads before a credential is granted, and before it changes something on GitHub.
import { byteSize, clip } from "../../../base/text.ts";
import type { Question } from "../../../protocol/events.ts";
import type { Change } from "../../egress/credentials/messages.ts";
import type { Credential, TokenSource } from "../../policy/credentials/credential.ts";
import type { RefUpdate } from "../../policy/credentials/git-push.ts";
import { formatEndpoint } from "../../policy/hosts.ts";
import { describeSource } from "./sources.ts";

const SHORT_ID = 10;
const MAX_SHOWN_BODY = { characters: 4000, lines: 60 };

export function detailsOfCredential({ name, hosts, allow }: Credential, source: TokenSource): Question["details"] {
  return [
    { label: "token", value: `${name}, from ${describeSource(source)}` },
    { label: "hosts", value: hosts.join(", ") },
    { label: "requests", value: allow?.join("\n") ?? "any method and path" },
  ];
}

export function warningAbout({ name, power }: Credential): string {
  return `With ${name}, the agent can ${power}. It will not see the token.`;
}

function detailOfRef({ ref, action, from, to }: RefUpdate): Question["details"][number] {
  const [before, after] = [from, to].map((id) => id.slice(0, SHORT_ID));
  const where = { made: `at ${after}`, moved: `from ${before} to ${after}`, deleted: `which is at ${before}` };
  return { label: action, value: `${ref}, ${where[action]}` };
}

export function questionAbout(change: Change): Question {
  const { name, method, path } = change;
  const server = formatEndpoint(change).replace(/:443$/, "");
  if ("refs" in change) {
    const repository = server + path.replace(/\/git-receive-pack$/, "");
    const movesRef = change.refs.some(({ action }) => action === "moved");
    return {
      kind: "command",
      title: `Push once, with your ${name} token`,
      details: [{ label: "to", value: repository }, ...change.refs.map(detailOfRef)],
      warnings: movesRef ? ["A push does not say whether it is forced, so a move may drop commits."] : [],
    };
  }
  const { query, body, isWhole } = change;
  const shown = clip(body, MAX_SHOWN_BODY.characters).split("\n").slice(0, MAX_SHOWN_BODY.lines).join("\n");
  const size = `${isWhole ? "" : "more than "}${byteSize(Buffer.byteLength(body))}`;
  return {
    kind: "command",
    title: `Make one change, with your ${name} token`,
    details: [
      { label: "request", value: `${method} ${server}${path}${query && `?${query}`}` },
      ...(body === "" ? [] : [{ label: "body", value: shown }]),
    ],
    warnings:
      shown === body && isWhole ? [] : [`The body is ${size}. Only its start is shown, and the rest counts too.`],
  };
}
