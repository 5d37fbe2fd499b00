import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { errnoOf, messageOf, PaddockError } from "../../base/errors.ts";
import { Registry } from "../../boundary/authority/sockets/registry.ts";
import { settles } from "../../base/async.ts";
import { isConsolePort, reserveConsolePort } from "../../boundary/launch/console-ports.ts";
import { formatEndpoint } from "../../boundary/policy/hosts.ts";
import type { Locations } from "../../os/locations.ts";
import { portOf } from "../../os/loopback.ts";
import { keepRuntimeFiles } from "../../os/runtime-folder.ts";
import { createApp } from "./app.ts";
import { WebConsole } from "./console/routes.ts";
import { Downloads } from "./downloads.ts";
import type { ServeEnvironment } from "./environment.ts";
import type { Kubernetes } from "./kubernetes/index.ts";
import { PinGate } from "./limits.ts";
import { clientOf } from "./principals.ts";
import { mcpRoute } from "./mcp-route.ts";
import { Clients } from "./oauth/clients.ts";
import { fetchDocument } from "./oauth/documents.ts";
import { oauthRoutes } from "./oauth/routes.ts";
import { SignIns } from "./oauth/sign-ins.ts";
import { Signer } from "./oauth/signer.ts";
import { baseUrlOf, bearerOf, callerOf, isOwnOrigin, type Site } from "./requests.ts";
import type { OwnSession } from "./own-session.ts";
import { OfferedSessions } from "./sessions.ts";
import { routesOf } from "./tool-routes.ts";
import { acceptUpgrades, IncomingRequest } from "./upgrades.ts";
import { Dismissals } from "./workers/dismissals.ts";
import { Hub } from "./workers/hub.ts";
import { notifyForWorkers } from "./workers/notify.ts";
import { CONNECT_PATH, RUN_HEADER } from "./workers/wire.ts";

const TIMEOUTS = {
  headersTimeout: 10_000,
  requestTimeout: 60_000,
  connectionsCheckingInterval: 2000,
  keepAliveTimeout: 75_000,
};
const MAX_CONNECTIONS = 2048;

export interface ServerOptions {
  host: string;
  port: number;
  localIds: readonly string[];
  environment: ServeEnvironment;
  locations: Locations;
  /** Opens the default session. It is called once the port is known, and so closed to every sandbox. */
  openOwn: (() => Promise<OwnSession>) | undefined;
  /** Told when a joined session has a request waiting. */
  notifyUrl: string | undefined;
  openPods: Kubernetes["open"] | undefined;
  warn: (text: string) => void;
}

export interface RunningServer {
  url: string;
  localUrl: string;
  own: OwnSession | undefined;
  close(): Promise<void>;
}

async function listen({ host, port }: ServerOptions): Promise<Server> {
  const server = createServer({ ...TIMEOUTS, IncomingMessage: IncomingRequest });
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    throw new PaddockError(
      "io_error",
      `Cannot listen on ${host}:${port}: ${errnoOf(error) === "EADDRINUSE" ? "it is in use" : messageOf(error)}.`,
      "--host and --port choose another.",
    );
  });
  return server;
}

/** Closes the port to every sandbox. Returns the function that releases it. */
function keepPortReserved({ locations, warn }: ServerOptions, port: number): () => void {
  let release = reserveConsolePort(locations, port);
  function reserveAgain(): void {
    if (isConsolePort(locations, port)) return;
    const releaseOld = release;
    release = reserveConsolePort(locations, port);
    releaseOld();
  }
  const stopKeeping = keepRuntimeFiles(locations, reserveAgain, (error) =>
    warn(`Port ${port} may no longer be closed to sandboxes: ${messageOf(error)}`),
  );
  return () => {
    stopKeeping();
    release();
  };
}

