// The console has its own login, kept in a cookie. No bearer token is ever looked at here.
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { Hono } from "hono";
import { deleteCookie, setCookie } from "hono/cookie";
import { html } from "hono/html";
import { parse as parseCookies } from "hono/utils/cookie";
import type { WebSocket } from "ws";
import * as z from "zod";
import { parseJson } from "../../../base/json.ts";
import { digestOf, isSecret, randomToken } from "../../../base/secrets.ts";
import { byteSize, visible } from "../../../base/text.ts";
import { entryPoint } from "../../../os/locations.ts";
import type { Downloads } from "../downloads.ts";
import type { PinGate, PinRefusal } from "../limits.ts";
import type { SignIns } from "../oauth/sign-ins.ts";
import { page, pinPage, type Html } from "../pages.ts";
import type { Site, Web, WebContext } from "../requests.ts";
import type { OfferedSessions } from "../sessions.ts";
import type { Hub } from "../workers/hub.ts";
import { ConsoleScreen } from "./text/screen.ts";
import type { ServerState } from "./text/wire.ts";

const COOKIE = "paddock_console";
const LOGIN_SECONDS = 12 * 3600;

const actionSchema = z.object({
  action: z.enum(["revoke_download", "revoke_worker", "revoke_client", "invite", "log_out"]),
  id: z.string().default(""),
});

interface Login {
  key: string;
  csrf: string;
  sockets: Set<WebSocket>;
}

export interface ConsoleParts {
  site: Site;
  gate: PinGate;
  sessions: OfferedSessions;
  hub: Hub;
  downloads: Downloads;
  signIns: SignIns;
  home: string;
}

const shell = (csrf: string): Html =>
  html`<header data-csrf="${csrf}">
      <select id="session" aria-label="Session"></select>
      <nav>
        <button data-tab="timeline" aria-pressed="true">Timeline</button>
        <button data-tab="controls" aria-pressed="false">Session</button>
        <button data-tab="server" aria-pressed="false">Server</button>
      </nav>
      <p id="status" role="status"></p>
    </header>
    <main id="timeline" class="lines" role="log"></main>
    <main id="controls" hidden></main>
    <main id="server" hidden></main>
    <section id="running" class="lines"></section>
    <section id="request" aria-label="Request" hidden></section>
    <script type="module" src="/console/page.js"></script>`;

function loginPage(context: WebContext, refusal?: PinRefusal): Promise<Response> {
  const parts = {
    intro: html`<p>Watch and approve what agents do here.</p>`,
    buttons: html`<button class="primary">Log in</button>`,
  };
  return pinPage(context, "Paddock console", "/console/login", parts, refusal);
}

export class WebConsole {
  readonly #parts: ConsoleParts;
  readonly #logins = new Map<string, Login>();

  constructor(parts: ConsoleParts) {
    this.#parts = parts;
  }

