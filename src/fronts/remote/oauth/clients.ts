// A registered client's id is its own metadata, signed. So registration stores nothing: a flood of them costs no
// memory, pushes nobody out, and every client survives a restart.
import { randomBytes } from "node:crypto";
import * as z from "zod";
import { messageOf } from "../../../base/errors.ts";
import { jsonBytes } from "../../../base/json.ts";
import { isSecret } from "../../../base/secrets.ts";
import { clip } from "../../../base/text.ts";
import type { FetchDocument } from "./documents.ts";
import { OAuthError } from "./errors.ts";
import type { Signer } from "./signer.ts";

export const AUTH_METHODS = ["none", "client_secret_post", "client_secret_basic"] as const;
const LOOPBACK = /^(http:\/\/(?:localhost|127\.0\.0\.1|\[::1\]))(?::\d{1,5})?(?=[/?]|$)/;
const MAX_URI_BYTES = 2000;

function isRedirectUri(uri: string): boolean {
  if (!URL.canParse(uri) || /[#\s\p{Cc}]/u.test(uri) || new URL(uri).username) return false;
  // An app's own scheme, such as cursor://, is fine. One that a browser acts on itself is not.
  return (
    LOOPBACK.test(uri) ||
    !/^(http|javascript|data|vbscript|file|blob|about|ftp|wss?|view-source|filesystem):$/.test(new URL(uri).protocol)
  );
}

/** Exact, but for the port of a loopback address, which a native app picks afresh each time. */
export function matchesRedirect(registered: string, asked: string): boolean {
  return registered.replace(LOOPBACK, "$1") === asked.replace(LOOPBACK, "$1") && URL.canParse(asked);
}

const metadataSchema = z.object({
  redirect_uris: z
    .array(
      z.string().refine(isRedirectUri, "must be https, an app's own scheme, or http on the loopback, with no fragment"),
    )
    .min(1)
    .refine((uris) => jsonBytes(uris) <= MAX_URI_BYTES, "are too long"),
  client_name: z
    .string()
    .nullish()
    .transform((name) => clip(name ?? "An unnamed client", 100)),
  token_endpoint_auth_method: z
    .enum(AUTH_METHODS)
    .nullish()
    .transform((method) => method ?? "none"),
});

export type Client = z.output<typeof metadataSchema> & { client_id: string };

function parseMetadata(value: unknown): z.output<typeof metadataSchema> {
  const { data, error } = metadataSchema.safeParse(value);
  if (data) return data;
  const [issue] = error.issues;
  throw new OAuthError(
    issue?.path[0] === "redirect_uris" ? "invalid_redirect_uri" : "invalid_client_metadata",
    `${issue?.path.join(".") || "The body"}: ${issue?.message}`,
  );
}

export const isDocumentId = (id: string): boolean => id.startsWith("https://");

export class Clients {
  readonly #signer: Signer;
  readonly #fetchDocument: FetchDocument;

  constructor(signer: Signer, fetchDocument: FetchDocument) {
    this.#signer = signer;
    this.#fetchDocument = fetchDocument;
  }

  #secretOf(id: string): string {
    return this.#signer.derive(`secret of ${id}`).toString("base64url");
  }

  async register(body: unknown): Promise<object> {
    const metadata = parseMetadata(body);
    const client_id = await this.#signer.sign("client", { ...metadata, jti: randomBytes(9).toString("base64url") });
    const secret =
      metadata.token_endpoint_auth_method === "none"
        ? {}
        : { client_secret: this.#secretOf(client_id), client_secret_expires_at: 0 };
    const abilities = { grant_types: ["authorization_code", "refresh_token"], response_types: ["code"] };
    return { client_id, client_id_issued_at: Math.floor(Date.now() / 1000), ...secret, ...metadata, ...abilities };
  }

  async find(id: string): Promise<Client> {
    if (!isDocumentId(id)) {
      const claims = await this.#signer.verify("client", id);
      if (claims) return { ...parseMetadata(claims), client_id: id };
      throw new OAuthError(
        "invalid_client",
        "This client is not registered here. Remove the connector, and add it again.",
        401,
      );
    }
    try {
      const document = z
        .looseObject({ client_id: z.literal(id) })
        .safeParse(await this.#fetchDocument(new URL(id))).data;
      if (!document) throw new Error("it does not name its own URL as client_id");
      return { ...parseMetadata({ ...document, token_endpoint_auth_method: "none" }), client_id: id };
    } catch (error) {
      throw new OAuthError(
        "invalid_client",
        `The client's metadata document cannot be used: ${messageOf(error)}.`,
        401,
      );
    }
  }

  /** The id of the client that makes a token request. One with a document is public, and PKCE binds its code. */
  async authenticate(
    parameters: Record<string, string | undefined>,
    authorization: string | undefined,
  ): Promise<string> {
    const login = Buffer.from(/^Basic +(\S+)$/i.exec(authorization ?? "")?.[1] ?? "", "base64").toString();
    const [id = "", secret = ""] = login
      ? login.split(":").map((part) => new URLSearchParams(`v=${part}`).get("v") ?? "")
      : [parameters.client_id, parameters.client_secret];
    if (
      isDocumentId(id) ||
      (await this.find(id)).token_endpoint_auth_method === "none" ||
      isSecret(secret, this.#secretOf(id))
    )
      return id;
    throw new OAuthError("invalid_client", "The client's secret is wrong.", 401);
  }
}
