import type { Readable, Writable } from "node:stream";
import { parseJson } from "./json.ts";
import { MAX_REQUEST_BYTES } from "./limits.ts";
import { splitLines } from "./lines.ts";

/** A zod schema, as far as a channel needs one. */
export interface Parser<Message> {
  safeParse(value: unknown): { success: true; data: Message } | { success: false };
}

// Room for the largest request, or an image of that size in base64.
const MAX_MESSAGE_BYTES = 2 * MAX_REQUEST_BYTES;

/** Reads lines of JSON. A peer that sends anything else is cut off. */
export function readMessages<Message>(
  input: Readable,
  parser: Parser<Message>,
  receive: (message: Message) => void,
  maxBytes: number = MAX_MESSAGE_BYTES,
): void {
  const feed = splitLines(maxBytes, {
    line(text) {
      if (input.destroyed) return;
      const parsed = parser.safeParse(parseJson(text));
      if (parsed.success) receive(parsed.data);
      else input.destroy();
    },
    overflow: () => input.destroy(),
  });
  input.on("data", feed);
  ignoreErrors(input);
}

export function writeMessage(output: Writable, message: object): void {
  if (output.writable) output.write(`${JSON.stringify(message)}\n`);
}

/** For a stream whose `close` event is handled, which follows every error. */
export function ignoreErrors<Stream extends Readable | Writable>(stream: Stream): Stream {
  stream.on("error", () => {});
  return stream;
}

/** For a peer that is Paddock's own unconfined code, in a process that starts too often to load a schema. */
export function trusted<Message>(): Parser<Message> {
  return {
    safeParse: (value) => (value === undefined ? { success: false } : { success: true, data: value as Message }),
  };
}
