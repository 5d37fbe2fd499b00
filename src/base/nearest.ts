import { distance } from "fastest-levenshtein";

/** The candidate that `word` most likely stands for. One that it begins counts as close. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const typed = word.slice(0, 256);
  const score = (candidate: string): number => (candidate.startsWith(typed) ? 1 : distance(typed, candidate));
  return candidates.toSorted((a, b) => score(a) - score(b))[0];
}
