// What a masked `.env` file keeps of a value or a comment: only what is known to be harmless.
import { KIB } from "../../../base/limits.ts";
import { holdsSecret, isSecretKey } from "../secret-patterns.ts";

/** It needs no quotes in a shell, and no escapes in a URL. */
export const MASKED = "masked-by-paddock";

/** Longer text is masked unseen, which also bounds the time that the patterns take. */
const MAX_LENGTH = KIB;
/** A recovery phrase has twelve words or more. */
const MAX_WORDS = 11;
/** More short codes than `gpt-4o-2m` has look like a licence key. */
const MAX_CODES = 2;

const SECRET_PART = /secret|passw|pwd|mnemonic|phrase|private|credential/i;
const SECRET_WORD = /(^|[_.-])(salt|pepper|seed|hash|hmac|sig|signature|t?otp|code|licen[cs]e|card|cvv|sid)([_.-]|$)/i;
const MENTIONS_SECRET = /token|secret|pass|pw|key|auth|cred|login|\bpin\b|\bsalt\b|\bold\b|\bwas\b/i;

const SWITCH = /^(true|false|yes|no|on|off|null|none|0|1)?$/i;
const NUMBER = /^-?\d{1,20}(\.\d{1,10})?$/;
const REFERENCE = /\$\{[A-Z_][A-Z\d_]*\}/g;
/** What a sample file has in the place of a secret. */
const PLACEHOLDER =
  /^(<[a-z _-]+>|([a-z]{2,4}[_-]){0,2}(x{3,}|\.{3})|\*+|(your|my|change|replace|example|dummy)([ _-][a-z]{1,12}){1,6}|changeme|todo|password|pass|secret|postgres|root)$/i;

const WORD =
  /^(\p{Lu}?\p{Ll}{1,16}|\p{Lu}{1,16}|\p{Lo}{1,16}|\p{Ll}{0,12}(\p{Lu}\p{Ll}{2,15}){1,3}(\p{Lu}{2,3})?|\d{1,8})$/u;
