import type { Socket } from "node:net";
import { PaddockError } from "../../base/errors.ts";
import { fileReplySchema } from "../../protocol/file-operations.ts";
import type { ProcessTree } from "../../boundary/launch/backend.ts";
import { type Deferred, deferred, within } from "../../base/async.ts";
import { readMessages, writeMessage } from "../../base/channel.ts";
import { closeChildEnds, readEnd, writeEnd } from "../../os/pipes.ts";

const DEADLINE_MS = 45_000;

export type StartHelper = (stdio: [number, number, number]) => Promise<ProcessTree>;

/** One of Paddock's own programs in the sandbox, answering requests over its streams. */
export class HelperProcess {
  /** Resolves when it has gone, for whatever reason. */
  readonly ended: Promise<void>;
  readonly #name: string;
  readonly #input: Socket;
  readonly #tree: Promise<ProcessTree>;
  readonly #pending = new Map<number, Deferred<unknown>>();
  #nextId = 1;
  #stderr = "";
  #failure: unknown;
  alive = true;

  constructor(name: string, start: StartHelper) {
    this.#name = name;
    const [input, output, errors] = [writeEnd(), readEnd(), readEnd()];
    this.#input = input.stream;
    errors.stream.setEncoding("utf8").on("data", (text: string) => (this.#stderr = (this.#stderr + text).slice(-2000)));
    readMessages(output.stream, fileReplySchema, ({ id, output: value, error }) => {
      if (error) this.#pending.get(id)?.reject(PaddockError.from(error));
      else this.#pending.get(id)?.resolve(value);
    });
    const stdio: [number, number, number] = [input.childFd, output.childFd, errors.childFd];
    this.#tree = start(stdio).finally(() => closeChildEnds([input, output, errors]));
    // `#watch` reports a failed start, once the streams have closed.
    this.#tree.catch(() => {});
    this.ended = this.#watch(output.closed, errors.closed);
  }

  async #watch(outputClosed: Promise<void>, errorsClosed: Promise<void>): Promise<void> {
    await outputClosed;
    this.alive = false;
    this.#input.destroy();
    const failure = await this.#tree.then(
      async (tree) => {
        await Promise.all([tree.stop(), errorsClosed]);
        const exit = await tree.exited;
        if (!exit.started) return exit.explain(this.#stderr);
        return new PaddockError(
          "io_error",
          `The ${this.#name} ended with status ${exit.code}. ${this.#stderr}`.trim(),
          "The next call starts a new one.",
        );
      },
      (error: unknown) => error,
    );
    this.#failure = failure;
    for (const request of this.#pending.values()) request.reject(failure);
  }

  send(message: object): void {
    writeMessage(this.#input, message);
  }

  async request(message: object, deadlineMs: number = DEADLINE_MS): Promise<unknown> {
    if (this.#failure) throw this.#failure;
    const id = this.#nextId++;
    const request = deferred<unknown>();
    this.#pending.set(id, request);
    this.send({ id, ...message });
    try {
      const answer = await within(
        deadlineMs,
        request.promise.then((value) => ({ value })),
      );
      if (answer) return answer.value;
    } finally {
      this.#pending.delete(id);
    }
    this.alive = false;
    void this.#tree.then((tree) => tree.stop());
    throw new PaddockError(
      "io_error",
      `The ${this.#name} did not answer within ${deadlineMs / 1000} seconds.`,
      "A network drive may be stalled. The next call starts a new one.",
    );
  }

  /** Lets it finish what it was asked, and end. */
  retire(): Promise<void> {
    this.alive = false;
    this.#input.end();
    return this.ended;
  }
}
