// The consent page. The request rides in the form's own URL, so an unanswered one costs no memory.
import { html } from "hono/html";
import { visible } from "../../../base/text.ts";
import { type PinGate, type PinRefusal, RateLimit } from "../limits.ts";
import { messagePage, pinPage } from "../pages.ts";
import type { Site, WebContext } from "../requests.ts";
import { type Client, type Clients, isDocumentId, matchesRedirect } from "./clients.ts";
import { OAuthError, parametersOf } from "./errors.ts";
import type { SignIns } from "./sign-ins.ts";

type Parameters = Record<string, string | undefined>;

/** Clients send the server's URL with or without its path. */
export function checkResource(resource: string | undefined, issuer: string): void {
  const href = resource !== undefined && URL.canParse(resource) ? new URL(resource).href.replace(/\/$/, "") : resource;
  if (href !== undefined && href !== issuer && href !== `${issuer}/mcp`)
    throw new OAuthError("invalid_target", `The resource here is ${issuer}/mcp.`);
}

function checkRequest(
  { response_type, code_challenge = "", code_challenge_method, resource }: Parameters,
  issuer: string,
): void {
  if (response_type !== "code") throw new OAuthError("unsupported_response_type", "response_type must be code.");
  if (code_challenge_method !== "S256" || !/^[\w-]{43}$/.test(code_challenge))
    throw new OAuthError("invalid_request", "PKCE with S256 is required.");
  checkResource(resource, issuer);
}

function consentPage(
  context: WebContext,
  query: string,
  { client_name, client_id }: Client,
  redirectUri: string,
  refusal?: PinRefusal,
): Promise<Response> {
  const { protocol, host } = new URL(redirectUri);
  const vouched = isDocumentId(client_id)
    ? `${new URL(client_id).host} publishes this name.`
    : "The client chose this name itself.";
  const intro = html`<p>
      <strong>${visible(client_name)}</strong> asks to read, edit and run things in this server's sessions. ${vouched}
    </p>
    <p>
      Access goes to <strong>${protocol.startsWith("http") ? host : `${protocol}//${host}`}</strong>. Go on only if you
      have just connected it yourself.
    </p>`;
  const buttons = html`<button class="primary" name="decision" value="allow">Allow</button>
    <button name="decision" value="deny" formnovalidate>Deny</button>`;
  return pinPage(context, "Connect to Paddock", `/oauth/authorize?${query}`, { intro, buttons }, refusal);
}

export function authorizeHandler(
  site: Site,
  clients: Clients,
  signIns: SignIns,
  gate: PinGate,
): (context: WebContext) => Promise<Response> {
  const fetches = new RateLimit({ each: 20, overall: 120, windowMs: 60_000 });

  async function decide(
    context: WebContext,
    query: string,
    client: Client,
    redirectUri: string,
  ): Promise<Response | Parameters> {
    const [parameters, issuer] = [parametersOf(query), site.baseUrl(context)];
    checkRequest(parameters, issuer);
    if (context.req.method !== "POST") return consentPage(context, query, client, redirectUri);
    const { pin = "", decision } = parametersOf(await context.req.text());
    if (decision === "deny") throw new OAuthError("access_denied", "The person said no.");
    const refusal = gate.refusal(pin, site.caller(context));
    if (refusal) return consentPage(context, query, client, redirectUri, refusal);
    return {
      code: signIns.issueCode({
        client,
        redirectUri,
        issuer,
        challenge: parameters.code_challenge ?? "",
        scope: parameters.scope ?? "mcp",
      }),
    };
  }

  return async (context) => {
    const query = new URL(context.req.url).search.slice(1);
    try {
      const { client_id = "", redirect_uri, state } = parametersOf(query);
      if (isDocumentId(client_id) && fetches.take(site.caller(context)) > 0)
        throw new OAuthError("slow_down", "Too many requests. Try again in a minute.", 429);
      const client = await clients.find(client_id);
      const redirectUri =
        redirect_uri ?? (client.redirect_uris.length === 1 ? client.redirect_uris[0] : undefined) ?? "";
      if (!client.redirect_uris.some((uri) => matchesRedirect(uri, redirectUri)))
        throw new OAuthError("invalid_request", "The redirect URI is not one that this client registered.");

      // From here on the client's own address is known, and errors go there.
      const outcome = await decide(context, query, client, redirectUri).catch((error: unknown) =>
        error instanceof OAuthError ? { error: error.error, error_description: error.message } : Promise.reject(error),
      );
      if (outcome instanceof Response) return outcome;
      const target = new URL(redirectUri);
      for (const [name, value] of Object.entries({ ...outcome, state, iss: site.baseUrl(context) }))
        if (value !== undefined) target.searchParams.set(name, value);
      return context.redirect(target.href, context.req.method === "POST" ? 303 : 302);
    } catch (error) {
      if (!(error instanceof OAuthError)) throw error;
      return messagePage(context, "This request cannot be used", error.message, error.status === 429 ? 429 : 400);
    }
  };
}
