// What a session does about its commands' connections: asks the person, tells the timeline, and tells the jobs.
// The proxy cannot tell which job a connection came from, so nothing here says that it did.
import type { Socket } from "node:net";
import { failureOf, messageOf } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import type { Permissions } from "../boundary/authority/permissions.ts";
import type { Use } from "../boundary/egress/credentials/messages.ts";
import type { Refusal } from "../boundary/egress/refusal.ts";
import { type Endpoint, formatEndpoint, smallestPattern } from "../boundary/policy/hosts.ts";
import { credentialDenial, refusalDenial } from "../explain/denials.ts";
import type { Denial, Grant } from "../protocol/grants.ts";
import type { Job } from "./jobs/job.ts";
import type { SessionParts } from "./parts.ts";

const MAX_REMEMBERED = 1000;
const MAX_DENIALS_A_JOB = 8;

/** What a yes grants. The name `localhost` would open nothing without its address. */
function grantsFor(endpoint: Endpoint): Grant[] {
  const endpoints = endpoint.host === "localhost" ? [endpoint, { ...endpoint, host: "127.0.0.1" }] : [endpoint];
  return endpoints.map((each) => ({ kind: "host", target: smallestPattern(each) }));
}

function reasonFor(endpoint: Endpoint, jobs: Job[]): string {
  const waiting = `A program in the sandbox is waiting to connect to ${formatEndpoint(endpoint)}.`;
  const [first] = jobs;
  if (!first) return waiting;
  if (jobs.length === 1) return `${waiting} One job is running: ${clip(first.label, 200)}`;
  return `${waiting} ${jobs.length} jobs are running, and Paddock cannot tell which it belongs to.`;
}

interface Prompt {
  answered: Promise<void>;
  waiting: Set<Socket>;
  abandoned: AbortController;
}

export class Connections {
  expectsScreen = false;
  readonly #session: SessionParts;
  readonly #permissions: Pick<Permissions, "requestConnection">;
  readonly #hasForeground: boolean;
  /** The open prompts, by the pattern or the credential that each would grant. */
  readonly #prompts = new Map<string, Prompt>();
  /** A retrying client must not ask again what the person has denied. request_access still can. */
  readonly #denied = new Set<string>();
  readonly #reported = new Set<string>();

  constructor(session: SessionParts, permissions: Pick<Permissions, "requestConnection">, hasForeground: boolean) {
    this.#hasForeground = hasForeground;
    this.#session = session;
    this.#permissions = permissions;
  }

