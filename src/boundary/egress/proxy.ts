// Speaks HTTP, CONNECT and SOCKS5 on one port. Where a connection may go is its dialer's business.
import { createServer, type IncomingMessage, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { type Endpoint, parseEndpoint } from "../policy/hosts.ts";
import { messageOf } from "../../base/errors.ts";
import { ignoreErrors } from "../../base/channel.ts";
import { Refusal } from "./route.ts";
import { greetingReply, parseGreeting, parseRequest, requestReply, SOCKS_VERSION } from "./socks.ts";
import { splice } from "./splice.ts";
import { loginHeaders } from "./upstream.ts";

const HANDSHAKE_MS = 10_000;
const HOP_HEADERS = /^(host|connection|keep-alive|proxy-.*)$/i;

export interface Dialed {
  socket: Socket;
  /** The socket leads to this proxy, not to the endpoint. */
  upstream?: URL;
}
export type Dial = (endpoint: Endpoint, client: Duplex, tunnel: boolean) => Promise<Dialed>;

function refuse(client: Duplex, error: unknown): void {
  const status = error instanceof Refusal ? error.status : 502;
  const body = `Paddock ${status === 403 ? "blocked" : "could not make"} this connection: ${messageOf(error)}.\n`;
  const headers = `Content-Type: text/plain; charset=utf-8\r\nContent-Length: ${Buffer.byteLength(body)}\r\nConnection: close`;
  finish(client, `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${body}`);
}

/** Closing with unread input would reset the connection, and the client could lose the answer. */
function finish(client: Duplex, answer: string | Buffer): void {
  client.end(answer).resume();
  setTimeout(() => client.destroy(), 1000).unref();
}

function targetOf(request: IncomingMessage): { url: URL; endpoint: Endpoint; path: string } {
  const [, origin = "", path = ""] = /^(http:\/\/[^/?#]+)(.*)$/i.exec(request.url ?? "") ?? [];
  const url = URL.canParse(origin) ? new URL(origin) : undefined;
  const endpoint = url && parseEndpoint(`${url.hostname}:${url.port || 80}`);
  if (!url || !endpoint) throw new Refusal(400, "a proxy request needs a whole http:// URL, or CONNECT");
  return { url, endpoint, path: path.startsWith("/") ? path : `/${path}` };
}

/** The Host header is the checked host's, whatever the client sent. */
function headOf(request: IncomingMessage, connection: string, upstream: URL | undefined): Buffer {
  const { url, path } = targetOf(request);
  const sent = request.rawHeaders.flatMap((name, index, all) =>
    index % 2 === 0 && !HOP_HEADERS.test(name) ? [`${name}: ${all[index + 1]}`] : [],
  );
  const own = { Host: url.host, Connection: connection, ...(upstream && loginHeaders(upstream)) };
  const start = `${request.method} ${upstream ? url.origin : ""}${path} HTTP/${request.httpVersion}`;
  const lines = [start, ...Object.entries(own).map((header) => header.join(": ")), ...sent];
  return Buffer.from(`${lines.join("\r\n")}\r\n\r\n`, "latin1");
}

/** Sends one parsed request, so that no second one can ride along to another host. The answer goes back as it is. */
async function forward(request: IncomingMessage, dial: Dial): Promise<void> {
  const client = request.socket;
  const { socket, upstream } = await dial(targetOf(request).endpoint, client, false);
  socket.write(headOf(request, "close", upstream));
  socket.on("close", () => client.end(() => client.destroy())).pipe(client);
  const chunked = request.headers["transfer-encoding"] !== undefined;
  socket.on("drain", () => request.resume());
  request.on("end", () => chunked && socket.write("0\r\n\r\n"));
  request.on("data", (data: Buffer) => {
    const parts = chunked ? [Buffer.from(`${data.length.toString(16)}\r\n`), data, Buffer.from("\r\n")] : [data];
    if (!socket.write(Buffer.concat(parts))) request.pause();
  });
}

async function tunnel(request: IncomingMessage, client: Duplex, head: Buffer, dial: Dial): Promise<void> {
  const isConnect = request.method === "CONNECT";
  const endpoint = isConnect ? parseEndpoint(request.url ?? "") : targetOf(request).endpoint;
  if (!endpoint) throw new Refusal(400, "CONNECT needs host:port");
  const { socket } = await dial(endpoint, client, true);
  if (isConnect) client.write("HTTP/1.1 200 Connection established\r\n\r\n");
  else socket.write(headOf(request, request.headers.connection ?? "upgrade", undefined));
  socket.write(head);
  splice(client, socket);
}

/** Resolves with the next message. What follows it stays unread. */
function receive<Message extends { length: number }>(
  client: Socket,
  parse: (bytes: Buffer) => Message | undefined,
): Promise<Message> {
  return new Promise((resolve) => {
    let bytes = Buffer.alloc(0);
    const take = (chunk: Buffer): void => {
      bytes = Buffer.concat([bytes, chunk]);
      const message = parse(bytes);
      if (!message) return;
      client.pause().off("data", take).unshift(bytes.subarray(message.length));
      resolve(message);
    };
    client.on("data", take).resume();
  });
}

async function serveSocks(client: Socket, dial: Dial, handshaken: () => void): Promise<void> {
  const { acceptable } = await receive(client, parseGreeting);
  if (!acceptable) return finish(client, greetingReply(false));
  client.write(greetingReply(true));
  const request = await receive(client, parseRequest);
  handshaken();
  if ("problem" in request) return finish(client, requestReply(request.problem));
  try {
    const { socket } = await dial(request.endpoint, client, true);
    client.write(requestReply("connected"));
    splice(client, socket);
  } catch (error) {
    finish(client, requestReply(error instanceof Refusal && error.status === 403 ? "not_allowed" : "unreachable"));
  }
}

/** Returns the function that serves one client. */
export function createProxy(dial: Dial): (client: Socket) => void {
  const deadlines = new Map<Duplex, NodeJS.Timeout>();
  /** Returns whether this was the client's first request. */
  const handshaken = (client: Duplex): boolean => {
    clearTimeout(deadlines.get(client));
    return deadlines.delete(client);
  };
  const onRequest = (request: IncomingMessage): void => {
    if (handshaken(request.socket)) forward(request, dial).catch((error: unknown) => refuse(request.socket, error));
    else request.socket.destroy();
  };
  const onTunnel = (request: IncomingMessage, client: Duplex, head: Buffer): void => {
    if (handshaken(client)) tunnel(request, client, head, dial).catch((error: unknown) => refuse(client, error));
    else client.destroy();
  };
  const http = createServer({ requestTimeout: 0, requireHostHeader: false }, onRequest);
  http.on("checkContinue", onRequest).on("connect", onTunnel).on("upgrade", onTunnel);
  // Some clients end their sending as soon as the request is out.
  Object.assign(http, { httpAllowHalfOpen: true });

  return (client) => {
    deadlines.set(
      client,
      setTimeout(() => client.destroy(), HANDSHAKE_MS),
    );
    ignoreErrors(client.setNoDelay()).on("close", () => handshaken(client));
    void receive(client, (bytes) => ({ length: 0, isSocks: bytes[0] === SOCKS_VERSION })).then(({ isSocks }) => {
      if (isSocks) return serveSocks(client, dial, () => handshaken(client));
      http.emit("connection", client);
      return void client.resume();
    });
  };
}
