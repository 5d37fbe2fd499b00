// Makes, finds and removes the objects of this hub's sessions. It touches nothing that lacks the hub's label.
import { setTimeout as sleep } from "node:timers/promises";
import type { V1ObjectMeta, V1Pod } from "@kubernetes/client-node";
import { messageOf } from "../../../base/errors.ts";
import { type Cluster, KINDS, Refusal } from "./cluster.ts";
import {
  type Blueprint,
  claimsOf,
  HUB_LABEL,
  type Identity,
  nameOf,
  podOf,
  secretOf,
  SESSION_LABEL,
} from "./manifests.ts";
import { badTemplate } from "./template.ts";
import type { SecretValues } from "./wire.ts";

const QUOTA_RETRY_MS = 500;

const sessionOf = (metadata: V1ObjectMeta | undefined): string | undefined => metadata?.labels?.[SESSION_LABEL];

/** Any other refusal may pass, as a full quota does, and must not keep the hub from the sessions that it has. */
function isTemplatesFault({ status, reason }: Refusal): boolean {
  return status === 400 || status === 422 || (status === 403 && /violates PodSecurity|must specify/.test(reason));
}

/** Tries again while the quota is full, until `deadline` on the clock of `performance.now()`. */
async function whenThereIsRoom<Made>(
  create: () => Promise<Made>,
  deadline: number,
  signal: AbortSignal,
): Promise<Made> {
  for (;;) {
    signal.throwIfAborted();
    try {
      return await create();
    } catch (error) {
      const isFull = error instanceof Refusal && error.code === "limit_exceeded";
      if (!isFull || performance.now() >= deadline) throw error;
    }
    await sleep(QUOTA_RETRY_MS);
  }
}

export class SessionObjects {
  readonly #cluster: Cluster;
  readonly #blueprint: Blueprint;

  constructor(cluster: Cluster, blueprint: Blueprint) {
    this.#cluster = cluster;
    this.#blueprint = blueprint;
  }

  #selector(id?: string): string {
    const hub = `${HUB_LABEL}=${this.#blueprint.hubName}`;
    return id === undefined ? hub : `${hub},${SESSION_LABEL}=${id}`;
  }

  /** Has the API server check a session's objects, and store none. */
  async check(id: string, warn: (text: string) => void): Promise<void> {
    const { file } = this.#blueprint.template;
    try {
      await this.#cluster.createPod(podOf(this.#blueprint, { id }, false), true);
      for (const claim of claimsOf(this.#blueprint, { id })) await this.#cluster.createClaim(claim, true);
    } catch (error) {
      if (error instanceof Refusal && isTemplatesFault(error))
        throw badTemplate(file, `Kubernetes refuses it: ${error.reason}`);
      warn(`The cluster has not checked ${file}. ${messageOf(error)}`);
    }
  }

  /**
   * A full quota is waited for until `roomBy`. An abort takes effect between requests, so that none lands after the
   * clean-up.
   */
  async create(id: string, values: SecretValues, roomBy: number, signal: AbortSignal): Promise<void> {
    const make = <Made>(create: () => Promise<Made>): Promise<Made> => whenThereIsRoom(create, roomBy, signal);
    const secret = await make(() => this.#cluster.createSecret(secretOf(this.#blueprint, id, values)));
    const session = { id, secretUid: secret.metadata?.uid };
    for (const claim of claimsOf(this.#blueprint, session)) await make(() => this.#cluster.createClaim(claim));
    await make(() => this.#cluster.createPod(podOf(this.#blueprint, session, false)));
  }

  /** Makes a pod again, and any claim that has gone. Returns false if the Secret has gone, without which none can join. */
  async replacePod(id: string): Promise<boolean> {
    const [secret] = await this.#cluster.list("secret", this.#selector(id));
    if (!secret || secret.deletionTimestamp) return false;
    const session: Identity = { id, secretUid: secret.uid };
    const present = await this.#cluster.list("claim", this.#selector(id));
    // A pod would wait for ever on a claim that is being deleted.
    if (present.some(({ deletionTimestamp }) => deletionTimestamp)) return true;
    for (const claim of claimsOf(this.#blueprint, session))
      if (!present.some(({ name }) => name === claim.metadata?.name)) await this.#cluster.createClaim(claim);
    await this.#cluster.createPod(podOf(this.#blueprint, session, true));
    return true;
  }

  deletePod(id: string): Promise<void> {
    return this.#cluster.delete("pod", nameOf(id));
  }

  /** By session: the pod of one, or those of all. */
  async pods(id?: string): Promise<Map<string | undefined, V1Pod>> {
    const pods = await this.#cluster.listPods(this.#selector(id));
    return new Map(pods.map((pod) => [sessionOf(pod.metadata), pod]));
  }

  /** Kubernetes would collect what the Secret owns, but only some time later. */
  async #removeWhere(selector: string, isEnded: (id: string) => boolean): Promise<void> {
    for (const kind of KINDS) {
      for (const metadata of await this.#cluster.list(kind, selector)) {
        const [id, { name, deletionTimestamp }] = [sessionOf(metadata), metadata];
        if (id !== undefined && name && !deletionTimestamp && isEnded(id)) await this.#cluster.delete(kind, name);
      }
    }
  }

  remove(id: string): Promise<void> {
    return this.#removeWhere(this.#selector(id), (found) => found === id);
  }

  /** `isLive` is asked after the listing, so a session that is made meanwhile is safe. */
  sweep(isLive: (id: string) => boolean): Promise<void> {
    return this.#removeWhere(this.#selector(), (id) => !isLive(id));
  }
}
