import { failureOf } from "../base/errors.ts";
import { readMessages, trusted, writeMessage } from "../base/channel.ts";

/** A helper's side of `HelperProcess`: answers each request on its streams. A message with no id gets no answer. */
export function serveRequests<Message extends object>(answer: (message: Message) => unknown): void {
  readMessages(process.stdin, trusted<Message & { id?: number }>(), (message) => {
    const { id } = message;
    void (async () => answer(message))()
      .then(
        (output) => ({ output }),
        (error: unknown) => ({ error: failureOf(error) }),
      )
      .then((reply) => id !== undefined && writeMessage(process.stdout, { id, ...reply }));
  });
}
