// A name that is only the least far away misleads, so it is offered only when it looks like a slip.
import { distance } from "fastest-levenshtein";
import { nearest } from "../../base/nearest.ts";

const MAX_NAME_LENGTH = 64;
const LETTERS_FOR_EACH_SLIP = 4;

const snakeCase = (name: string): string =>
  name
    .replace(/(?<=[a-z])(?=[A-Z])|-/g, "_")
    .replace(/^_+/, "")
    .toLowerCase();
const sortedLetters = (name: string): string => name.split("").toSorted().join("");

function isNear(typed: string, name: string): boolean {
  const slips = Math.max(1, Math.floor(name.length / LETTERS_FOR_EACH_SLIP));
  const hasSwappedLetters = sortedLetters(typed) === sortedLetters(name);
  return name.startsWith(`${typed}_`) || hasSwappedLetters || distance(typed, name) <= slips;
}

export function nearName(key: string, names: readonly string[]): string | undefined {
  const typed = snakeCase(key.slice(0, MAX_NAME_LENGTH));
  const near = names.filter((name) => isNear(typed, name));
  return nearest(typed, near);
}
