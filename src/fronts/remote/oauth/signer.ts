import { createHmac } from "node:crypto";
import { type JWTPayload, jwtVerify, SignJWT } from "jose";

/** What is signed. Each has a key of its own, so none can pass for another. */
export type Purpose = "client" | "access" | "refresh";

export class Signer {
  readonly #secret: string;

  constructor(secret: string) {
    this.#secret = secret;
  }

  derive(label: string): Buffer {
    return createHmac("sha256", this.#secret).update(label).digest();
  }

  sign(purpose: Purpose, claims: JWTPayload): Promise<string> {
    return new SignJWT(claims).setProtectedHeader({ alg: "HS256" }).sign(this.derive(`${purpose} 1`));
  }

  /** Undefined for what is forged, expired, or meant for another audience. */
  verify(purpose: Purpose, token: string, audience?: string): Promise<JWTPayload | undefined> {
    return jwtVerify(token, this.derive(`${purpose} 1`), { algorithms: ["HS256"], audience }).then(
      ({ payload }) => payload,
      () => undefined,
    );
  }
}
