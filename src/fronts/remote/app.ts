// The routes, and what holds for all of them.
import { Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { cors } from "hono/cors";
import { HTTPException } from "hono/http-exception";
import { messageOf } from "../../base/errors.ts";
import { KIB, MAX_REQUEST_BYTES } from "../../base/limits.ts";
import type { Downloads } from "./downloads.ts";
import type { McpRoute } from "./mcp-route.ts";
import { isOwnOrigin, type Site, type Web } from "./requests.ts";

// No form-action: browsers apply it to the redirects after consent too, and a client's callback may redirect anywhere.
const HEADERS = {
  "Content-Security-Policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'; " +
    "img-src 'self'; manifest-src 'self'",
  "X-Content-Type-Options": "nosniff",
  "X-Frame-Options": "DENY",
  "Referrer-Policy": "same-origin",
  "Cache-Control": "no-store",
};
/** No cookie counts on these, and they give nothing to a caller without its own secrets, so any page may call them. */
const OPEN_TO_PAGES = /^\/(\.well-known\/|oauth\/(register|token|revoke)$)/;

export interface AppParts {
  site: Site;
  mcp: McpRoute;
  downloads: Downloads;
  routers: Hono<Web>[];
  /** Why the server cannot work now, if it cannot. */
  failure: () => Promise<string | undefined>;
  warn: (text: string) => void;
}

function checkCaller(site: Site): MiddlewareHandler<Web> {
  const { environment } = site;
  const allowPage = cors({ exposeHeaders: ["WWW-Authenticate"] });
  return async (context, next) => {
    for (const [name, value] of Object.entries(HEADERS)) context.env.outgoing.setHeader(name, value);
    if (site.baseUrl(context) === "")
      return context.text(
        "This server is not known by that Host. PADDOCK_PUBLIC_BASE_URL gives its public name.\n",
        403,
      );
    const { path } = context.req;
    if (
      OPEN_TO_PAGES.test(path) ||
      (path === "/mcp" && environment.allowedOrigins.includes(context.req.header("Origin") ?? ""))
    )
      return allowPage(context, next);
    return isOwnOrigin(context.env.incoming, environment)
      ? next()
      : context.text("Pages of that Origin may not call this server.\n", 403);
  };
}

export function createApp({ site, mcp, downloads, routers, failure, warn }: AppParts): Hono<Web> {
  const app = new Hono<Web>();
  app.onError((error, context) => {
    if (error instanceof HTTPException) return error.getResponse();
    if (!context.env.incoming.errored) warn(`A request failed: ${messageOf(error)}`);
    return context.text("The server failed; its log says why.\n", 500);
  });
  // Probes come by any name, and learn nothing.
  app.get("/healthz", (context) => context.json({ ok: true }));
  app.get("/readyz", async (context) => {
    const error = await failure();
    return context.json({ ok: !error, error }, error ? 503 : 200);
  });
  app.use(checkCaller(site));
  app.on("ALL", ["/mcp", "/mcp/"], mcp.authenticate, bodyLimit({ maxSize: MAX_REQUEST_BYTES }), mcp.handle);
  app.use(bodyLimit({ maxSize: 64 * KIB }));
  app.get("/", (context) => context.redirect("/console"));
  app.get("/downloads/:token", (context) => downloads.serve(context, context.req.param("token")));
  for (const router of routers) app.route("/", router);
  return app;
}
