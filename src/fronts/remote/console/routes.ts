import type { IncomingMessage } from "node:http";
import { Hono } from "hono";
import { html } from "hono/html";
import type { WebSocket } from "ws";
import * as z from "zod";
import { parseJson } from "../../../base/json.ts";
import type { Downloads } from "../downloads.ts";
import type { PinGate, PinRefusal } from "../limits.ts";
import { clientOf } from "../principals.ts";
import type { SignIns } from "../oauth/sign-ins.ts";
import { page, pinPage } from "../pages.ts";
import type { Site, Web, WebContext } from "../requests.ts";
import type { OfferedSessions } from "../sessions.ts";
import type { Hub } from "../workers/hub.ts";
import { assetRoutes } from "./assets.ts";
import { Board } from "./board.ts";
import { type Login, Logins } from "./logins.ts";
import { PageSocket } from "./page-socket.ts";
import { openTextScreen } from "./text/screen.ts";
import { textState } from "./text/state.ts";
import type { Action, ServerSummary } from "./wire.ts";

const TITLE = "Paddock console";
const VIEWS = ["inbox", "sessions", "machines", "clients", "links"];
/** Where a login may lead. */
const VIEW_ADDRESS = /^\/console\/[\w./%:?=&-]*$/;

const actionSchema: z.ZodType<Action> = z.object({
  action: z.enum(["revoke_download", "revoke_worker", "revoke_client", "invite", "log_out"]),
  id: z.string().optional(),
});

export interface ConsoleParts {
  site: Site;
  gate: PinGate;
  sessions: OfferedSessions;
  hub: Hub;
  downloads: Downloads;
  signIns: SignIns;
  home: string;
  warn: (text: string) => void;
}

function loginPage(context: WebContext, next: string, refusal?: PinRefusal): Promise<Response> {
  const parts = {
    intro: html`<p>Watch and approve what agents do here.</p>
      <input type="hidden" name="next" value="${next}" />
      ${refusal ? html`<script type="module" src="/console/page.js"></script>` : ""}`,
    buttons: html`<button class="primary">Log in</button>`,
  };
  return pinPage(context, TITLE, "/console/login", parts, refusal);
}

export class WebConsole {
  readonly #parts: ConsoleParts;
  readonly #logins = new Logins();
  readonly #board: Board;

  constructor(parts: ConsoleParts) {
    this.#parts = parts;
    this.#board = new Board(parts.sessions, parts.warn);
    parts.hub.on("connected", () => this.#board.refresh());
  }

  async #logIn(context: WebContext): Promise<Response> {
    const { gate, site } = this.#parts;
    const form = new URLSearchParams(await context.req.text());
    const next = VIEW_ADDRESS.exec(form.get("next") ?? "")?.[0] ?? "/console";
    const refusal = gate.refusal(form.get("pin") ?? "", site.caller(context));
    if (refusal) return loginPage(context, next, refusal);
    this.#logins.begin(context, (context.req.header("Origin") ?? site.baseUrl(context)).startsWith("https:"));
    return context.redirect(next, 303);
  }

  #showView(context: WebContext): Promise<Response> {
    const login = this.#logins.find(context.env.incoming);
    if (!login) return loginPage(context, context.env.incoming.url ?? "");
    const body = html`<div id="app" data-csrf="${login.csrf}"></div>
      <noscript>The console needs JavaScript.</noscript>
      <script type="module" src="/console/page.js"></script>`;
    return page(context, TITLE, body);
  }

  #serverSummary({ invitation }: Login): ServerSummary {
    const { downloads, signIns, hub } = this.#parts;
    const isOpen = invitation !== undefined && hub.invites.isOpen(invitation.replace(/.*\//, ""));
    return {
      links: downloads.list(),
      signIns: signIns.list().map((signIn) => ({ id: signIn.id, client: clientOf(signIn), created: signIn.created })),
      invitation: isOpen ? invitation : undefined,
    };
  }

  async #act(context: WebContext, login: Login): Promise<Response> {
    const { site, hub, downloads, signIns } = this.#parts;
    const { action, id = "" } = actionSchema.safeParse(parseJson(await context.req.text())).data ?? {};
    if (action === undefined) return context.json({ error: "unknown action" }, 400);
    if (action === "revoke_download") downloads.revoke(id);
    if (action === "revoke_worker") hub.revoke(id);
    if (action === "revoke_client") signIns.revoke(id);
    if (action === "invite") login.invitation = hub.invites.create(site.baseUrl(context));
    if (action === "log_out") this.#logins.end(context, login);
    this.#board.refresh();
    return context.json({ url: action === "invite" ? login.invitation : undefined });
  }

  routes(): Hono<Web> {
    const app = new Hono<Web>();
    const guarded =
      (handle: (context: WebContext, login: Login) => Promise<Response>) => async (context: WebContext) => {
        const login = this.#logins.find(context.env.incoming, context.req.header("X-CSRF-Token") ?? "");
        if (login) return handle(context, login);
        return context.json({ error: "log in first" }, this.#logins.find(context.env.incoming) ? 403 : 401);
      };
    app.route("/", assetRoutes());
    app.on("GET", ["/console", "/console/", ...VIEWS.map((view) => `/console/${view}/*`)], (context) =>
      this.#showView(context),
    );
    app.get("/console/login", (context) => context.redirect("/console"));
    app.post("/console/login", (context) => this.#logIn(context));
    app.get(
      "/console/state",
      guarded(async (context) => context.json(await textState(this.#parts))),
    );
    app.post(
      "/console/action",
      guarded((context, login) => this.#act(context, login)),
    );
    return app;
  }

  /** For a request from a logged-in page, the function that takes its WebSocket. The token comes as the subprotocol. */
  admit(request: IncomingMessage): ((socket: WebSocket) => void) | string {
    const [path, query] = (request.url ?? "").split("?");
    if (path !== "/console/events" && path !== "/console/live") return "404 Not Found";
    const login = this.#logins.find(request, request.headers["sec-websocket-protocol"] ?? "");
    if (!login) return "401 Unauthorized";
    const { sessions, home } = this.#parts;
    return (socket) => {
      login.sockets.add(socket.on("close", () => login.sockets.delete(socket)));
      if (path === "/console/live")
        return openTextScreen(socket, sessions, new URLSearchParams(query).get("session") ?? "", home);
      new PageSocket(socket, { board: this.#board, sessions, server: () => this.#serverSummary(login) });
    };
  }
}
