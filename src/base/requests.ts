// The asking side of a request-and-reply protocol. The caller owns the transport, and the shape of its messages.
import { type Deferred, deferred } from "./async.ts";

/** The peer did not reply in time. It may still carry the request out. */
export class DeadlineError extends Error {
  override readonly name = "DeadlineError";

  constructor(deadlineMs: number) {
    super(`No reply came within ${deadlineMs / 1000} seconds.`);
  }
}

const HEARTBEAT_MS = 1000;
const MAX_MISSED_HEARTBEATS = 3;

/** For the answering side: sends empty progress until `reply` settles, so that slow is told from stopped. */
export function withHeartbeat<Reply>(reply: Promise<Reply>, progress: (message: string) => void): Promise<Reply> {
  const timer = setInterval(() => progress(""), HEARTBEAT_MS);
  return reply.finally(() => clearInterval(timer));
}

export interface RequestOptions<Id> {
  /** By default a request waits until it is answered, or the peer goes. */
  deadlineMs?: number;
  /** The peer sends heartbeats. The request outlasts its deadline for as long as they come. */
  hasHeartbeat?: boolean;
  onProgress?: (message: string) => void;
  /** When `signal` aborts, `transmit` tells the peer. The request still waits for its reply. */
  cancel?: { signal: AbortSignal; transmit: (id: Id) => void };
}

interface Pending<Reply, Id> extends RequestOptions<Id> {
  reply: Deferred<Reply>;
  transmit: (id: Id) => void;
  missedHeartbeats: number;
}

/** Rejects a request that is overdue. Returns the function that stops watching. */
function watchDeadline<Reply, Id>(pending: Pending<Reply, Id>): () => void {
  const { deadlineMs, hasHeartbeat, reply } = pending;
  if (deadlineMs === undefined) return () => {};
  let isLate = false;
  function check(): void {
    const isSilent = !hasHeartbeat || pending.missedHeartbeats >= MAX_MISSED_HEARTBEATS;
    if (isLate && isSilent) reply.reject(new DeadlineError(deadlineMs ?? 0));
  }
  function atDeadline(): void {
    isLate = true;
    check();
  }
  // Ticks are counted, not time, so a pause of this process is not held against the peer.
  function tick(): void {
    pending.missedHeartbeats++;
    check();
  }
  const timers = [setTimeout(atDeadline, deadlineMs), hasHeartbeat ? setInterval(tick, HEARTBEAT_MS) : undefined];
  return () => timers.forEach(clearTimeout);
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
    const pending = { ...options, reply, transmit, missedHeartbeats: 0 };
    this.#pending.set(id, pending);

    const { cancel } = options;
    const onAbort = (): void => cancel?.transmit(id);
    const stopWatching = watchDeadline(pending);
    try {
      transmit(id);
      if (cancel?.signal.aborted) onAbort();
      cancel?.signal.addEventListener("abort", onAbort);
      return await reply.promise;
    } finally {
      stopWatching();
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
    const pending = this.#pending.get(id);
    if (!pending) return;
    pending.missedHeartbeats = 0;
    if (message !== "") pending.onProgress?.(message);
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
