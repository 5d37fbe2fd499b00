// The SDK's own transport drops a malformed line in silence, ends on an oversized one, and abandons open requests at
// the end of input. This one answers each, and also takes the batches of protocol 2025-03-26.
import type { Readable, Writable } from "node:stream";
import {
  type JSONRPCMessage,
  parseJSONRPCMessage,
  ProtocolErrorCode,
  type Transport,
} from "@modelcontextprotocol/server";
import { isRecord } from "../../protocol/arguments/coerce.ts";
import { PaddockError } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { MAX_REQUEST_BYTES } from "../../base/limits.ts";
import { splitLines } from "../../base/lines.ts";
import { errorResult } from "../../protocol/results.ts";
import { writeMessage } from "../../base/channel.ts";

// For `echo REQUEST | paddock mcp`. A real client that closes its end waits for nothing.
const LAST_ANSWERS_MS = 5000;

type Id = string | number;
type Respond = (response: object | undefined) => void;

const idOf = (value: unknown): Id | null => (typeof value === "string" || typeof value === "number" ? value : null);
const failure = (id: Id | null, code: number, message: string): object => ({
  jsonrpc: "2.0",
  id,
  error: { code, message },
});

export class StdioTransport implements Transport {
  onclose?: Transport["onclose"];
  onmessage?: Transport["onmessage"];
  closed = false;
  readonly #input: Readable;
  readonly #output: Writable;
  readonly #unanswered = new Map<Id, Respond>();
  readonly #onEnd: () => void;
  #inputEnded = false;
  #isModern = false;

  constructor(input: Readable, output: Writable, onEnd: () => void) {
    this.#input = input;
    this.#output = output;
    this.#onEnd = onEnd;
  }

  async start(): Promise<void> {
    const feed = splitLines(MAX_REQUEST_BYTES, {
      line: (text) => this.#line(text),
      overflow: (start, end) => this.#overflow(start, end),
    });
    this.#input.on("data", feed).on("end", () => {
      feed(Buffer.from("\n"));
      this.#inputEnded = true;
      setTimeout(() => void this.close(), this.#unanswered.size === 0 ? 0 : LAST_ANSWERS_MS);
    });
    for (const stream of [this.#input, this.#output]) stream.on("error", () => void this.close());
  }

  readonly #write: Respond = (message) => message && writeMessage(this.#output, message);

  #line(line: string): void {
    const text = line.trim();
    if (text === "") return;
    const value = parseJson(text);
    if (value === undefined)
      return this.#write(failure(null, ProtocolErrorCode.ParseError, "Parse error: the line is not JSON"));
    if (!Array.isArray(value) || value.length === 0) return this.#accept(value, this.#write);
    const responses = value.map((item) => new Promise<object | undefined>((resolve) => this.#accept(item, resolve)));
    void Promise.all(responses).then((all) => all.some(Boolean) && this.#write(all.filter(Boolean)));
  }

  /** `respond` is called once: with nothing for a message that gets no response. */
  #accept(value: unknown, respond: Respond): void {
    let message: JSONRPCMessage;
    try {
      message = parseJSONRPCMessage(value);
    } catch {
      return respond(
        failure(
          isRecord(value) ? idOf(value.id) : null,
          ProtocolErrorCode.InvalidRequest,
          "Invalid request: not a JSON-RPC 2.0 message",
        ),
      );
    }
    if ("method" in message && "id" in message) {
      this.#unanswered.set(message.id, respond);
      this.#isModern =
        message.params?._meta !== undefined && "io.modelcontextprotocol/protocolVersion" in message.params._meta;
    } else {
      respond(undefined);
      if ("method" in message && message.method === "notifications/cancelled")
        this.#answer(idOf(message.params?.requestId), undefined);
    }
    this.onmessage?.(message);
  }

  #overflow(start: string, end: string): void {
    const ID = String.raw`"id"\s*:\s*(\d+|"[^"\\]*")`;
    const id = idOf(
      parseJson(
        (new RegExp(`^[^{]*\\{[^{]*${ID}`).exec(start) ?? new RegExp(`${ID}[^{}]*\\}\\s*$`).exec(end))?.[1] ?? "",
      ),
    );
    const error = new PaddockError(
      "too_large",
      "The request is larger than 32 MiB.",
      "Large content can go in several parts.",
    );
    if (id === null || !`${start}${end}`.includes('"tools/call"'))
      return this.#write(failure(id, ProtocolErrorCode.InvalidRequest, error.message));
    this.#write({
      jsonrpc: "2.0",
      id,
      result: { ...errorResult(error), resultType: this.#isModern ? "complete" : undefined },
    });
  }

  #answer(id: Id | null | undefined, response: object | undefined): void {
    const respond = this.#unanswered.get(id ?? "") ?? this.#write;
    this.#unanswered.delete(id ?? "");
    respond(response);
    if (this.#inputEnded && this.#unanswered.size === 0) setImmediate(() => void this.close());
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if ("method" in message) this.#write(message);
    else this.#answer(message.id, message);
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    this.onclose?.();
    this.#onEnd();
  }
}
