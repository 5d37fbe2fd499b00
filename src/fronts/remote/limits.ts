import { isSecret } from "../../base/secrets.ts";

/** Counts events in a sliding window, for each caller and overall. Its memory is bounded by the overall limit. */
export class RateLimit {
  readonly #limits: { each: number; overall: number; windowMs: number };
  #events: { caller: string; time: number }[] = [];

  constructor(limits: { each: number; overall: number; windowMs: number }) {
    this.#limits = limits;
  }

  /** The seconds until this caller may try again: 0 for now. */
  wait(caller: string, now: number = Date.now()): number {
    const { each, overall, windowMs } = this.#limits;
    this.#events = this.#events.filter(({ time }) => time > now - windowMs);
    const blocking = this.#events.filter((event) => event.caller === caller).at(-each) ?? this.#events.at(-overall);
    return blocking ? Math.ceil((blocking.time + windowMs - now) / 1000) : 0;
  }

  count(caller: string, now: number = Date.now()): void {
    this.#events.push({ caller, time: now });
  }

  /** As `wait`, and counts the event if it may go ahead. */
  take(caller: string): number {
    const wait = this.wait(caller);
    if (wait === 0) this.count(caller);
    return wait;
  }
}

export type PinRefusal = { status: 401 | 429; message: string; retryAfter: number };

/** The admin PIN, for consent and the console alike. While a caller is locked out, even the right one is refused. */
export class PinGate {
  readonly #pin: string;
  readonly #failures = new RateLimit({ each: 5, overall: 30, windowMs: 15 * 60_000 });

  constructor(pin: string) {
    this.#pin = pin;
  }

  /** Undefined when the PIN is right. */
  refusal(offered: string, caller: string): PinRefusal | undefined {
    const retryAfter = this.#failures.wait(caller);
    if (retryAfter > 0)
      return {
        status: 429,
        message: `Too many wrong PINs. Try again in ${Math.ceil(retryAfter / 60)} min.`,
        retryAfter,
      };
    if (isSecret(offered.trim(), this.#pin)) return undefined;
    this.#failures.count(caller);
    return { status: 401, message: "That is not the PIN.", retryAfter };
  }
}
