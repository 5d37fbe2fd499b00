// Turns the ways in which models write a glob into one pattern for the names that a search shows.
import { isAbsolute, sep } from "node:path";
import { PaddockError } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import { isWithin, pathKey } from "../os/paths.ts";

interface Place {
  /** What is searched. */
  folder: string;
  cwd: string;
  home: string;
}

/** On Windows a backslash separates names, and escapes nothing. */
const withSlashes = (text: string): string => text.replaceAll(sep, "/");

/** Splits at the commas that are in no brackets, and at spaces or bars if each part has a wildcard. */
function splitList(glob: string): string[] {
  const parts = [""];
  let depth = 0;
  for (const token of glob.match(/\\.|./gs) ?? []) {
    if ("{[(".includes(token)) depth++;
    if ("}])".includes(token)) depth--;
    if (token === "," && depth === 0) parts.push("");
    else parts[parts.length - 1] += token;
  }
  if (parts.length > 1) return parts.map((part) => part.trim()).filter(Boolean);
  const words = glob.split(/[ |]+/);
  return words.every((word) => word.includes("*")) && !/[{[(]/.test(glob) ? words : [glob];
}

/** An absolute glob becomes one that starts with `./`, so that it does not match at every depth. */
function relativeGlob(glob: string, { folder, cwd, home }: Place): string {
  const full = glob.replace(/^~(?=\/)/, () => withSlashes(home)).replace(/\/$/, "/**");
  if (!isAbsolute(full)) return full;
  const base = [folder, cwd]
    .map((path) => withSlashes(path).replace(/\/?$/, "/"))
    .find((path) => pathKey(full.slice(0, path.length)) === pathKey(path));
  if (base !== undefined) return `./${full.slice(base.length)}`;
  // Files outside the session's folder are shown, and so matched, by their whole paths.
  if (!isWithin(folder, cwd)) return full;
  throw new PaddockError(
    "invalid_argument",
    `The glob ${clip(glob, 200)} is not below ${folder}, which is searched.`,
    "Give the folder as path, and a glob that is relative to it, such as *.ts or src/**.",
  );
}

/** Within braces, a pattern with no slash matches only at the top, and one that starts with `**` only below it. */
function alternativesOf(glob: string): string[] {
  const full = glob.includes("/") ? glob.replace(/^\.\//, "") : `**/${glob}`;
  return full.startsWith("**/") ? [full, full.slice("**/".length)] : [full];
}

export function searchGlob(given: string, place: Place): string {
  const glob = withSlashes(given);
  const parts = splitList(glob);
  const [only = glob] = parts;
  if (parts.length <= 1)
    return /^!(?!\()/.test(only) ? `!${relativeGlob(only.slice(1), place)}` : relativeGlob(only, place);
  if (parts.some((part) => part.startsWith("!"))) {
    const hint = "Give one glob that leaves files out, such as !*.{md,txt}, and narrow the search with path.";
    throw new PaddockError("invalid_argument", "A list of globs cannot have one that starts with !.", hint);
  }
  // The comma may be a part of a file's name.
  const whole = /^[^{[(/~]*,[^{[(/]*$/.test(glob) ? [glob.replaceAll(",", "[,]")] : [];
  return `{${[...parts.map((part) => relativeGlob(part, place)), ...whole].flatMap(alternativesOf).join(",")}}`;
}
