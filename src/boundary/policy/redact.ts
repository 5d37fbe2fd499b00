export type Format =
  "git" | "npm" | "pip" | "yarn" | "conda" | "bundler" | "bun" | "uv" | "cargo" | "gradle" | "maven" | "shell";

const SECRET_KEY =
  /token|password|passphrase|passwd|secret|api.?key|private.?key|_auth\b|authident|extraheader|^(.*:)?key$/i;
// Bundler keys a login by its host, as BUNDLE_GEMS__EXAMPLE__COM.
const BUNDLER_LOGIN = /^BUNDLE_(?!MIRROR__|BUILD__|LOCAL__|GEM__)\w+__/;
const URL_LOGIN = /(?<=[a-z]:\/\/)(?!git@)[^\s/"']+@/gi;
const XML_SECRET = /<(password|passphrase|privateKey|value)>[^<]*<\/\1>/g;
const INLINE_SECRET = /\b(token|password)(\s*=\s*)"[^"]*"/g;

function holdsSecret(line: string): boolean {
  const key = /^[\s#;]*"?([^\s="<]+?)"?(\s*=|:?\s+\S)/.exec(line)?.[1];
  return key !== undefined && (SECRET_KEY.test(key) || BUNDLER_LOGIN.test(key));
}

export function hasUrlLogin(text: string): boolean {
  return /[a-z]:\/\/[^\s/:@]*:[^\s/]+@|https?:\/\/[^\s/]+@/i.test(text);
}

/** A settings file without its tokens. The settings, such as a scope's registry, stay. */
export function redact(text: string): string {
  return text
    .split(/(?<=\n)|(?<=\r)(?!\n)/)
    .filter((line) => !holdsSecret(line))
    .join("")
    .replace(URL_LOGIN, "")
    .replace(INLINE_SECRET, '$1$2""')
    .replace(XML_SECRET, "<$1></$1>");
}