  /** With `csrf`, only a login whose page gave out that token. */
  #loginOf({ headers }: IncomingMessage, csrf?: string): Login | undefined {
    const login = this.#logins.get(digestOf(parseCookies(headers.cookie ?? "", COOKIE)[COOKIE] ?? ""));
    return login && (csrf === undefined || isSecret(csrf, login.csrf)) ? login : undefined;
  }

  #end({ key, sockets }: Login): void {
    this.#logins.delete(key);
    for (const socket of sockets) socket.close();
  }

  async #logIn(context: WebContext): Promise<Response> {
    const { gate, site } = this.#parts;
    const refusal = gate.refusal(new URLSearchParams(await context.req.text()).get("pin") ?? "", site.caller(context));
    if (refusal) return loginPage(context, refusal);
    const token = randomToken();
    const login = { key: digestOf(token), csrf: randomToken(), sockets: new Set<WebSocket>() };
    this.#logins.set(login.key, login);
    setTimeout(() => this.#end(login), LOGIN_SECONDS * 1000).unref();
    const secure = (context.req.header("Origin") ?? site.baseUrl(context)).startsWith("https:");
    setCookie(context, COOKIE, token, {
      httpOnly: true,
      sameSite: "Strict",
      path: "/console",
      maxAge: LOGIN_SECONDS,
      secure,
    });
    return context.redirect("/console", 303);
  }

  async #state(): Promise<ServerState> {
    const { sessions, downloads, signIns } = this.#parts;
    return {
      sessions: (await sessions.list()).map(({ id, cwd, machine, online }) => ({
        id,
        worker: machine !== undefined,
        title: visible(`${machine ? `${machine}:` : ""}${cwd}`),
        detail: online ? id : `${id} (offline)`,
      })),
      downloads: downloads.list().map(({ id, path, size, expires }) => ({
        id,
        title: visible(path),
        detail: `${byteSize(size)}, until ${expires}`,
      })),
      clients: signIns
        .list()
        .map(({ id, name, created }) => ({ id, title: visible(name), detail: `since ${created}` })),
    };
  }

  async #act(context: WebContext, login: Login): Promise<Response> {
    const { site, hub, downloads, signIns } = this.#parts;
    const { action, id } = actionSchema.safeParse(parseJson(await context.req.text())).data ?? {};
    if (id === undefined) return context.json({ error: "unknown action" }, 400);
    if (action === "revoke_download") downloads.revoke(id);
    if (action === "revoke_worker") hub.revoke(id);
    if (action === "revoke_client") signIns.revoke(id);
    if (action === "log_out") this.#end(login);
    if (action === "log_out") deleteCookie(context, COOKIE, { path: "/console" });
    return context.json({ url: action === "invite" ? hub.invites.create(site.baseUrl(context)) : undefined });
  }

  routes(): Hono<Web> {
    const app = new Hono<Web>();
    const script = readFileSync(entryPoint("console-page"), "utf8");
    const style = readFileSync(entryPoint("console-page").replace(/js$/, "css"), "utf8");
    const guarded =
      (handle: (context: WebContext, login: Login) => Promise<Response>) => async (context: WebContext) => {
        const login = this.#loginOf(context.env.incoming, context.req.header("X-CSRF-Token") ?? "");
        return login
          ? handle(context, login)
          : context.json({ error: "log in first" }, this.#loginOf(context.env.incoming) ? 403 : 401);
      };
    app.on("GET", ["/console", "/console/"], (context) => {
      const login = this.#loginOf(context.env.incoming);
      return login ? page(context, "Paddock console", shell(login.csrf)) : loginPage(context);
    });
    app.get("/console/page.js", (context) =>
      context.body(script, 200, { "Content-Type": "text/javascript; charset=utf-8" }),
    );
    app.get("/console/style.css", (context) => context.body(style, 200, { "Content-Type": "text/css; charset=utf-8" }));
    app.post("/console/login", (context) => this.#logIn(context));
    app.get(
      "/console/state",
      guarded(async (context) => context.json(await this.#state())),
    );
    app.post(
      "/console/action",
      guarded((context, login) => this.#act(context, login)),
    );
    return app;
  }

  /** For a request from a logged-in page, the function that takes its WebSocket. The token comes as the subprotocol. */
  admit(request: IncomingMessage, sessionId: string): ((socket: WebSocket) => void) | undefined {
    const login = this.#loginOf(request, request.headers["sec-websocket-protocol"] ?? "");
    if (!login) return undefined;
    return (socket) => {
      login.sockets.add(socket.on("close", () => login.sockets.delete(socket)));
      this.#parts.sessions
        .operator(sessionId, () => socket.close())
        .then(
          (connect) => {
            if (!connect) socket.close();
            else if (socket.readyState === socket.OPEN) new ConsoleScreen(socket, connect, this.#parts.home);
            else connect(() => {}).close();
          },
          () => socket.close(),
        );
    };
  }
}
