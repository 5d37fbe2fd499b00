// What a secret looks like, by its name or by its shape. Every repeat is bounded or anchored, since an agent may have
// written the text.

// Whole words only, so that GIT_AUTHOR_NAME and TOKENIZERS_PARALLELISM stay.
const SECRET_WORD = /(^|_)(KEYS?|PAT|PIN|PW|PSK|AUTH|BEARER|COOKIES?|CREDS|DSN|JWT|WEBHOOK)(_|$)/i;
// These also end a longer word, as in SSHPASS and PGPASSWORD.
const SECRET_ENDING =
  /(TOKENS?|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|PASSCODE|(?<!BY|COM|ASK)PASS|CREDENTIALS?|AUTHORIZATION|(API|APP|ACCESS|AUTH|LICENSE|MASTER|PRIVATE|SECRET|SIGNING)KEY)\d*(_|$)/i;
const OTHER_SECRET_NAME = /_PWD$|^(BW|OP)_SESSION|SSHPASS/i;
/** A limit such as CLAUDE_CODE_MAX_OUTPUT_TOKENS. */
const COUNT = /(^|_)MAX_(\w+_)?TOKENS$/i;

/** For the name of a variable. */
export function isSecretName(name: string): boolean {
  return (SECRET_WORD.test(name) || SECRET_ENDING.test(name) || OTHER_SECRET_NAME.test(name)) && !COUNT.test(name);
}

/** For the key of a setting, which may be spelled `smtpPass`, `smtppass` or `smtp-pass`. */
export function isSecretKey(key: string): boolean {
  const words = key.replace(/([a-z\d])([A-Z])/g, "$1_$2").replace(/\W/g, "_");
  return isSecretName(words) || /(key|pwd|auth|auth_?ident|extra_?headers?)$/i.test(words);
}

const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----[^'"]*?(-----END [A-Z ]{0,60}-----|(?=['"])|$)/g;
const KNOWN_TOKEN =
  /\b((gh[pousr]_|github_pat_|glpat-|sk-(ant|proj)-|[sr]k_live_|xox[abp]-|pypi-AgE|AGE-SECRET-KEY-)[\w-]{10,}|(npm_|hf_|sk-)[A-Za-z\d]{32,}|AIza[\w-]{35}|eyJ[\w-]{10,200}\.eyJ[\w.-]+)/g;

// A port and then a path is no password, as in https://example.com:8443/@scope.
const URL_PASSWORD = /:\/\/[^\s/:"']{0,256}:(?!\d+\/)[^\s"/](?:(?!:\/\/)[^\s"]){0,4096}?@(?=[^\s@/"']*(?:[\s/"']|$))/g;
// A lone user name in a web URL is often a token. Bitbucket and Azure put a plain name into every clone URL.
const URL_USER = /(https?:\/\/)(?!([\w-]{1,64})@dev\.azure\.com\/\2\/)[^\s/"'?#]{1,4096}@(?!bitbucket\.org\/)/gi;
const URL_PARAMETER = /([?&](?:sig|signature|x-amz-signature|code)=)[^\s&;"'<$]+/gi;
/** Services that take their token as a part of the path. */
const URL_PATH_TOKEN =
  /(hooks\.slack\.com\/services\/\w+\/\w+\/|discord\.com\/api\/webhooks\/\d+\/|anaconda\.(?:org|com)\/t\/|dl\.cloudsmith\.io\/(?!public|basic)|fury\.io\/(?=\w{20}))[\w-]+/g;

const HEADER =
  /((?:authorization|cookie|-token|-key): *(?:(?:basic|bearer|token) +)?)(?![$\s]|(?:basic|bearer|token) )[^\s"'\\]+/gi;
const SSHPASS = /\b(sshpass +-p *)(?:'[^'\n]*'|"[^"\n]*"|[^\s"';]+)/g;
const CURL_LOGIN = /( (?:-u|--user) +["']?[\w.@-]{1,100}:)(?![$\d]+[\s"']|\$)[^\s"';]+/g;
const OPTION = /(?<![\w-])(--(?:[a-z]{1,20}-)?(?:password|passphrase|token|secret|api-key) +)(?![-$"'])[^\s"';)|&]+/g;
/** `name=value` in a query, a connection string, a JVM option or a command line. The name is looked at afterwards. */
const ASSIGNMENT =
  /((?:token|secret|pass|pwd|key|auth|credential)[\w.-]{0,40})=(?![$*%=])('[^'\s$][^'\n]*'(?!\w)|"[^"\s$][^"\n]*"(?!\w)|[^\s&;"'<>()`\\]+)/gi;

/** A value that cannot be a secret, whatever its name. */
export function isSwitch(value: string): boolean {
  return /^["']?(true|false|yes|no|on|off|none|auto|\d)["']?$/i.test(value.trim());
}

/** The pattern finds only the end of a name, which is much faster than trying every word. */
function withoutAssignedSecret(assignment: string, ending: string, value: string, index: number, text: string): string {
  const name = (/[\w.*-]*$/.exec(text.slice(Math.max(0, index - 60), index))?.[0] ?? "") + ending;
  // A key store is a file, `--key=2,3` sorts, and `*.key=90` is a colour for ls.
  const isHarmless = isSwitch(value) || /^\*|^--?(sort-)?key$|(file|path|dir|store|type)$/i.test(name);
  return isSecretKey(name.replace(/^-D/, "")) && !isHarmless ? `${ending}=` : assignment;
}

/** The text without the secrets that can be told by their shape: in URLs, headers and options, and well-known tokens. */
export function removeSecrets(text: string): string {
  return text
    .replace(PRIVATE_KEY, "")
    .replace(URL_PASSWORD, "://")
    .replace(URL_USER, "$1")
    .replace(URL_PARAMETER, "$1")
    .replace(URL_PATH_TOKEN, "$1withheld")
    .replace(HEADER, "$1withheld")
    .replace(SSHPASS, "$1withheld")
    .replace(CURL_LOGIN, "$1withheld")
    .replace(OPTION, "$1withheld")
    .replace(ASSIGNMENT, withoutAssignedSecret)
    .replace(KNOWN_TOKEN, "withheld");
}

export function holdsSecret(text: string): boolean {
  return removeSecrets(text) !== text;
}
