// Passes a host's reply back as it arrives, with every token taken out. A redirect is the client's to follow.
import { type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Readable, Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { MIB } from "../../../base/limits.ts";
import { clean, Cleaner, type Replacement } from "../../policy/credentials/cleaner.ts";
import { Refusal } from "../refusal.ts";
import { type Header, headersOf, HOP_HEADER } from "./request.ts";

const MAX_UNSENT_BYTES = MIB;
const DECODERS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

export function cleanHeaders({ rawHeaders }: IncomingMessage, replacements: readonly Replacement[]): Header[] {
  // One pass over all of them costs less than one for each. No header holds a line break.
  const text = clean(Buffer.from(rawHeaders.join("\n"), "latin1"), replacements).toString("latin1");
  return rawHeaders.length > 0 ? headersOf(text.split("\n")) : [];
}

function hasBody({ statusCode, headers }: IncomingMessage, method: string | undefined): boolean {
  return method !== "HEAD" && statusCode !== 204 && statusCode !== 304 && headers["content-length"] !== "0";
}

function decoderFor({ headers }: IncomingMessage): Transform | undefined {
  const encoding = headers["content-encoding"]?.toLowerCase() || "identity";
  const decoder = DECODERS.get(encoding);
  const isFramed = (headers["transfer-encoding"] ?? "chunked").toLowerCase() === "chunked";
  if (isFramed && (decoder || encoding === "identity")) return decoder?.();
  throw new Refusal(502, "the reply is in an encoding that cannot be searched for the token");
}

/** TLS gives 16 KiB at a time, and a write costs much the same at any size. So what arrives together leaves together. */
function relayBody(body: Readable, response: ServerResponse, cleaner: Cleaner): void {
  const arrived: Buffer[] = [];
  const take = (): Buffer => cleaner.push(Buffer.concat(arrived.splice(0)));
  function flush(): void {
    if (arrived.length === 0) return;
    response.write(take());
    if (response.writableLength > MAX_UNSENT_BYTES) body.pause();
  }
  body.on("data", (chunk: Buffer) => {
    if (arrived.push(chunk) === 1) setImmediate(flush);
  });
  response.on("drain", () => body.resume());
  body.on("end", () => response.end(Buffer.concat([take(), cleaner.end()])));
}

/** Throws, before anything is written, when the reply cannot be cleaned. */
export function relayReply(
  reply: IncomingMessage,
  response: ServerResponse,
  replacements: readonly Replacement[],
): void {
  const decoder = hasBody(reply, response.req.method) ? decoderFor(reply) : undefined;
  const isKept = (name: string): boolean =>
    !HOP_HEADER.test(name) && name !== "transfer-encoding" && !(decoder && /^content-(encoding|length)$/.test(name));
  const headers = cleanHeaders(reply, replacements).filter(([name]) => isKept(name.toLowerCase()));
  const status = reply.statusCode ?? 502;
  response.sendDate = false;
  // The host's own words for the status could hold the token too.
  response.writeHead(status, STATUS_CODES[status], headers.flat());
  // A stream may say nothing for a long time.
  if (reply.headers["content-length"] === undefined) response.flushHeaders();

  // A reply that was cut short must not pass for a whole one.
  for (const stream of [reply, decoder]) stream?.on("error", () => response.destroy());
  relayBody(decoder ? reply.pipe(decoder) : reply, response, new Cleaner(replacements));
}
