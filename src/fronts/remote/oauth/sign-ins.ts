// One sign-in for each consent. Its tokens name it, and are good only while its record stands.
import { createHash, randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import * as z from "zod";
import { digestOf, isSecret, randomToken } from "../../../base/secrets.ts";
import type { Locations } from "../../../os/locations.ts";
import { Records } from "../records.ts";
import type { Client } from "./clients.ts";
import { OAuthError } from "./errors.ts";
import type { Signer } from "./signer.ts";

const CODE_MS = 5 * 60_000;
const ACCESS_SECONDS = 3600;
const IDLE_MS = 90 * 86_400_000;

const signInSchema = z.object({
  version: z.literal(1),
  id: z.string(),
  /** The SHA-256 of the client's id. */
  client: z.string(),
  name: z.string(),
  issuer: z.string(),
  scope: z.string(),
  created: z.string(),
  expires: z.number(),
});
export type SignIn = z.output<typeof signInSchema>;

export interface Consent {
  client: Client;
  redirectUri: string;
  challenge: string;
  issuer: string;
  scope: string;
}

const invalidGrant = (description: string): OAuthError => new OAuthError("invalid_grant", description);

export class SignIns extends EventEmitter<{ revoked: [SignIn] }> {
  readonly #signer: Signer;
  readonly #records: Records<SignIn>;
  readonly #codes = new Map<string, Consent & { id: string; used: boolean }>();

  constructor(signer: Signer, locations: Locations) {
    super();
    this.#signer = signer;
    this.#records = new Records(locations, "sign-ins", signInSchema);
  }

  issueCode(consent: Consent): string {
    const code = randomToken();
    this.#codes.set(code, { ...consent, id: randomUUID(), used: false });
    setTimeout(() => this.#codes.delete(code), CODE_MS).unref();
    return code;
  }

  // The refresh token is not rotated. Several processes of one client share it, and rotation would sign all but one out.
  async #tokensFor({ id, issuer, scope }: SignIn): Promise<object> {
    const iat = Math.floor(Date.now() / 1000);
    const access_token = await this.#signer.sign("access", {
      iss: issuer,
      aud: `${issuer}/mcp`,
      sub: id,
      scope,
      iat,
      exp: iat + ACCESS_SECONDS,
      jti: randomUUID(),
    });
    return {
      access_token,
      token_type: "Bearer",
      expires_in: ACCESS_SECONDS,
      refresh_token: await this.#signer.sign("refresh", { sub: id }),
      scope,
    };
  }

  redeem(
    clientId: string,
    { code = "", code_verifier = "", redirect_uri }: Record<string, string | undefined>,
  ): Promise<object> {
    const consent = this.#codes.get(code);
    if (!consent) throw invalidGrant("The code is unknown, or has expired.");
    const { id, client, issuer, scope, used } = consent;
    consent.used = true;
    // Somebody else has the code too, so what it gave is taken back.
    if (used) this.revoke(id);
    if (used) throw invalidGrant("The code has been used already.");
    if (client.client_id !== clientId || (redirect_uri ?? consent.redirectUri) !== consent.redirectUri)
      throw invalidGrant("The code was issued to another client or redirect URI.");
    if (!isSecret(createHash("sha256").update(code_verifier).digest("base64url"), consent.challenge))
      throw invalidGrant("The PKCE verifier is wrong.");
    const signIn: SignIn = {
      version: 1,
      id,
      client: digestOf(clientId),
      name: client.client_name,
      issuer,
      scope,
      created: new Date().toISOString(),
      expires: Date.now() + IDLE_MS,
    };
    this.#records.set(id, signIn);
    return this.#tokensFor(signIn);
  }

  async #behind(purpose: "access" | "refresh", token: string, audience?: string): Promise<SignIn | undefined> {
    const id = (await this.#signer.verify(purpose, token, audience))?.sub;
    return id === undefined ? undefined : this.#records.get(id);
  }

  async refresh(clientId: string, token: string): Promise<object> {
    const signIn = await this.#behind("refresh", token);
    if (signIn?.client !== digestOf(clientId) || !this.#records.get(signIn.id))
      throw invalidGrant("The refresh token is unknown, revoked or expired.");
    this.#records.set(signIn.id, { ...signIn, expires: Date.now() + IDLE_MS });
    return this.#tokensFor(signIn);
  }

  verify(token: string, issuer: string): Promise<SignIn | undefined> {
    return this.#behind("access", token, `${issuer}/mcp`);
  }

  /** Either token ends the whole sign-in. Whoever holds one may do so. */
  async revokeToken(token: string): Promise<void> {
    const signIn = (await this.#behind("refresh", token)) ?? (await this.#behind("access", token));
    if (signIn) this.revoke(signIn.id);
  }

  revoke(id: string): void {
    const signIn = this.#records.get(id);
    if (signIn && this.#records.delete(id)) this.emit("revoked", signIn);
  }

  has(id: string): boolean {
    return this.#records.get(id) !== undefined;
  }

  list(): SignIn[] {
    return this.#records.all();
  }
}
