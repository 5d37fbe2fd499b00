// A `.env` file's values stay out of diffs, and so out of the timeline and the log. Its names show.
import { basename } from "node:path";
import { digestOf } from "../base/secrets.ts";

const SAMPLE = /\.(example|sample|template|dist|defaults)$/;
// Base64 in a value of several lines can look like a name with an empty value.
const ASSIGNMENT = /^\ufeff?\s*#?\s*(?:export\s+)?(?:[A-Z_][A-Z\d_]{0,62}\s*=|[A-Za-z_][\w.-]{0,62}\s*=(?=[^=\r]))\s*/;
const HIDDEN = "(hidden)";

export const isSample = (path: string): boolean => SAMPLE.test(path);

export function isEnvFile(path: string): boolean {
  const name = basename(path).toLowerCase();
  return /^\.env([._-]|$)|\.env$|^\.dev\.vars$/.test(name) && !isSample(name);
}

/** Each line keeps a tag of what it held, so that a diff still sees it change. `withoutTag` takes that off. */
export function hideValues(text: string): string {
  let openQuote: string | undefined;
  let isContinued = false;
  const lines = text.split("\n").map((line) => {
    if (line.trim() === "") return line;
    const name = openQuote || isContinued ? "" : (ASSIGNMENT.exec(line)?.[0] ?? "");
    const value = line.slice(name.length).replaceAll(/\\./g, "");
    isContinued = /\\\r?$/.test(line);
    const [first = ""] = value;
    if (openQuote) openQuote = value.includes(openQuote) ? undefined : openQuote;
    else if (name !== "" && "\"'`".includes(first) && !value.includes(first, 1)) openQuote = first || undefined;
    return `${name}${value.trim() === "" ? "" : HIDDEN}\0${digestOf(line)}`;
  });
  return lines.join("\n");
}

export const withoutTag = (line: string): string => line.replace(/\0.*/, "");

/** Whether a file tool's call names a `.env`: by its path, or in a header of its patch. */
export function namesEnvFile({ path, patch }: { path?: unknown; patch?: unknown }): boolean {
  const headers = typeof patch === "string" ? patch.match(/^(?:\*\*\*|---|\+\+\+|rename) .*/gm) : undefined;
  const words = headers?.flatMap((header) => header.split(/[\s"]+/)) ?? [];
  return (typeof path === "string" && isEnvFile(path)) || words.some(isEnvFile);
}