  #running(): Job[] {
    return this.#session.jobs.live().filter((job) => job.status !== "awaiting_approval");
  }

  ask(endpoint: Endpoint, client: Socket): Promise<void> {
    return this.#askOnce(smallestPattern(endpoint), grantsFor(endpoint), endpoint, client);
  }

  askForCredential(name: string, endpoint: Endpoint, client: Socket): Promise<void> {
    return this.#askOnce(`credential ${name}`, [{ kind: "credential", target: name }], endpoint, client);
  }

  /** One prompt serves every connection that its answer decides. */
  async #askOnce(key: string, grants: Grant[], endpoint: Endpoint, client: Socket): Promise<void> {
    const { screens, approvals } = this.#session;
    const canBeAnswered = screens.size > 0 || this.expectsScreen || approvals.mode === "yolo";
    if (this.#denied.has(key) || !canBeAnswered) return;
    const { answered, waiting, abandoned } = this.#prompts.get(key) ?? this.#openPrompt(key, grants, endpoint);
    const leave = (): void => {
      // A prompt usually goes with its jobs. The one job of a run does not end, so there it goes with its connections.
      if (waiting.delete(client) && waiting.size === 0 && this.#hasForeground) abandoned.abort();
    };
    waiting.add(client.once("end", leave).once("close", leave));
    await answered;
    client.off("end", leave).off("close", leave);
  }

  #openPrompt(key: string, grants: Grant[], endpoint: Endpoint): Prompt {
    const abandoned = new AbortController();
    const answered = this.#prompt(key, grants, endpoint, abandoned.signal)
      .catch((error: unknown) => {
        if (this.#isNew(`error ${messageOf(error)}`)) this.#session.timeline.warn(messageOf(error));
        // A source that has failed would be asked about again for each connection.
        if (failureOf(error).code === "not_found") this.#denied.add(key);
      })
      .finally(() => this.#prompts.delete(key));
    const prompt = { answered, waiting: new Set<Socket>(), abandoned };
    this.#prompts.set(key, prompt);
    return prompt;
  }

  async #prompt(key: string, grants: Grant[], endpoint: Endpoint, abandoned: AbortSignal): Promise<void> {
    const jobs = this.#running();
    const pattern = smallestPattern(endpoint);
    const request = this.#permissions.requestConnection(grants, reasonFor(endpoint, jobs));
    abandoned.addEventListener("abort", request.withdraw);
    for (const job of jobs) job.waitingForHosts.add(pattern);
    if (jobs.length > 0) void Promise.all(jobs.map((job) => job.until(() => false))).then(() => request.withdraw());

    const decision = await request.decision.finally(() => {
      for (const job of jobs) job.waitingForHosts.delete(pattern);
    });
    if (decision === "denied") this.#denied.add(key);
  }

  #isNew(key: string): boolean {
    if (this.#reported.has(key)) return false;
    if (this.#reported.size >= MAX_REMEMBERED) this.#reported.clear();
    this.#reported.add(key);
    return true;
  }

  /** The same connection is reported again only after another job has started. */
  #report(endpoint: Endpoint, blocked?: string): void {
    if (!this.#isNew(`${this.#running().at(-1)?.id} ${formatEndpoint(endpoint)} ${blocked}`)) return;
    this.#session.timeline.emit({ type: "connection", ...endpoint, blocked });
  }

  #tellJobs(endpoint: Endpoint, denial: Denial, onlyIfFailed: boolean = false): void {
    const jobs = this.#running();
    const pattern = smallestPattern(endpoint);
    for (const { refused } of jobs) {
      if (refused.size >= MAX_DENIALS_A_JOB) continue;
      const ranAlone = jobs.length === 1 || refused.get(pattern)?.ranAlone === true;
      refused.set(pattern, { denial, ranAlone, onlyIfFailed });
    }
  }

  /** Most programs do not print the body of a refusal. */
  #noteRefusal(text: string): void {
    for (const { notes } of this.#running()) {
      if (notes.length < MAX_DENIALS_A_JOB && !notes.includes(text)) notes.push(text);
    }
  }

  readonly onConnected = (endpoint: Endpoint): void => this.#report(endpoint);

  readonly onRefused = (endpoint: Endpoint, refusal: Refusal): void => {
    this.#report(endpoint, refusal.message);
    this.#tellJobs(endpoint, refusalDenial(endpoint.host, refusal));
  };

  /** The host is open, and may well serve a program that has no token. */
  onWithoutCredential(name: string, endpoint: Endpoint): void {
    this.#tellJobs(endpoint, credentialDenial(endpoint.host, name), true);
  }

  onCredentialUsed(use: Use, needsGrant: boolean): void {
    const { name, host, method, path, blocked } = use;
    this.#session.timeline.emit({ type: "credential_used", ...use });
    if (needsGrant) this.#tellJobs(use, credentialDenial(host, name));
    else if (blocked !== undefined)
      this.#noteRefusal(`Paddock stopped ${method} ${clip(host + path, 200)}: ${blocked}.`);
  }

  /** The credential proxy has refused something that carried no stand-in. */
  onProxyRefused(endpoint: Endpoint, cause: string): void {
    this.#report(endpoint, cause);
    this.#noteRefusal(`Paddock stopped a request to ${formatEndpoint(endpoint)}: ${cause}.`);
  }
}
