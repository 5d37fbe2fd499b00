// Holds a request that would change something on GitHub, until the person has seen what.
import type { IncomingMessage } from "node:http";
import { MIB } from "../../../base/limits.ts";
import { parsePush } from "../../policy/credentials/git-push.ts";
import { bodyThatReads, kindOfRequest } from "../../policy/credentials/github.ts";
import { Refusal } from "../refusal.ts";
import type { Change, Use } from "./messages.ts";

const MAX_HELD_BYTES = MIB;

/** What has been read of a request's body. The rest is still in the request. */
export interface BodyStart {
  bytes: Buffer;
  isWhole: boolean;
}

function readStart(request: IncomingMessage, isEnough: (bytes: Buffer) => boolean): Promise<BodyStart> {
  return new Promise((resolve, reject) => {
    let bytes = Buffer.alloc(0);
    const finish = (isWhole: boolean): void => {
      request.pause().off("data", take).off("end", end);
      resolve({ bytes, isWhole });
    };
    const take = (chunk: Buffer): void => {
      bytes = Buffer.concat([bytes, chunk]);
      if (bytes.length > MAX_HELD_BYTES || isEnough(bytes)) finish(false);
    };
    const end = (): void => finish(true);
    request.on("data", take).on("end", end).on("error", reject);
  });
}

async function readPush(request: IncomingMessage, use: Use): Promise<{ start: BodyStart; change?: Change }> {
  const start = await readStart(request, (bytes) => parsePush(bytes) !== "incomplete");
  const refs = parsePush(start.bytes);
  if (typeof refs === "string") throw new Refusal(403, "Paddock cannot tell which refs this push would change");
  // Before a large push, git tries its login with one that is empty.
  if (refs.length === 0) return { start: { bytes: Buffer.from("0000"), isWhole: true } };
  return { start, change: { ...use, refs } };
}

/** Reads as much as it takes to tell what a request would change. There is no `change` for one that only reads. */
export async function inspectChange(
  request: IncomingMessage,
  use: Use,
  query: string,
): Promise<{ start?: BodyStart; change?: Change }> {
  const kind = kindOfRequest({ ...use, query, contentType: request.headers["content-type"] ?? "" });
  if (kind === "read") return {};
  if (request.headers["content-encoding"] !== undefined)
    throw new Refusal(403, "its body is compressed, so Paddock cannot show what it would change");
  if (kind === "push") return readPush(request, use);

  const start = await readStart(request, () => false);
  const body = start.bytes.toString();
  const reading = kind === "json" && start.isWhole ? bodyThatReads(use.path, body) : undefined;
  if (reading !== undefined) return { start: { bytes: Buffer.from(reading), isWhole: true } };
  return { start, change: { ...use, query, body, isWhole: start.isWhole } };
}
