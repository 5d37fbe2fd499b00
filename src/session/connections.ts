// What a session does about its commands' connections: asks the person, tells the timeline, and tells the job.
import type { Refusal } from "../boundary/egress/refusal.ts";
import { hostDenial } from "../explain/denials.ts";
import { type Endpoint, formatEndpoint } from "../boundary/policy/hosts.ts";
import { messageOf } from "../base/errors.ts";
import type { Grant } from "../protocol/grants.ts";
import { clip } from "../base/text.ts";
import type { Job } from "./jobs/job.ts";
import type { SessionParts } from "./parts.ts";
import type { Permissions } from "../boundary/authority/permissions.ts";

const MAX_REMEMBERED = 1000;
const MAX_DENIALS_A_JOB = 8;

export class Connections {
  readonly #session: SessionParts;
  readonly #permissions: Permissions;
  readonly #asking = new Map<string, Promise<void>>();
  /** A retrying client must not ask again what the person has denied. request_access still can. */
  readonly #denied = new Set<string>();
  readonly #told = new Set<string>();

  constructor(session: SessionParts, permissions: Permissions) {
    this.#session = session;
    this.#permissions = permissions;
  }

  #running(): Job[] {
    return this.#session.jobs.live().filter((job) => job.status !== "awaiting_approval");
  }

  /** One prompt serves every connection to a host. */
  ask(endpoint: Endpoint): Promise<void> {
    const { screens, approvals, timeline } = this.#session;
    const { host } = endpoint;
    if (this.#denied.has(host) || (screens.size === 0 && approvals.mode !== "yolo")) return Promise.resolve();
    const asking =
      this.#asking.get(host) ??
      this.#prompt(endpoint)
        .catch((error: unknown) => this.#once(`error ${messageOf(error)}`) && timeline.warn(messageOf(error)))
        .then(() => void this.#asking.delete(host));
    this.#asking.set(host, asking);
    return asking;
  }

  async #prompt(endpoint: Endpoint): Promise<void> {
    const grant: Grant = { kind: "host", target: endpoint.host };
    const jobs = this.#running();
    const reason = `${clip(jobs.at(-1)?.label ?? "A program", 200)} is waiting to connect to ${formatEndpoint(endpoint)}`;
    const request = this.#session.approvals.ask(
      this.#permissions.question("Let the sandbox reach this host", [grant], reason),
    );
    for (const job of jobs) job.waitingForHosts.add(endpoint.host);
    if (jobs.length > 0) void Promise.all(jobs.map((job) => job.until(() => false))).then(() => request.withdraw());
    const { decision, by, remember } = await request.resolution;
    for (const job of jobs) job.waitingForHosts.delete(endpoint.host);
    if (decision === "allowed") await this.#permissions.grant([grant], by, remember);
    else if (decision === "denied") this.#denied.add(endpoint.host);
  }

  #once(key: string): boolean {
    if (this.#told.size > MAX_REMEMBERED) this.#told.clear();
    return !this.#told.has(key) && Boolean(this.#told.add(key));
  }

  #tell(endpoint: Endpoint, refusal?: Refusal): void {
    if (!this.#once(`${this.#running().at(-1)?.id} ${formatEndpoint(endpoint)} ${refusal?.message}`)) return;
    this.#session.timeline.emit({ type: "connection", ...endpoint, blocked: refusal?.message });
  }

  readonly onConnected = (endpoint: Endpoint): void => this.#tell(endpoint);

  /** The proxy cannot tell which job connected. The newest is the likely one; another must name the host itself. */
  readonly onRefused = (endpoint: Endpoint, refusal: Refusal): void => {
    this.#tell(endpoint, refusal);
    const jobs = this.#running();
    for (const job of jobs.filter(({ refused }) => refused.size < MAX_DENIALS_A_JOB)) {
      const likely = job === jobs.at(-1) || job.refused.get(endpoint.host)?.likely === true;
      job.refused.set(endpoint.host, { denial: hostDenial(endpoint.host, refusal.grant), likely });
    }
  };
}
