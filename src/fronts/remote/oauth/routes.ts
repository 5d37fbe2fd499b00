import { Hono } from "hono";
import { parseJson } from "../../../base/json.ts";
import { type PinGate, RateLimit } from "../limits.ts";
import type { Site, Web } from "../requests.ts";
import { authorizeHandler, checkResource } from "./authorize.ts";
import { AUTH_METHODS, type Clients } from "./clients.ts";
import { OAuthError, parametersOf } from "./errors.ts";
import type { SignIns } from "./sign-ins.ts";

function serverMetadata(issuer: string): object {
  return {
    issuer,
    authorization_endpoint: `${issuer}/oauth/authorize`,
    token_endpoint: `${issuer}/oauth/token`,
    registration_endpoint: `${issuer}/oauth/register`,
    revocation_endpoint: `${issuer}/oauth/revoke`,
    scopes_supported: ["mcp", "offline_access"],
    response_types_supported: ["code"],
    grant_types_supported: ["authorization_code", "refresh_token"],
    code_challenge_methods_supported: ["S256"],
    token_endpoint_auth_methods_supported: AUTH_METHODS,
    revocation_endpoint_auth_methods_supported: AUTH_METHODS,
    client_id_metadata_document_supported: true,
    authorization_response_iss_parameter_supported: true,
  };
}

export function oauthRoutes(site: Site, clients: Clients, signIns: SignIns, gate: PinGate): Hono<Web> {
  const app = new Hono<Web>();
  const registrations = new RateLimit({ each: 60, overall: 600, windowMs: 60_000 });
  app.onError((error, context) => {
    if (!(error instanceof OAuthError)) throw error;
    if (error.status === 401) context.header("WWW-Authenticate", 'Basic realm="paddock"');
    return context.json({ error: error.error, error_description: error.message }, error.status);
  });

  for (const suffix of ["", "/mcp"]) {
    app.get(`/.well-known/oauth-authorization-server${suffix}`, (context) =>
      context.json(serverMetadata(site.baseUrl(context))),
    );
    app.get(`/.well-known/oauth-protected-resource${suffix}`, (context) => {
      const issuer = site.baseUrl(context);
      return context.json({
        resource: `${issuer}/mcp`,
        resource_name: "Paddock",
        authorization_servers: [issuer],
        scopes_supported: ["mcp"],
        bearer_methods_supported: ["header"],
      });
    });
  }

  app.post("/oauth/register", async (context) => {
    const wait = registrations.take(site.caller(context));
    if (wait === 0) return context.json(await clients.register(parseJson(await context.req.text())), 201);
    context.header("Retry-After", String(wait));
    throw new OAuthError("too_many_requests", "Too many registrations.", 429);
  });

  app.on(["GET", "POST"], "/oauth/authorize", authorizeHandler(site, clients, signIns, gate));

  app.post("/oauth/token", async (context) => {
    const parameters = parametersOf(await context.req.text());
    const { grant_type, refresh_token, code, resource } = parameters;
    if (grant_type !== "authorization_code" && grant_type !== "refresh_token")
      throw new OAuthError(
        grant_type ? "unsupported_grant_type" : "invalid_request",
        "grant_type must be authorization_code or refresh_token, in a form-encoded body.",
      );
    const clientId = await clients.authenticate(parameters, context.req.header("Authorization"));
    checkResource(resource, site.baseUrl(context));
    if (grant_type === "authorization_code" && code) return context.json(await signIns.redeem(clientId, parameters));
    if (grant_type === "refresh_token" && refresh_token)
      return context.json(await signIns.refresh(clientId, refresh_token));
    throw new OAuthError("invalid_request", "The code or the refresh token is missing.");
  });

  app.post("/oauth/revoke", async (context) => {
    const { token } = parametersOf(await context.req.text());
    if (!token) throw new OAuthError("invalid_request", "token is missing.");
    await signIns.revokeToken(token);
    return context.body(null, 200);
  });
  return app;
}
