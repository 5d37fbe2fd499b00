import type { Socket } from "node:net";
import { PaddockError } from "../../base/errors.ts";
import { fileReplySchema } from "../../protocol/file-operations.ts";
import type { ProcessTree } from "../../boundary/launch/backend.ts";
import { counter, DeadlineError, Requests } from "../../base/requests.ts";
import { readMessages, writeMessage } from "../../base/channel.ts";
import { closeChildEnds, readEnd, writeEnd } from "../../os/pipes.ts";

const DEADLINE_MS = 45_000;

export type StartHelper = (stdio: [number, number, number]) => Promise<ProcessTree>;

/** The program ended by itself, or was killed. A new one may well work. */
export class WorkerEndedError extends PaddockError {
  constructor(message: string) {
    super("io_error", message, "The next call starts a new one.");
  }
}

/** One of Paddock's own programs in the sandbox, answering requests over its streams. */
export class HelperProcess {
  /** Resolves when it has gone, for whatever reason. */
  readonly ended: Promise<void>;
  readonly #name: string;
  readonly #input: Socket;
  readonly #tree: Promise<ProcessTree>;
  readonly #requests = new Requests<unknown>(counter());
  #stderr = "";
  alive = true;

  constructor(name: string, start: StartHelper) {
    this.#name = name;
    const [input, output, errors] = [writeEnd(), readEnd(), readEnd()];
    this.#input = input.stream;
    errors.stream.setEncoding("utf8").on("data", (text: string) => (this.#stderr = (this.#stderr + text).slice(-2000)));
    readMessages(output.stream, fileReplySchema, ({ id, output: value, error }) => {
      if (error) this.#requests.reject(id, PaddockError.from(error));
      else this.#requests.resolve(id, value);
    });
    const stdio: [number, number, number] = [input.childFd, output.childFd, errors.childFd];
    this.#tree = start(stdio).finally(() => closeChildEnds([input, output, errors]));
    // `#watch` reports a failed start, once the streams have closed.
    this.#tree
      .then((tree) => tree.exited)
      .then(
        // Whoever has stopped it may ask again before the streams have closed.
        () => (this.alive = false),
        () => {},
      );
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
        return new WorkerEndedError(`The ${this.#name} ended with status ${exit.code}. ${this.#stderr}`.trim());
      },
      (error: unknown) => error,
    );
    this.#requests.close(failure);
  }

  send(message: object): void {
    writeMessage(this.#input, message);
  }

  async request(message: object, deadlineMs: number = DEADLINE_MS): Promise<unknown> {
    try {
      return await this.#requests.send((id) => this.send({ id, ...message }), { deadlineMs });
    } catch (error) {
      if (!(error instanceof DeadlineError)) throw error;
    }
    this.alive = false;
    // A start that fails is reported by `#watch`.
    this.#tree.then((tree) => tree.stop()).catch(() => {});
    throw new PaddockError(
      "io_error",
      `The ${this.#name} did not answer within ${deadlineMs / 1000} seconds.`,
      "It was stopped, and the cause is not known. The next call starts a new one; a smaller request may get through.",
    );
  }

  /** Lets it finish what it was asked, and end. */
  retire(): Promise<void> {
    this.alive = false;
    this.#input.end();
    return this.ended;
  }
}