const UNPRONOUNCEABLE = /[b-df-hj-np-tv-xz]{7}/i;
/** Such as `s3`, `utf8`, `k8s`, `512mb` and `HS256`. */
const CODE = /^([a-z]{1,4}\d{1,2}[a-z]?|\d{1,4}[a-zA-Z]{1,2}|[A-Z]{1,3}\d{1,3}|(sqlite|oauth|python|mysql)\d)$/;
const EMAIL = /^([\w.+-]+)@([\w-]+(?:\.[\w-]+)+)$/;
const HOST_NAME = /(host|hostname|domain|server|endpoint)s?$/i;
const HOST = /^([a-z\d-]+(\.[a-z\d-]+)+|\[?[\da-f]{0,4}(:[\da-f]{0,4}){2,7}\]?)(:\d{1,5})?$/;
const URL_HOSTS = /^(([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(,(?!$)|$))*$/i;
/** A password may hold any character, so the login reaches to the last `@`. */
const URL_PARTS = /^([a-z][a-z\d+.:-]{0,40}:\/\/)(?:(.*)@)?([^/?]*)([^?]*)(?:\?(.*))?$/;

export function isSecret(name: string): boolean {
  // As in API_KEY2 and appSalt.
  const words = name.replace(/\d+$/, "").replace(/([a-z])([A-Z])/g, "$1_$2");
  return isSecretKey(words) || SECRET_PART.test(words) || SECRET_WORD.test(words);
}

function isWord(word: string): boolean {
  return CODE.test(word) || (WORD.test(word) && !UNPRONOUNCEABLE.test(word));
}

/** Words, and the paths, hosts, versions and addresses that are made of them. */
function isPlain(text: string): boolean {
  const words = text
    .replace(EMAIL, "$1 $2")
    .replace(/:(?=\d{1,5}$)|^file:/g, " ")
    .split(/[ ._/~*+-]+/)
    .filter((word) => word !== "");
  const codes = words.filter((word) => CODE.test(word));
  if (words.length > MAX_WORDS || codes.length > MAX_CODES || !words.every(isWord)) return false;
  // No known secret is as short as one word, and to look for them is slow.
  return words.length <= 1 || !holdsSecret(text);
}

const withoutReferences = (text: string): string => text.replace(REFERENCE, "0");

function maskSecret(value: string, isSample: boolean): string {
  const isHarmless = SWITCH.test(withoutReferences(value)) || (isSample && PLACEHOLDER.test(value));
  return isHarmless ? value : MASKED;
}

function maskLogin(scheme: string, login: string, isSample: boolean): string {
  const [user = "", ...password] = login.split(":");
  // A lone name in a web URL is often a token.
  const isToken = password.join("") === "" && /^(http|ws)/.test(scheme);
  const shownUser = isToken || !isPlain(withoutReferences(user)) ? maskSecret(user, isSample) : user;
  return password.length === 0 ? shownUser : `${shownUser}:${maskSecret(password.join(":"), isSample)}`;
}

function maskParameter(parameter: string, isSample: boolean): string {
  const [, name, value] = /^([\w.-]+)=(.*)$/.exec(parameter) ?? [];
  if (name === undefined || value === undefined || !isPlainName(name)) return MASKED;
  return `${name}=${isSecret(name) || !isPlain(value) ? maskSecret(value, isSample) : value}`;
}

/** Undefined when the text is no URL. */
function maskUrl(text: string, isSample: boolean): string | undefined {
  const [, scheme, login, host = "", path = "", query] = URL_PARTS.exec(text) ?? [];
  if (scheme === undefined) return undefined;
  if (!URL_HOSTS.test(withoutReferences(host)) || holdsSecret(host)) return MASKED;
  const segments = path.split("/").map((segment) => (isPlain(withoutReferences(segment)) ? segment : MASKED));
  const parameters = query?.split("&").map((parameter) => maskParameter(parameter, isSample));
  return [
    scheme,
    login === undefined ? "" : `${maskLogin(scheme, login, isSample)}@`,
    host,
    holdsSecret(host + path) ? `/${MASKED}` : segments.join("/"),
    parameters ? `?${parameters.join("&")}` : "",
  ].join("");
}

/** A line of base64 can look like a name with an empty value. */
export function isPlainName(name: string): boolean {
  const isOneCase = name === name.toUpperCase() || name === name.toLowerCase();
  const isPart = (part: string): boolean =>
    part === "" || isWord(part) || (isOneCase && /^\d{0,2}[a-z]{1,24}(\d{1,4}[a-z]{0,8})?$/i.test(part));
  return name.split(/[_.-]/).every(isPart) && !holdsSecret(name);
}

/** `value` has no quotes around it. In a sample, such as `.env.example`, the usual placeholders stay too. */
export function maskValue(name: string, value: string, isSample: boolean): string {
  if (value.length > MAX_LENGTH || /[\r\n]/.test(value)) return MASKED;
  // The secret of a DSN is its login, where it has one.
  const hasLogin = value.includes("://") && value.includes("@");
  if (isSecret(hasLogin ? name.replace(/dsn/i, "URL") : name)) return maskSecret(value, isSample);
  if (NUMBER.test(value) || (HOST_NAME.test(name) && HOST.test(value))) return value;

  const isHarmless = (item: string): boolean => isPlain(withoutReferences(item)) || maskUrl(item, isSample) === item;
  const items = value.split(/, ?/);
  // A comma in a password would part the login from its `@`.
  if (!hasLogin && items.length <= MAX_WORDS && items.every(isHarmless)) return value;
  return maskUrl(value, isSample) ?? maskSecret(value, isSample);
}

/** A password can be a plain word, so a comment that speaks of one stays only in a sample. */
export function isHarmlessComment(comment: string, isSample: boolean): boolean {
  if (comment === "") return true;
  if (comment.length > MAX_LENGTH || holdsSecret(comment)) return false;
  if (!isSample && MENTIONS_SECRET.test(comment)) return false;
  return comment.split(/\s+/).every((piece) => {
    const bare = piece.replace(/^[#=("'`<[─-╿-]+|[#=)"'`>\].,:;!?─-╿—–&|-]+$/g, "");
    return isPlain(bare.replace(/['’]/, " ")) || maskUrl(bare, isSample) === bare;
  });
}
