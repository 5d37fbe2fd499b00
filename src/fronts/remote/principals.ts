// Who calls `/mcp`, and the name by which sessions know them.
import * as z from "zod";
import { isSecret } from "../../base/secrets.ts";
import { shortHash } from "../../os/locations.ts";
import { type Client, clientName } from "../../protocol/messages.ts";
import type { SignIns } from "./oauth/sign-ins.ts";
import { bearerOf, type Site, type WebContext } from "./requests.ts";

/** An OAuth sign-in, with its client's registered name, or else the way of authentication that all callers share. */
export const principalSchema = z.object({ id: z.string(), name: z.string().optional() });
export type Principal = z.output<typeof principalSchema>;

/** Who is calling. Undefined for nobody who may. */
export async function principalOf(context: WebContext, site: Site, signIns: SignIns): Promise<Principal | undefined> {
  const { authMode, token } = site.environment;
  const bearer = bearerOf(context.env.incoming) ?? "";
  if (authMode === "oauth") return signIns.verify(bearer, site.baseUrl(context));
  return authMode === "none" || isSecret(bearer, token) ? { id: authMode } : undefined;
}

/** Requests are stateless, so an older client's `initialize` is long forgotten when it calls. */
export function clientOf(principal: Principal, claimedName?: string): Client {
  const name = clientName(claimedName ?? principal.name);
  // Callers who share a token, or need none, differ only by their names.
  const isShared = principal.name === undefined;
  return { id: shortHash(isShared ? `${principal.id} ${name}` : principal.id), name };
}