/** What a machine or a client has made ends with it. */
function passOnRevocations(
  hub: Hub,
  signIns: SignIns,
  sessions: OfferedSessions,
  downloads: Downloads,
  dismissals: Dismissals,
): void {
  hub.on("revoked", (id) => downloads.revokeAll((link) => link.session === id));
  signIns.on("revoked", (signIn) => {
    const client = clientOf(signIn);
    downloads.revokeAll((link) => link.client === client.id);
    sessions.dismiss(client);
    dismissals.add(client);
  });
}

function localUrlOf(host: string, port: number): string {
  const isEveryAddress = host === "0.0.0.0" || host === "::";
  return `http://${formatEndpoint({ host: isEveryAddress ? "127.0.0.1" : host, port })}`;
}

export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { host, environment, locations, warn } = options;
  const server = await listen(options);
  const port = portOf(server);
  const releasePort = keepPortReserved(options, port);
  const localUrl = localUrlOf(host, port);
  const url = environment.publicUrl ?? localUrl;
  // Requests that come while the session opens wait their turn.
  const early: Parameters<ReturnType<typeof getRequestListener>>[] = [];
  server.on("request", (...request) => early.push(request));

  const site: Site = {
    environment,
    baseUrl: ({ env }) => baseUrlOf(env.incoming, environment, host) ?? "",
    caller: ({ env, req }) =>
      callerOf(env.incoming.socket.remoteAddress ?? "", req.header("X-Forwarded-For"), environment.trustedProxies),
  };
  const hub = new Hub(locations);
  const downloads = new Downloads(locations, warn);
  const gate = new PinGate(environment.pin);
  const signer = new Signer(environment.jwtSecret);
  const signIns = new SignIns(signer, locations);
  const registry = new Registry(locations);
  for (const id of options.localIds)
    if (!(await registry.isLive(id))) warn(`The session ${id} is not running. It is offered once it has started.`);
  const own = await options.openOwn?.();
  const sessions = new OfferedSessions(own?.id, options.localIds, registry, hub);
  hub.invites.announceServer(port, url);
  const closing = new AbortController();
  if (options.notifyUrl !== undefined) notifyForWorkers(options.notifyUrl, hub, warn, closing.signal);
  passOnRevocations(hub, signIns, sessions, downloads, new Dismissals(locations, hub, warn));

  const pods = options.openPods?.({ hub, signIns, host, localUrl, publicUrl: environment.publicUrl });
  const mcp = mcpRoute(site, signIns, (signIn) => routesOf({ sessions, hub, downloads, pods, url }, signIn));
  const webConsole = new WebConsole({ site, gate, sessions, hub, downloads, signIns, home: locations.home, warn });
  const oauth =
    environment.authMode === "oauth" ? [oauthRoutes(site, new Clients(signer, fetchDocument), signIns, gate)] : [];
  const routers = [...oauth, webConsole.routes(), hub.routes(site, (id) => sessions.isLocal(id))];
  if (pods) routers.push(pods.routes());
  const failure = (): Promise<string | undefined> => sessions.failure();
  const handle = getRequestListener(createApp({ site, mcp, downloads, routers, failure, warn }).fetch);
  server.removeAllListeners("request").on("request", (request, response) => void handle(request, response));
  for (const request of early) void handle(...request);

  const sockets = acceptUpgrades(server, warn, (request) => {
    const [path] = (request.url ?? "").split("?");
    if (!baseUrlOf(request, environment, host) || !isOwnOrigin(request, environment)) return "403 Forbidden";
    if (path === CONNECT_PATH)
      return hub.admit(bearerOf(request) ?? "", request.headers[RUN_HEADER]?.toString()) ?? "401 Unauthorized";
    return webConsole.admit(request);
  });

  async function close(): Promise<void> {
    closing.abort();
    const closed = new Promise((resolve) => server.close(resolve));
    await pods?.close();
    // Calls in flight get session_closed before their connections go.
    hub.close();
    await own?.close();
    for (const socket of sockets.clients) socket.close(1001);
    await settles(300, closed);
    await mcp.close();
    server.closeAllConnections();
    downloads.close();
    releasePort();
  }
  return { url, localUrl, own, close };
}
