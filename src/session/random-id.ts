import { randomBytes } from "node:crypto";

/** 80 random bits. With no `-`, it is never taken for an option, and a double click selects it. */
export function randomSessionId(): string {
  return Array.from(randomBytes(16), (byte) => "abcdefghijkmnpqrstuvwxyz23456789".charAt(byte % 32)).join("");
}
