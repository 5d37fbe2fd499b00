// What the sandbox holds in a token's place. It has the token's shape, since programs check that, and none of its secret.
import { randomInt } from "node:crypto";

/** The public start of a token, which says what kind it is. */
const PREFIX = /^(sk-ant-[a-z]{3,5}\d\d-|sk-proj-|github_pat_|[sr]k_(live|test)_|AIza|[a-z]{2,5}[_-](?=.{20}))/;
const HEX = "0123456789abcdef";
const ALPHANUMERIC = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
/** Another user of a shared loopback must not be able to guess it. */
const MIN_RANDOM = 16;
const USUAL_LENGTH = 36;
/** It tells a reader what this is. Claude Code also remembers a key by its last 20 characters, and asks about a new one. */
export const STAND_IN_ENDING = "PaddockStandInNoAuth";

/** A token that a command gives is not known until it is granted, so `usualPrefix` is all that there is to go by. */
export function standInFor(token: string | undefined, usualPrefix: string = ""): string {
  const prefix = token === undefined ? usualPrefix : (PREFIX.exec(token)?.[0] ?? "");
  const secret = token?.slice(prefix.length);
  const length = Math.max(MIN_RANDOM, secret?.length ?? USUAL_LENGTH);
  const alphabet = /^[\da-f]+$/.test(secret ?? "") ? HEX : ALPHANUMERIC;
  const ending = alphabet !== HEX && length >= MIN_RANDOM + STAND_IN_ENDING.length ? STAND_IN_ENDING : "";
  const random = Array.from({ length: length - ending.length }, () => alphabet.charAt(randomInt(alphabet.length)));
  return prefix + random.join("") + ending;
}
