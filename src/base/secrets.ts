import { hash, randomBytes, timingSafeEqual } from "node:crypto";

export const digestOf = (content: Buffer | string): string => hash("sha256", content, "hex");

export const randomToken = (): string => randomBytes(32).toString("base64url");

/** Takes the same time whatever the two hold. */
export function isSecret(offered: string, secret: string): boolean {
  return timingSafeEqual(Buffer.from(digestOf(offered)), Buffer.from(digestOf(secret)));
}
