// The API server, through the official client: one namespace, a deadline on each request, and named errors.
import {
  ApiException,
  type ConfigurationOptions,
  CoreV1Api,
  KubeConfig,
  Observable,
  type V1ObjectMeta,
  type V1PersistentVolumeClaim,
  type V1Pod,
  type V1Secret,
} from "@kubernetes/client-node";
import * as z from "zod";
import { within } from "../../../base/async.ts";
import { errnoOf, messageOf, PaddockError } from "../../../base/errors.ts";
import { parseJson } from "../../../base/json.ts";
import { clip } from "../../../base/text.ts";

/** What the client falls back to when it finds no configuration: port 8080 of this machine. */
const FALLBACK_CONTEXT = "loaded-context";
const CREATE_ATTEMPTS = 4;
const statusSchema = z.object({ message: z.string() });

export const KINDS = ["pod", "claim", "secret"] as const;
export type Kind = (typeof KINDS)[number];

/** The API server answered, and said no. */
export class Refusal extends PaddockError {
  readonly status: number;
  readonly reason: string;

  constructor(status: number, reason: string) {
    if (reason.includes("exceeded quota"))
      super("limit_exceeded", `The cluster's quota is full: ${reason}`, "end_session makes room, or try again later.");
    else
      super(
        "sandbox_setup_failed",
        `Kubernetes refused (${status}): ${reason}`,
        "Tell the person who runs this server.",
      );
    this.status = status;
    this.reason = reason;
  }
}

const hasStatus = (error: unknown, status: number): boolean => error instanceof Refusal && error.status === status;

function away(cause: string): PaddockError {
  return new PaddockError("io_error", `The Kubernetes API server is unreachable: ${cause}.`, "Try again later.");
}

function failureOfRequest(error: unknown): PaddockError {
  if (!(error instanceof ApiException)) return away(errnoOf(error) ?? messageOf(error));
  const body: unknown = error.body;
  const status = statusSchema.safeParse(typeof body === "string" ? parseJson(body) : body).data;
  const reason = clip(status?.message ?? "it gave no reason", 1000);
  return error.code >= 500 || error.code === 429
    ? away(`status ${error.code}, ${reason}`)
    : new Refusal(error.code, reason);
}

function loadConfig(): KubeConfig {
  const hint = "Set KUBECONFIG, or run the hub in a pod with a service account.";
  const config = new KubeConfig();
  try {
    config.loadFromDefault();
  } catch (error) {
    // The rest of a YAML error quotes the file, which holds keys.
    const [cause] = messageOf(error).split("\n");
    throw new PaddockError("invalid_argument", `The Kubernetes configuration cannot be read: ${cause}.`, hint);
  }
  if (config.getCurrentContext() !== FALLBACK_CONTEXT && config.getCurrentCluster()) return config;
  throw new PaddockError("invalid_argument", "--kubernetes found no cluster to use.", hint);
}

export class Cluster {
  readonly namespace: string;
  readonly #api: CoreV1Api;
  readonly #timeoutMs: number;

  constructor(namespace: string | undefined, timeoutMs: number) {
    const config = loadConfig();
    this.namespace = namespace || config.getContextObject(config.getCurrentContext())?.namespace?.trim() || "default";
    this.#api = config.makeApiClient(CoreV1Api);
    this.#timeoutMs = timeoutMs;
  }

  async #request<Reply extends object>(send: (options: ConfigurationOptions) => Promise<Reply>): Promise<Reply> {
    const controller = new AbortController();
    const options: ConfigurationOptions = {
      middleware: [
        {
          pre(request) {
            request.setSignal(controller.signal);
            return new Observable(Promise.resolve(request));
          },
          post: (response) => new Observable(Promise.resolve(response)),
        },
      ],
    };
    // The signal alone would not do, since a credential plugin can hang before there is a request.
    const reply = await within(this.#timeoutMs, send(options)).catch((error: unknown) => {
      throw failureOfRequest(error);
    });
    if (reply) return reply;
    controller.abort();
    throw away(`no answer came within ${this.#timeoutMs / 1000} seconds`);
  }

  /** Creations that race for one quota can be refused with a conflict, and nothing is then made. */
  async #create<Reply extends object>(send: (options: ConfigurationOptions) => Promise<Reply>): Promise<Reply> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#request(send);
      } catch (error) {
        const isRace = error instanceof Refusal && error.status === 409 && error.reason.includes("resourcequotas");
        if (!isRace || attempt === CREATE_ATTEMPTS) throw error;
      }
    }
  }

  #creation<Body>(
    body: Body,
    isDryRun: boolean,
  ): { namespace: string; body: Body; fieldValidation: string; dryRun?: string } {
    return { namespace: this.namespace, body, fieldValidation: "Strict", dryRun: isDryRun ? "All" : undefined };
  }

  createSecret(secret: V1Secret): Promise<V1Secret> {
    return this.#create((options) => this.#api.createNamespacedSecret(this.#creation(secret, false), options));
  }

  async createClaim(claim: V1PersistentVolumeClaim, isDryRun: boolean = false): Promise<void> {
    const creation = this.#creation(claim, isDryRun);
    await this.#create((options) => this.#api.createNamespacedPersistentVolumeClaim(creation, options));
  }

  async createPod(pod: V1Pod, isDryRun: boolean = false): Promise<void> {
    await this.#create((options) => this.#api.createNamespacedPod(this.#creation(pod, isDryRun), options));
  }

  async listPods(labelSelector: string): Promise<V1Pod[]> {
    const query = { namespace: this.namespace, labelSelector };
    return (await this.#request((options) => this.#api.listNamespacedPod(query, options))).items;
  }

  async list(kind: Kind, labelSelector: string): Promise<V1ObjectMeta[]> {
    const query = { namespace: this.namespace, labelSelector };
    const { items } = await this.#request<{ items: { metadata?: V1ObjectMeta }[] }>((options) => {
      if (kind === "pod") return this.#api.listNamespacedPod(query, options);
      if (kind === "secret") return this.#api.listNamespacedSecret(query, options);
      return this.#api.listNamespacedPersistentVolumeClaim(query, options);
    });
    return items.flatMap(({ metadata }) => metadata ?? []);
  }

  /** An object that has gone already counts as deleted. */
  async delete(kind: Kind, name: string): Promise<void> {
    const target = { namespace: this.namespace, name };
    try {
      await this.#request<object>((options) => {
        if (kind === "pod") return this.#api.deleteNamespacedPod(target, options);
        if (kind === "secret") return this.#api.deleteNamespacedSecret(target, options);
        return this.#api.deleteNamespacedPersistentVolumeClaim(target, options);
      });
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }
}
