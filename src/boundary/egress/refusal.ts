import { STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { messageOf } from "../../base/errors.ts";

const LINGER_MS = 1000;

/** Why the proxy did not connect. `grant` is the pattern whose grant would let it, and `credential` the name. */
export class Refusal extends Error {
  readonly status: 400 | 403 | 502;
  readonly grant: string | undefined;
  readonly credential: string | undefined;

  constructor(status: Refusal["status"], message: string, grant?: string, credential?: string) {
    super(message);
    this.status = status;
    this.grant = grant;
    this.credential = credential;
  }
}

/** Whether the rules refused, as against a bad request or a host that could not be reached. */
export function isBlocked(error: unknown): error is Refusal {
  return error instanceof Refusal && error.status === 403;
}

/** Closing with unread input would reset the connection, and the client could lose the answer. */
export function answerAndClose(client: Socket, answer: string | Buffer): void {
  client.end(answer).resume();
  setTimeout(() => client.destroy(), LINGER_MS).unref();
}

/** Written straight to the socket, since `node:http` has no response object for a CONNECT. */
export function refuseOverHttp(client: Socket, error: unknown): void {
  const status = error instanceof Refusal ? error.status : 502;
  const body = `Paddock ${isBlocked(error) ? "blocked" : "could not make"} this connection: ${messageOf(error)}.\n`;
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    "Content-Type: text/plain; charset=utf-8",
    `Content-Length: ${Buffer.byteLength(body)}`,
    "Connection: close",
  ];
  answerAndClose(client, `${head.join("\r\n")}\r\n\r\n${body}`);
}
