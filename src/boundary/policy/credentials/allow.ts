// Which requests may carry a token. A rule is worth only as much as the server's agreement on what a path means, so a
// path that servers read in different ways is refused whatever the rules say.
const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/** What is wrong with an entry of `allow`, which would otherwise be accepted and match nothing. */
export function faultOfRule(rule: string): string | undefined {
  const [, method = "", path = ""] = /^(\S+) (\/\S*)$/.exec(rule) ?? [];
  if (![...METHODS, "*"].includes(method)) return 'a rule is a method in capitals or *, and a path, as in "GET /v1/**"';
  if (/[?#]/.test(path)) return "a rule cannot limit the query";
  if (/[^/]\*\*|\*\*[^/]/.test(path)) return "** stands only for whole parts of a path, as in /v1/**";
  return /[{}]|\/:/.test(path) ? "* and ** are the only wildcards" : undefined;
}

const ENCODED_SLASH = /%2f/gi;
/** npm asks for a scoped package as `/@scope%2fname`. */
const NPM_SCOPE = /(?<=\/(?:@|%40)[\w.~-]+)%2f(?=[\w~-])/i;

function decoded(path: string): string | undefined {
  try {
    return decodeURIComponent(path);
  } catch {
    return undefined;
  }
}

/** Why two servers could take this path for two different ones. It does not look at encoded slashes. */
function ambiguityOf(path: string): string | undefined {
  // Some servers fold wide dots and slashes into plain ones.
  const plain = decoded(path)?.normalize("NFKC");
  if (plain === undefined || /[^!-~]/.test(path)) return "it is not encoded as a URL must be";
  if (/\/\.[. ]*(\/|$)/.test(plain)) return "it has . or .. as a part";
  if (plain.includes("//")) return "it has an empty part";
  if (/%[\da-f]{2}/i.test(plain)) return "it is encoded twice";
  return /[\\;?#\p{Cc}]/u.test(plain) ? "it holds one of \\ ; ? # or a control character" : undefined;
}

/** `*` stands for any part of one name, and `**` for any number of names. */
function matchesPath(pattern: string, path: string): boolean {
  const literal = (text: string): string => (decoded(text) ?? text).replace(/\W/g, "\\$&");
  const part = (name: string): string => (name === "**" ? "(/.*)?" : `/${name.split("*").map(literal).join("[^/]*")}`);
  return new RegExp(`^${pattern.split("/").filter(Boolean).map(part).join("")}/?$`, "s").test(decoded(path) ?? "");
}

/** An encoded slash parts two names for one server and not for another, so the rule must hold for both. */
function matches(rule: string, method: string, path: string): boolean {
  const [ruleMethod, pattern = ""] = rule.split(" ");
  const fitsMethod = ruleMethod === "*" || ruleMethod === method || (ruleMethod === "GET" && method === "HEAD");
  const fitsWith = (slash: string): boolean =>
    matchesPath(pattern.replace(ENCODED_SLASH, slash), path.replace(ENCODED_SLASH, slash));
  return fitsMethod && fitsWith("/") && fitsWith("\0");
}

/** Why a token may not go with this request, if it may not. `path` has no query. */
export function whyNotAllowed(allow: readonly string[] | undefined, method: string, path: string): string | undefined {
  if (method === "TRACE") return "TRACE asks a server to repeat the request";
  const ambiguity = ambiguityOf(path);
  if (ambiguity !== undefined) return `a server could read the path as another, since ${ambiguity}`;
  const rules = allow?.filter((rule) => matches(rule, method, path));
  const hasEncodedSlash = (text: string): boolean => text.search(ENCODED_SLASH) !== -1;
  if (hasEncodedSlash(path.replace(NPM_SCOPE, "")) && !rules?.some(hasEncodedSlash))
    return "a server could read the path as another, since it holds an encoded slash that no rule of `allow` spells out";
  return rules?.length === 0 ? `it allows only ${allow?.join(", ")}` : undefined;
}
