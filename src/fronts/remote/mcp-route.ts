import { createMcpHandler } from "@modelcontextprotocol/server";
import * as z from "zod";
import { PaddockError } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { MAX_REQUEST_BYTES } from "../../base/limits.ts";
import type { Routes } from "../mcp/routing.ts";
import { createServer } from "../mcp/server.ts";
import type { SignIns } from "./oauth/sign-ins.ts";
import { clientOf, type Principal, principalOf, principalSchema } from "./principals.ts";
import { bearerOf, type Site, type WebContext } from "./requests.ts";

const REVOKED = new PaddockError("denied_by_user", "This client has been revoked.", "The person can sign it in again.");

const cancellationSchema = z.object({
  method: z.literal("notifications/cancelled"),
  params: z.object({ requestId: z.union([z.string(), z.number()]) }),
});

function challenge(context: WebContext, site: Site): Response {
  const fields = [
    ...(bearerOf(context.env.incoming) ? ['error="invalid_token"'] : []),
    site.environment.authMode === "oauth"
      ? `resource_metadata="${site.baseUrl(context)}/.well-known/oauth-protected-resource/mcp", scope="mcp"`
      : 'realm="paddock"',
  ];
  context.header("WWW-Authenticate", `Bearer ${fields.join(", ")}`);
  return context.json({ error: "invalid_token", error_description: "A valid bearer token is needed." }, 401);
}

export interface McpRoute {
  /** Runs before the body is read, so that a stranger cannot make the server hold 32 MiB. */
  authenticate: (context: WebContext, next: () => Promise<void>) => Promise<Response | void>;
  handle: (context: WebContext) => Promise<Response>;
  close(): Promise<void>;
}

export function mcpRoute(site: Site, signIns: SignIns, routesFor: (signIn: string) => Routes): McpRoute {
  const principals = new WeakMap<object, Principal>();
  const calls = new Map<AbortController, string>();
  const handler = createMcpHandler(
    ({ era, authInfo }) =>
      createServer(routesFor(authInfo?.clientId ?? ""), {
        identify: (claimedName) => clientOf(principalSchema.parse(authInfo?.extra), claimedName),
        // Only the newest protocol cancels by closing the connection. An older client may just have lost it.
        isGone: () => era === "legacy",
        track(id, controller) {
          calls.set(controller, `${authInfo?.clientId} ${id}`);
          return () => calls.delete(controller);
        },
      }),
    { maxRequestBodySize: MAX_REQUEST_BYTES },
  );

  signIns.on("revoked", ({ id }) => {
    for (const [controller, key] of calls) if (key.startsWith(`${id} `)) controller.abort(REVOKED);
  });

  return {
    async authenticate(context, next) {
      const principal = await principalOf(context, site, signIns);
      if (principal === undefined) return challenge(context, site);
      principals.set(context.env.incoming, principal);
      return next();
    },
    async handle(context) {
      const principal = principals.get(context.env.incoming);
      const clientId = principal?.id ?? "";
      const parsedBody = context.req.method === "POST" ? parseJson(await context.req.text()) : undefined;
      if (context.req.method === "POST" && parsedBody === undefined)
        return context.json(
          { jsonrpc: "2.0", id: null, error: { code: -32_700, message: "Parse error: the body is not JSON" } },
          400,
        );
      // An older client's cancellation comes as a request of its own. Two processes may use one id: then neither is hit.
      const cancelled = cancellationSchema.safeParse(parsedBody).data?.params.requestId;
      const meant = cancelled === undefined ? [] : [...calls].filter(([, key]) => key === `${clientId} ${cancelled}`);
      if (meant.length === 1) meant[0]?.[0].abort();
      return handler.fetch(context.req.raw, {
        parsedBody,
        authInfo: { token: "", clientId, scopes: [], extra: principal },
      });
    },
    close: () => handler.close(),
  };
}
