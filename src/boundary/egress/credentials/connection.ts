// One connection from the sandbox to a credential's host. Its destination was checked by the session, and is fixed.
import { once } from "node:events";
import { Agent, createServer, IncomingMessage, type Server, type ServerOptions } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { Socket } from "node:net";
import { checkServerIdentity, connect, type SecureContext, type TLSSocket } from "node:tls";
import { ignoreErrors } from "../../../base/channel.ts";
import { errnoOf, messageOf } from "../../../base/errors.ts";
import { replacementsFor } from "../../policy/credentials/cleaner.ts";
import { isAddress } from "../../policy/hosts.ts";
import { isLoopbackHost, LOOPBACK_NAMES } from "../addresses.ts";
import { openRoute } from "../dial.ts";
import { Refusal } from "../refusal.ts";
import { splice } from "../splice.ts";
import type { Authority } from "./certificates.ts";
import { Exchange, type Link, MAX_HEADER_BYTES } from "./exchange.ts";
import type { ConnectionOrder, Reporter } from "./messages.ts";
import { namesHost } from "./request.ts";

const TLS_HANDSHAKE = 0x16;
const HANDSHAKE_MS = 30_000;
const HTTP_METHOD = /^[A-Z]{1,10}( |$)/;

export interface ProxyParts {
  authority: Authority;
  /** The authorities that vouch for hosts. */
  roots: () => SecureContext;
  reporter: Reporter;
}

/** Only a WebSocket can be cleaned. Any other upgrade, such as the h2c that Java offers, is served as a plain request. */
class Request extends IncomingMessage {
  #isAsked = false;

  get upgrade(): boolean {
    return this.#isAsked && this.method === "GET" && this.headers.upgrade?.toLowerCase() === "websocket";
  }

  set upgrade(isAsked: boolean) {
    // The base class sets this before the field exists.
    if (#isAsked in this) this.#isAsked = isAsked;
  }
}

// The client and the host decide how long a request or an idle connection may take.
const SERVER_OPTIONS: ServerOptions = {
  IncomingMessage: Request,
  requestTimeout: 0,
  keepAliveTimeout: 0,
  maxHeaderSize: MAX_HEADER_BYTES,
};

async function verify(socket: Socket, host: string, secureContext: SecureContext): Promise<TLSSocket> {
  const secure = connect({
    socket,
    secureContext,
    servername: isAddress(host) ? undefined : host,
    checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
    rejectUnauthorized: true,
  });
  const timer = setTimeout(() => secure.destroy(new Error("it did not answer")), HANDSHAKE_MS);
  try {
    await once(secure, "secureConnect");
    return secure;
  } catch (error) {
    const what = secure.authorizationError ? `the certificate of ${host} is not trusted` : `TLS with ${host} failed`;
    throw new Refusal(502, `${what} (${messageOf(error).trim()}), so nothing was sent`);
  } finally {
    clearTimeout(timer);
  }
}

function agentFor(dial: () => Promise<Socket>): Agent {
  const createConnection = (_: unknown, done: (error: unknown, socket?: Socket) => void): void => {
    dial().then((socket) => done(null, socket), done);
  };
  return Object.assign(new Agent({ keepAlive: true, maxSockets: 1 }), { createConnection });
}

async function secureServer({ route }: ConnectionOrder, { authority, reporter }: ProxyParts): Promise<Server> {
  const names = isLoopbackHost(route.host) ? [...new Set([route.host, ...LOOPBACK_NAMES])] : [route.host];
  const server = createSecureServer({
    ...SERVER_OPTIONS,
    ...(await authority.issue(names)),
    SNICallback(name, done) {
      if (namesHost(name, route)) return done(null);
      reporter.refused(route, "its TLS handshake names another server");
      done(new Error("another server"));
    },
  });
  return server.on("tlsClientError", (error) => {
    if (!/UNKNOWN_CA|BAD_CERTIFICATE|CERTIFICATE_UNKNOWN/.test(errnoOf(error) ?? "")) return;
    reporter.refused(route, "the program does not trust the session's authority, which SSL_CERT_FILE holds");
  });
}

/** Resolves once the connection is being served. */
export async function serveConnection(client: Socket, order: ConnectionOrder, parts: ProxyParts): Promise<void> {
  const { route, standIns } = order;
  const closed = new AbortController();
  ignoreErrors(client).on("close", () => closed.abort());
  const dial = (): Promise<Socket> => openRoute(route, order.upstream ? new URL(order.upstream) : undefined, client);
  await once(client, "readable", { signal: closed.signal });
  const first = client.read() as Buffer | null;
  if (!first) return void client.destroy();
  client.unshift(first);

  const isSecure = first[0] === TLS_HANDSHAKE;
  // Another protocol, such as SSH, gets no token and is not looked into.
  if (!isSecure && !HTTP_METHOD.test(first.toString("latin1", 0, 11))) return splice(client, await dial());

  const agent = agentFor(async () => (isSecure ? verify(await dial(), route.host, parts.roots()) : dial()));
  const link: Link = {
    target: { host: route.host, port: route.port, isSecure },
    standIns,
    replacements: replacementsFor(standIns),
    agent,
    reporter: parts.reporter,
    gone: closed.signal,
  };
  const server = isSecure ? await secureServer(order, parts) : createServer(SERVER_OPTIONS);
  server.on("request", (request, response) => new Exchange(link, request, response).serve());
  server.on("upgrade", (request, socket: Socket, early) =>
    Exchange.upgrade(link, request, ignoreErrors(socket), early),
  );
  server.on("clientError", (error, socket) => {
    if (errnoOf(error)?.startsWith("HPE_") && errnoOf(error) !== "HPE_INVALID_EOF_STATE")
      parts.reporter.refused(route, `the proxy cannot read it as HTTP/1.1 (${error.message})`);
    socket.destroy();
  });
  if (!client.destroyed) server.emit("connection", client);
}
