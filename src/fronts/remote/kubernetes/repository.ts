// What `create_session` may clone. No message here quotes the URL, since it may hold a token.
import { PaddockError } from "../../../base/errors.ts";
import { type Endpoint, formatEndpoint, matchesPattern, normalizeHost } from "../../../boundary/policy/hosts.ts";

export const PORTS: Record<string, number> = { https: 443, http: 80, ssh: 22, git: 9418 };
const SCP_LIKE = /^\w[\w.-]*@([a-z\d][a-z\d.-]*):[^:-]/i;
// git and a URL parser could find different hosts behind any other authority.
const PLAIN_URL = /^([a-z]+):\/\/(?:([^/@]*)@)?([a-z\d][a-z\d.-]*|\[[a-f\d:]+\])(?::(\d{1,5}))?\/[^-]/i;
// git's own rules for a ref, and no start that it would read as an option or a forced refspec.
const BAD_REF = /^[-+/.]|[\s\p{Cc}~^:?*[\\]|\.\.|@\{|\/\/|[/.]$/u;

function refuse(problem: string): never {
  throw new PaddockError(
    "invalid_argument",
    `repository ${problem}.`,
    "It is an https, http, ssh or git URL, or user@host:path. Percent-encode @ and / in a login.",
  );
}

function checkLogin(scheme: string, login: string): void {
  if (!scheme.startsWith("http")) {
    if (!/^\w[\w.-]*$/.test(login)) refuse("has more than a user's name before its host");
  } else if (/%(?![2-7][\da-f])|%7f/i.test(login)) {
    refuse("has a login that is not plain text");
  }
}

function endpointOf(repository: string): Endpoint {
  if (/[\s\p{Cc}\\]/u.test(repository)) refuse("holds a space, a backslash or a control character");
  if (/[?#]/.test(repository)) refuse("has a query or a fragment");
  const scpHost = SCP_LIKE.exec(repository)?.[1];
  const [, scheme = "ssh", login, name = scpHost, port] = PLAIN_URL.exec(repository) ?? [];
  const host = name === undefined ? undefined : normalizeHost(name);
  const isReadable = scpHost !== undefined || URL.canParse(repository);
  if (host === undefined || !isReadable || !Object.hasOwn(PORTS, scheme))
    refuse("is not the URL of a remote repository");
  if (login !== undefined) checkLogin(scheme, login);
  return { host, port: Number(port ?? PORTS[scheme]) };
}

export interface Source {
  repository?: string;
  ref?: string;
}

export function checkSource({ repository, ref }: Source, allowedHosts: readonly string[]): void {
  if (ref !== undefined && repository === undefined)
    throw new PaddockError("invalid_argument", "ref needs a repository.", "Leave both out for an empty session.");
  if (ref !== undefined && BAD_REF.test(ref))
    throw new PaddockError("invalid_argument", "ref is not a name that git allows.", "It is a branch, tag or commit.");
  if (repository === undefined) return;
  const endpoint = endpointOf(repository);
  if (allowedHosts.some((pattern) => matchesPattern(pattern, endpoint))) return;
  throw new PaddockError(
    "denied_by_policy",
    `This server does not clone from ${formatEndpoint(endpoint)}.`,
    `PADDOCK_REPOSITORY_HOSTS allows ${allowedHosts.join(", ")}.`,
  );
}
