// What a session does about its commands' connections: asks the person, tells the timeline, and tells the jobs.
// The proxy cannot tell which job a connection came from, so nothing here says that it did.
import { messageOf } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import type { Permissions } from "../boundary/authority/permissions.ts";
import type { Refusal } from "../boundary/egress/refusal.ts";
import { type Endpoint, formatEndpoint, smallestPattern } from "../boundary/policy/hosts.ts";
import { hostDenial } from "../explain/denials.ts";
import type { Grant } from "../protocol/grants.ts";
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

export class Connections {
  readonly #session: SessionParts;
  readonly #permissions: Pick<Permissions, "requestConnection">;
  /** The open prompts, by the pattern that each would grant. */
  readonly #prompts = new Map<string, Promise<void>>();
  /** A retrying client must not ask again what the person has denied. request_access still can. */
  readonly #denied = new Set<string>();
  readonly #reported = new Set<string>();

  constructor(session: SessionParts, permissions: Pick<Permissions, "requestConnection">) {
    this.#session = session;
    this.#permissions = permissions;
  }

  #running(): Job[] {
    return this.#session.jobs.live().filter((job) => job.status !== "awaiting_approval");
  }

  /** One prompt serves every connection that its answer decides. */
  async ask(endpoint: Endpoint): Promise<void> {
    const { screens, approvals, timeline } = this.#session;
    const pattern = smallestPattern(endpoint);
    const canBeAnswered = screens.size > 0 || approvals.mode === "yolo";
    if (this.#denied.has(pattern) || !canBeAnswered) return;
    if (!this.#prompts.has(pattern)) {
      const prompt = this.#prompt(endpoint, pattern)
        .catch((error: unknown) => {
          if (this.#isNew(`error ${messageOf(error)}`)) timeline.warn(messageOf(error));
        })
        .finally(() => this.#prompts.delete(pattern));
      this.#prompts.set(pattern, prompt);
    }
    await this.#prompts.get(pattern);
  }

  async #prompt(endpoint: Endpoint, pattern: string): Promise<void> {
    const jobs = this.#running();
    const request = this.#permissions.requestConnection(grantsFor(endpoint), reasonFor(endpoint, jobs));
    for (const job of jobs) job.waitingForHosts.add(pattern);
    if (jobs.length > 0) void Promise.all(jobs.map((job) => job.until(() => false))).then(() => request.withdraw());

    const decision = await request.decision.finally(() => {
      for (const job of jobs) job.waitingForHosts.delete(pattern);
    });
    if (decision === "denied") this.#denied.add(pattern);
  }

  #isNew(key: string): boolean {
    if (this.#reported.has(key)) return false;
    if (this.#reported.size >= MAX_REMEMBERED) this.#reported.clear();
    this.#reported.add(key);
    return true;
  }

  /** The same connection is reported again only after another job has started. */
  #report(endpoint: Endpoint, refusal?: Refusal): void {
    if (!this.#isNew(`${this.#running().at(-1)?.id} ${formatEndpoint(endpoint)} ${refusal?.message}`)) return;
    this.#session.timeline.emit({ type: "connection", ...endpoint, blocked: refusal?.message });
  }

  readonly onConnected = (endpoint: Endpoint): void => this.#report(endpoint);

  readonly onRefused = (endpoint: Endpoint, refusal: Refusal): void => {
    this.#report(endpoint, refusal);
    const jobs = this.#running();
    const pattern = smallestPattern(endpoint);
    for (const { refused } of jobs) {
      if (refused.size >= MAX_DENIALS_A_JOB) continue;
      const ranAlone = jobs.length === 1 || refused.get(pattern)?.ranAlone === true;
      refused.set(pattern, { denial: hostDenial(endpoint.host, refusal.grant), ranAlone });
    }
  };
}
