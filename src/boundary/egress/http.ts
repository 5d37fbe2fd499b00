// The proxy's HTTP side: a forwarded request, an upgrade, and CONNECT. `node:http` parses each request and frames it
// anew. An answer decides nothing, so it goes back unparsed: parsing would also cut downloads to a third of the speed.
import { type ClientRequest, type IncomingMessage, request as send } from "node:http";
import type { Socket } from "node:net";
import { Duplex } from "node:stream";
import { type Endpoint, parseEndpoint } from "../policy/hosts.ts";
import { asConnection, type Connection, type Dial, joinTunnel } from "./dial.ts";
import { Refusal } from "./refusal.ts";
import { splice } from "./splice.ts";
import { loginHeaders } from "./upstream.ts";

/** These concern one connection alone, so the proxy sets its own. */
const OWN_HEADERS = /^(host|connection|keep-alive|proxy-.*)$/i;
const USUALLY_WITHOUT_BODY = ["GET", "HEAD", "DELETE", "OPTIONS", "TRACE"];

interface Target {
  url: URL;
  endpoint: Endpoint;
  /** As the client spelled it. */
  path: string;
}

function targetOf(request: IncomingMessage): Target {
  const [, origin = "", path = ""] = /^(http:\/\/[^/?#]+)(.*)$/i.exec(request.url ?? "") ?? [];
  const url = URL.canParse(origin) ? new URL(origin) : undefined;
  const endpoint = url && parseEndpoint(`${url.hostname}:${url.port || 80}`);
  if (!url || !endpoint) throw new Refusal(400, "a proxy request needs a whole http:// URL, or CONNECT");
  return { url, endpoint, path: path.startsWith("/") ? path : `/${path}` };
}

/** Names and values in turn, as Node has them. The Host header is the checked host's, whatever the client sent. */
function headersFor(request: IncomingMessage, connection: string, upstream: URL | undefined): string[] {
  const { rawHeaders, headers: sent, method = "GET" } = request;
  const headers = ["Host", targetOf(request).url.host, "Connection", connection];
  if (upstream) headers.push(...Object.entries(loginHeaders(upstream)).flat());
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const header = rawHeaders.slice(index, index + 2);
    if (!OWN_HEADERS.test(header[0] ?? "")) headers.push(...header);
  }
  // Node would send a POST with no body in chunks, which some servers refuse.
  const hasBody = "content-length" in sent || "transfer-encoding" in sent;
  if (!hasBody && !USUALLY_WITHOUT_BODY.includes(method)) headers.push("Content-Length", "0");
  return headers;
}

/** The half of a socket that `node:http` gets. It can write the request, and never sees the answer. */
function sendingHalf(socket: Socket, httpVersion: string): Duplex {
  let isHead = true;
  return new Duplex({
    read() {},
    write(bytes: Buffer, _encoding, done) {
      // Node always speaks 1.1, and a client of 1.0 could not read an answer in chunks.
      if (isHead) bytes.write(httpVersion, bytes.indexOf("\r\n") - "1.1".length);
      isHead = false;
      socket.write(bytes, done);
    },
  });
}

function startRequest(request: IncomingMessage, { socket, upstream }: Connection, connection: string): ClientRequest {
  const { url, path } = targetOf(request);
  const outgoing = send({
    method: request.method,
    path: upstream ? url.origin + path : path,
    headers: headersFor(request, connection, upstream),
    createConnection: () => sendingHalf(socket, request.httpVersion),
  });
  // A host may answer and close before it has read the whole body. The rest is then dropped.
  outgoing.on("error", () => request.resume());
  socket.on("close", () => outgoing.destroy());
  return outgoing;
}

/** Resolves when the head has been written, or the connection has failed. */
function sendHead(outgoing: ClientRequest): Promise<void> {
  return new Promise((resolve) => {
    outgoing.on("close", resolve).write(Buffer.alloc(0), () => resolve());
  });
}

/** Sends one parsed request over a connection of its own, so that no second one can ride along to another host. */
export async function forwardRequest(request: IncomingMessage, dial: Dial): Promise<void> {
  const client = request.socket;
  const connection = asConnection(
    client,
    await dial(targetOf(request).endpoint, client, "request", request.rawHeaders),
  );
  const outgoing = startRequest(request, connection, "close");
  connection.socket.on("close", () => client.destroySoon()).pipe(client);
  // A client may wait for the host's word before it sends its body.
  await sendHead(outgoing);
  request.pipe(outgoing);
}

/** `early` is what the client sent after its request's head. */
export async function openTunnel(request: IncomingMessage, client: Socket, early: Buffer, dial: Dial): Promise<void> {
  const endpoint = parseEndpoint(request.url ?? "");
  if (!endpoint) throw new Refusal(400, "CONNECT needs host:port");
  client.unshift(early);
  joinTunnel(client, await dial(endpoint, client, "tunnel"), "HTTP/1.1 200 Connection established\r\n\r\n");
}

/** An upgrade, as to a WebSocket, is a tunnel that starts with the request's head. The host may accept it or not. */
export async function forwardUpgrade(
  request: IncomingMessage,
  client: Socket,
  early: Buffer,
  dial: Dial,
): Promise<void> {
  const connection = asConnection(client, await dial(targetOf(request).endpoint, client, "tunnel", request.rawHeaders));
  await sendHead(startRequest(request, connection, request.headers.connection ?? "upgrade"));
  connection.socket.write(early);
  splice(client, connection.socket);
}
