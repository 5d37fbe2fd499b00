// The asking side of a request-and-reply protocol. The caller owns the transport, and the shape of its messages.
import { type Deferred, deferred } from "./async.ts";

/** The peer did not reply in time. It may still carry the request out. */
export class DeadlineError extends Error {
  override readonly name = "DeadlineError";

  constructor(deadlineMs: number) {
    super(`No reply came within ${deadlineMs / 1000} seconds.`);
  }
}

export interface RequestOptions<Id> {
  /** By default a request waits until it is answered, or the peer goes. */
  deadlineMs?: number;
  onProgress?: (message: string) => void;
  /** When `signal` aborts, `transmit` tells the peer. The request still waits for its reply. */
  cancel?: { signal: AbortSignal; transmit: (id: Id) => void };
}

interface Pending<Reply, Id> extends RequestOptions<Id> {
  reply: Deferred<Reply>;
  transmit: (id: Id) => void;
}

/** Ids for a peer that lives no longer than its connection: 1, 2, 3 and so on. */
export function counter(): () => number {
  let last = 0;
  return () => ++last;
}

/** The requests that await a reply. A reply to any other id is ignored, since it may be late or forged. */
export class Requests<Reply, Id = number> {
  readonly #nextId: () => Id;
  readonly #pending = new Map<Id, Pending<Reply, Id>>();
  #closed: { error: unknown } | undefined;

  constructor(nextId: () => Id) {
    this.#nextId = nextId;
  }

  /** `transmit` writes the request, under the id that it is given. */
  async send(transmit: (id: Id) => void, options: RequestOptions<Id> = {}): Promise<Reply> {
    if (this.#closed) throw this.#closed.error;
    const id = this.#nextId();
    const reply = deferred<Reply>();
    this.#pending.set(id, { ...options, reply, transmit });

    const { deadlineMs, cancel } = options;
    const onAbort = (): void => cancel?.transmit(id);
    let timer: NodeJS.Timeout | undefined;
    if (deadlineMs !== undefined) timer = setTimeout(() => reply.reject(new DeadlineError(deadlineMs)), deadlineMs);
    try {
      transmit(id);
      if (cancel?.signal.aborted) onAbort();
      cancel?.signal.addEventListener("abort", onAbort);
      return await reply.promise;
    } finally {
      clearTimeout(timer);
      cancel?.signal.removeEventListener("abort", onAbort);
      this.#pending.delete(id);
    }
  }

  resolve(id: Id, reply: Reply): void {
    this.#pending.get(id)?.reply.resolve(reply);
  }

  reject(id: Id, error: unknown): void {
    this.#pending.get(id)?.reply.reject(error);
  }

  progress(id: Id, message: string): void {
    this.#pending.get(id)?.onProgress?.(message);
  }

  /** Writes every pending request again, under the same id, for a peer that has reconnected. */
  resend(): void {
    for (const [id, { transmit }] of this.#pending) transmit(id);
  }

  /** The peer has gone for good: every pending request fails with `error`, and so does every later one. */
  close(error: unknown): void {
    this.#closed ??= { error };
    for (const { reply } of this.#pending.values()) reply.reject(this.#closed.error);
  }
}
