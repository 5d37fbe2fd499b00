import type { Backend } from "../boundary/launch/backend.ts";
import type { Sandbox } from "../boundary/launch/sandbox.ts";

/**
 * Starts a session's sandbox. All callers that wait at one time share one attempt and its outcome. After a failure the
 * next caller makes a new attempt, so a fix needs no new session.
 */
export class Startup {
  readonly #sandbox: Sandbox;
  readonly #afterFirstStart: () => Promise<void>;
  #attempt: Promise<Backend> | undefined;
  #hasStarted = false;

  constructor(sandbox: Sandbox, afterFirstStart: () => Promise<void>) {
    this.#sandbox = sandbox;
    this.#afterFirstStart = afterFirstStart;
  }

  /** Resolves when the sandbox runs, with the remembered and the configured grants in force. */
  readonly ready = (): Promise<Backend> => {
    this.#attempt ??= this.#start().finally(() => {
      this.#attempt = undefined;
    });
    return this.#attempt;
  };

  /** Waits for an attempt that is under way to end, well or not. It starts none. */
  async settled(): Promise<void> {
    await Promise.allSettled([this.#attempt]);
  }

  async #start(): Promise<Backend> {
    const backend = await this.#sandbox.ready();
    if (!this.#hasStarted) {
      await this.#afterFirstStart();
      this.#hasStarted = true;
    }
    return backend;
  }
}
