import type { Standby } from "../../boundary/launch/backend.ts";
import type { Sandbox } from "../../boundary/launch/sandbox.ts";
import { closeChildEnds } from "../../os/pipes.ts";
import { OutputPipes } from "./output-pipes.ts";

const BURST_MS = 10;

export interface Prepared {
  pipes: OutputPipes;
  standby: Promise<Standby | undefined>;
}

/** A sandbox that is set up ahead for the next command with no input, and the pipes that it already holds. */
export class Spare {
  readonly #sandbox: () => Sandbox;
  #prepared: Prepared | undefined;
  #lastEnd = -Infinity;
  #inBurst = false;
  #closed = false;

  constructor(sandbox: () => Sandbox) {
    this.#sandbox = sandbox;
  }

  /** While a command runs, a set-up competes with it. That pays only when the next will follow at once. */
  commandStarted(): void {
    if (this.#inBurst) this.#refill();
  }

  commandEnded(): void {
    this.#lastEnd = performance.now();
    // After the result has gone out.
    setImmediate(() => this.#refill());
  }

  #refill(): void {
    if (this.#closed || this.#prepared || !this.#sandbox().backend?.standBy) return;
    const pipes = new OutputPipes();
    this.#prepared = { pipes, standby: this.#sandbox().standBy(["ignore", ...pipes.childFds]) };
  }

  take(): Prepared | undefined {
    this.#inBurst = performance.now() - this.#lastEnd < BURST_MS;
    const prepared = this.#prepared;
    this.#prepared = undefined;
    return prepared;
  }

  async close(): Promise<void> {
    this.#closed = true;
    const prepared = this.take();
    if (!prepared) return;
    await (await prepared.standby)?.discard();
    closeChildEnds(prepared.pipes.ends);
    for (const { stream } of prepared.pipes.ends) stream.destroy();
  }
}
