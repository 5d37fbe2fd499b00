// One request on a connection to a credential's host: checked, told to the session, sent on, and its reply passed back.
import { type Agent, type ClientRequest, type IncomingMessage, request as send, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { errnoOf, messageOf } from "../../../base/errors.ts";
import { KIB } from "../../../base/limits.ts";
import { clip } from "../../../base/text.ts";
import { clean, type Replacement, replacementOf } from "../../policy/credentials/cleaner.ts";
import { formatEndpoint } from "../../policy/hosts.ts";
import { isBlocked, Refusal } from "../refusal.ts";
import { type BodyStart, inspectChange } from "./changes.ts";
import type { Reporter, StandIn, Use } from "./messages.ts";
import { relayReply } from "./reply.ts";
import {
  checkDestination,
  checkRequest,
  checkTarget,
  type Header,
  headersOf,
  outgoingHeaders,
  standInsIn,
  type Target,
} from "./request.ts";
import { joinWebSocket } from "./websocket.ts";

const MAX_SHOWN_PATH = 500;
export const MAX_HEADER_BYTES = 64 * KIB;

export interface Link {
  target: Target;
  standIns: readonly StandIn[];
  replacements: readonly Replacement[];
  /** Its connections lead to the target, and are verified before a request is written. */
  agent: Agent;
  reporter: Reporter;
  /** Aborts when the client has gone, or a token was revoked. */
  gone: AbortSignal;
}

const hasBody = ({ headers }: IncomingMessage): boolean =>
  "content-length" in headers || "transfer-encoding" in headers;

/** The framing that goes with a body of which `start` has been read. */
function framed(headers: Header[], request: IncomingMessage, start: BodyStart | undefined): Header[] {
  const isFraming = ([name]: Header): boolean => /^(content-length|transfer-encoding)$/i.test(name);
  if (start?.isWhole)
    return [...headers.filter((header) => !isFraming(header)), ["Content-Length", `${start.bytes.length}`]];
  // Node would send a POST with no body in chunks, which some servers refuse.
  const needsLength = !hasBody(request) && ["POST", "PUT", "PATCH"].includes(request.method ?? "");
  return needsLength ? [...headers, ["Content-Length", "0"]] : headers;
}

export class Exchange {
  readonly #link: Link;
  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #carried: StandIn[];
  readonly #path: string;
  readonly #query: string;
  #replacements: readonly Replacement[];

  constructor(link: Link, request: IncomingMessage, response: ServerResponse) {
    this.#link = link;
    this.#replacements = link.replacements;
    this.#request = request;
    this.#response = response;
    this.#carried = standInsIn(headersOf(request.rawHeaders), link.standIns);
    const [path = "", ...query] = (request.url ?? "").split("?");
    this.#path = path;
    this.#query = query.join("?");
  }

  #useOf({ name }: StandIn): Use {
    const { host, port } = this.#link.target;
    return { name, host, port, method: this.#request.method ?? "", path: this.#path };
  }

  #report(blocked?: string, needed?: string): void {
    const { reporter, target } = this.#link;
    for (const credential of this.#carried) {
      const use = { ...this.#useOf(credential), path: clip(this.#path, MAX_SHOWN_PATH), blocked };
      reporter.used(use, needed === credential.name);
    }
    if (blocked !== undefined && this.#carried.length === 0) reporter.refused(target, blocked);
  }

  async #confirmChange(credential: StandIn): Promise<BodyStart | undefined> {
    const { reporter, gone } = this.#link;
    const { start, change } = await inspectChange(this.#request, this.#useOf(credential), this.#query);
    const refusal = change && (await reporter.confirm(change, gone));
    if (refusal !== undefined) throw new Refusal(403, refusal);
    return start;
  }

  async #forward(isUpgrade: boolean): Promise<ClientRequest> {
    const { target, agent, gone } = this.#link;
    const request = this.#request;
    checkTarget(request, target);
    for (const credential of this.#carried) {
      checkDestination(credential, target);
      checkRequest(credential, request, this.#path, this.#query);
    }
    const github = this.#carried.find(({ isGitHub }) => isGitHub);
    const start = github && (await this.#confirmChange(github));
    gone.throwIfAborted();
    this.#report();

    const headers = framed(outgoingHeaders(request, this.#carried), request, start);
    // In Base64 the ends of a token share characters with its neighbours, and an LFS server gives a login back for use.
    const [sent = "", login] = [
      request.headers.authorization,
      headers.find(([name]) => /^authorization$/i.test(name))?.[1],
    ];
    if (login?.startsWith("Basic ") && login !== sent)
      this.#replacements = [replacementOf(login, sent), ...this.#replacements];
    if (isUpgrade) headers.push(["Connection", "Upgrade"], ["Upgrade", "websocket"]);
    const outgoing = send({
      agent,
      method: request.method,
      path: request.url,
      headers: headers.flat(),
      maxHeaderSize: MAX_HEADER_BYTES,
    });
    outgoing.on("error", (error) => this.#onHostError(error, outgoing));
    outgoing.on("response", (reply) => {
      try {
        relayReply(reply, this.#response, this.#replacements);
      } catch (error) {
        reply.destroy();
        this.#refuse(error);
      }
    });
    if (start) outgoing.write(start.bytes);
    if (start?.isWhole || !hasBody(request)) outgoing.end();
    else request.pipe(outgoing);
    return outgoing;
  }

  #onHostError(error: Error, outgoing: ClientRequest): void {
    // A host may answer and close before it has read the whole body. The rest is then dropped.
    this.#request.resume();
    if (this.#response.headersSent) return;
    // The host closed a kept connection. A client knows whether to try again when it sees the same.
    if (outgoing.reusedSocket && errnoOf(error) === "ECONNRESET") this.#response.destroy();
    else this.#refuse(error);
  }

  #refuse(error: unknown): void {
    const { target, replacements, gone } = this.#link;
    if (gone.aborted) return;
    const cause = clean(Buffer.from(messageOf(error)), replacements)
      .toString()
      .replace(/\.$/, "");
    this.#report(cause, error instanceof Refusal ? error.credential : undefined);
    const what = isBlocked(error) ? "blocked this request" : `could not make this request to ${formatEndpoint(target)}`;
    // The next connection has the grants of its own time.
    this.#response.writeHead(isBlocked(error) ? 403 : 502, {
      "Content-Type": "text/plain; charset=utf-8",
      Connection: "close",
    });
    // A client that is still sending would see a reset in place of the answer.
    this.#response.write(`Paddock ${what}: ${cause}.\n`);
    if (this.#request.complete) this.#response.end();
    else this.#request.on("end", () => this.#response.end());
    this.#request.resume();
  }

  serve(): void {
    this.#forward(false).catch((error: unknown) => this.#refuse(error));
  }

  /** `early` is what the client sent after its request's head. */
  static upgrade(link: Link, request: IncomingMessage, client: Socket, early: Buffer): void {
    // The host may answer as to any other request.
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    response.on("finish", () => client.destroySoon()).assignSocket(client);
    const relayDrain = (): boolean => response.emit("drain");
    client.on("drain", relayDrain);
    const onUpgrade = (reply: IncomingMessage, host: Socket, first: Buffer): void => {
      response.detachSocket(client.off("drain", relayDrain));
      client.unshift(early);
      host.unshift(first);
      joinWebSocket(client, host, reply, link.replacements);
    };
    const exchange = new Exchange(link, request, response);
    exchange.#forward(true).then(
      (outgoing) => outgoing.on("upgrade", onUpgrade),
      (error: unknown) => exchange.#refuse(error),
    );
  }
}
