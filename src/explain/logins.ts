// How programs say that they have no login, and where each looks for one. Each wording is particular to its program,
// so that a 401 in a project's own tests is not laid to a withheld token.

export interface Login {
  error: RegExp;
  /** What the command must hold, where the error does not tell the program. */
  command?: RegExp;
  /** Spelled as in the list of secrets. A relative one lies in the command's folder. */
  files: string[];
  /** The variables that the program reads by itself. */
  variables?: RegExp;
}

const NETRC = ["$NETRC", "~/.netrc"];
const NPMRC = [".npmrc", "$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig", "~/.npmrc"];
const UNAUTHORIZED = /\b401\b|unauthori[sz]ed/i;

// prettier-ignore
export const LOGINS: Login[] = [
  { error: /\b(E401|ENEEDAUTH)\b/, files: NPMRC, variables: /^npm_config_.*(auth|password)/i },
  { error: /ERR_PNPM_[^]{0,500}(_401|\b401\b|UNAUTHORIZED)/, files: [...NPMRC, "$CONFIG/pnpm/auth.ini", "$CONFIG/pnpm/rc"], variables: /^p?npm_config_.*(auth|password)/i },
  { error: /YN0041|YN0033|Request failed \\?"401/, files: [".yarnrc.yml", "~/.yarnrc.yml", ...NPMRC], variables: /^YARN_NPM_AUTH/ },
  { error: /GET \S+ - 401/, files: ["bunfig.toml", "~/.bunfig.toml", ...NPMRC] },
  { error: /401 Error, Credentials|User for \S+: |HTTP error 401/, files: ["$PIP_CONFIG_FILE", "$CONFIG/pip/pip.conf", "~/.pip/pip.conf", ...NETRC], variables: /^PIP_(EXTRA_)?INDEX_URL$/ },
  { error: UNAUTHORIZED, command: /\buvx\b|\buv +(add|sync|lock|pip|tool|publish)/, files: ["$CONFIG/uv/uv.toml", "$DATA/uv/credentials", ...NETRC], variables: /^UV_.*(INDEX|PUBLISH)/ },
  { error: /Authorization error accessing/, files: ["$CONFIG/pypoetry/auth.toml", ...NETRC], variables: /^POETRY_(HTTP_BASIC|PYPI_TOKEN)/ },
  { error: /\b40[13]\b|Credential not found/, command: /\btwine\b/, files: ["~/.pypirc"], variables: /^TWINE_/ },
  { error: /CondaHTTPError: HTTP 401|libmamba.{0,300}\b401\b/, files: ["~/.condarc", "~/.mambarc", ...NETRC] },
  { error: /no token found|token rejected|credentials\.toml|, got 401/, files: ["$CARGO_HOME/credentials.toml", "~/.cargo/credentials.toml", "~/.cargo/credentials", "~/.cargo/config.toml"], variables: /^CARGO_REGISTR.*TOKEN$/ },
  { error: /reading \S+: 401/, files: NETRC, variables: /^GO(PROXY|AUTH)$/ },
  { error: /(transfer|deploy) .{0,600}(status( code)?: 401|401 Unauthorized|Not authorized)/i, files: ["~/.m2/settings.xml", "~/.m2/settings-security.xml"] },
  { error: /Received status code 401|values for credentials|properties are missing for '\S+' credentials/, files: ["$GRADLE_USER_HOME/gradle.properties", "~/.gradle/gradle.properties"], variables: /^ORG_GRADLE_PROJECT_/ },
  { error: /Authentication is required for|Bad username or password for/, files: ["~/.bundle/config"], variables: /^BUNDLE_/ },
  { error: /\b401\b|\.netrc error/, command: /\bcurl\b.* (-[a-zA-Z]*n|--netrc)|\bwget\b/, files: NETRC },
  { error: /fe_sendauth: no password supplied|Password for user \S+: /, files: ["$PGPASSFILE", "~/.pgpass"], variables: /^PGPASSWORD$/ },
  { error: /using password: NO/, files: ["~/.my.cnf", "~/.mylogin.cnf"], variables: /^MYSQL_PWD$/ },
  { error: /NOAUTH Authentication required/, files: [], variables: /^REDISCLI_AUTH$/ },
  { error: /Unable to locate credentials|Could not load credentials from any|NoCredentialProviders|config profile \(.{0,100}\) could not be found/, files: ["$AWS_SHARED_CREDENTIALS_FILE", "~/.aws"], variables: /^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)$/ },
  { error: /gcloud auth (application-default )?login|DefaultCredentialsError/, files: ["$GOOGLE_APPLICATION_CREDENTIALS", "$CONFIG/gcloud"], variables: /^GOOGLE_APPLICATION_CREDENTIALS$/ },
  { error: /could not read (Username|Password) for 'http|Authentication failed for 'http/, files: ["~/.git-credentials", "$CONFIG/git/credentials", "$GH_CONFIG_DIR", "$CONFIG/gh", ...NETRC], variables: /^(GH|GITHUB)_TOKEN$/ },
  { error: /gh auth login/, files: ["$GH_CONFIG_DIR", "$CONFIG/gh"], variables: /^(GH|GITHUB)_TOKEN$/ },
  { error: /no basic auth credentials|may require 'docker login'/, files: ["$DOCKER_CONFIG/config.json", "~/.docker/config.json"] },
  { error: /localhost:8080/, command: /\b(kubectl|helm)\b/, files: ["$KUBECONFIG", "~/.kube"] },
];
