// Where secrets live, as data. A path starts at the home folder, or at a variable that relocates it.
import { delimiter, isAbsolute, join } from "node:path";
import type { Variables } from "./environment.ts";

// prettier-ignore
const HIDDEN: Record<string, string[]> = {
  keys: ["~/.ssh", "~/.gnupg", "$GNUPGHOME", "~/.pki", "~/.password-store", "$PASSWORD_STORE_DIR", "$CONFIG/sops", "$CONFIG/age"],
  "cloud and cluster": [
    "~/.aws", "$AWS_SHARED_CREDENTIALS_FILE", "~/.azure", "$AZURE_CONFIG_DIR", "$CONFIG/gcloud", "$CLOUDSDK_CONFIG",
    "$GOOGLE_APPLICATION_CREDENTIALS", "~/.gsutil", "~/.boto", "~/.s3cfg", "~/.oci", "~/.kube", "$KUBECONFIG",
    "~/.docker/config.json", "$CONFIG/containers/auth.json", "$CONFIG/helm/registry", "$CONFIG/doctl", "$CONFIG/rclone",
    "~/.terraform.d/credentials.tfrc.json", "~/.terraformrc", "~/.vault-token", "~/.pulumi/credentials.json",
    "~/.fly/config.yml", "~/.cloudflared", "$CONFIG/.wrangler", "$CONFIG/netlify", "$DATA/com.vercel.cli", "~/.databrickscfg",
  ],
  "network and database logins": ["~/.netrc", "$NETRC", "~/.authinfo", "~/.pgpass", "~/.my.cnf", "~/.mylogin.cnf"],
  "package managers": [
    "~/.pypirc", "$CONFIG/pypoetry/auth.toml", "$DATA/uv/credentials", "~/.cargo/credentials", "~/.cargo/credentials.toml",
    "$CARGO_HOME/credentials", "$CARGO_HOME/credentials.toml", "~/.gem/credentials", "$DATA/gem/credentials",
    "$CONFIG/composer/auth.json", "~/.composer/auth.json", "~/.m2/settings-security.xml", "$CACHE/huggingface/token",
    "$CACHE/huggingface/stored_tokens", "~/.huggingface", "~/.kaggle",
  ],
  forges: ["~/.git-credentials", "$CONFIG/git/credentials", "$CONFIG/gh", "$GH_CONFIG_DIR", "$CONFIG/hub", "$CONFIG/glab-cli"],
  "agents' logins": [
    "~/.claude/.credentials.json", "~/.claude.json", "~/.claude.json.backup", "~/.claude/backups", "$CLAUDE_CONFIG_DIR/.credentials.json",
    "~/.codex/auth.json", "$CODEX_HOME/auth.json", "~/.gemini/oauth_creds.json", "~/.cursor/mcp.json", "~/.mcp-auth",
    "$CONFIG/Claude", "$CONFIG/Cursor", "$CONFIG/cursor", "$CONFIG/Code/User/globalStorage", "$CONFIG/github-copilot",
    "$DATA/opencode/auth.json", "~/Library/Application Support/Claude", "~/Library/Application Support/Cursor",
  ],
  "the Compose volume": ["$PADDOCK_CREDENTIALS"],
  Windows: ["~/AppData/Roaming/GitHub CLI", "~/AppData/Roaming/gcloud", "~/AppData/Roaming/Claude", "~/AppData/Roaming/Mozilla", "~/AppData/Roaming/Microsoft/Credentials", "~/AppData/Local/Google/Chrome", "~/AppData/Local/Microsoft/Edge"],
  keyrings: ["$DATA/keyrings", "$DATA/kwalletd", "$DATA/python_keyring", "$CONFIG/op", "$CONFIG/1Password", "$CONFIG/Bitwarden", "$CONFIG/Bitwarden CLI", "~/Library/Keychains"],
  "browser and mail profiles": [
    "~/.mozilla", "$CONFIG/mozilla", "~/.thunderbird", "$CONFIG/google-chrome", "$CONFIG/chromium", "$CONFIG/BraveSoftware",
    "$CONFIG/microsoft-edge", "$CONFIG/vivaldi", "$CONFIG/opera", "$CACHE/mozilla", "$CACHE/google-chrome", "$CACHE/chromium",
    "~/snap/firefox", "~/snap/chromium", "~/.var/app", "~/Library/Application Support/Google/Chrome",
    "~/Library/Application Support/Firefox", "~/Library/Safari", "~/Library/Cookies",
  ],
  histories: [
    "~/.bash_history", "~/.zsh_history", "~/.zhistory", "~/.zsh_sessions", "~/.sh_history", "$HISTFILE", "$DATA/fish/fish_history",
    "$DATA/atuin", "~/.python_history", "~/.node_repl_history", "~/.psql_history", "~/.mysql_history", "~/.sqlite_history", "~/.rediscli_history",
  ],
};

/** Files that mix settings with tokens. They appear without the tokens. */
// prettier-ignore
const MIXED = [
  "~/.npmrc", "$NPM_CONFIG_USERCONFIG", "~/.yarnrc", "~/.yarnrc.yml", "$CONFIG/pnpm/rc", "$CONFIG/pnpm/auth.ini", "~/.bunfig.toml",
  "$CONFIG/pip/pip.conf", "~/.pip/pip.conf", "$CONFIG/uv/uv.toml", "~/.condarc", "~/.cargo/config.toml",
  "~/.gradle/gradle.properties", "~/.m2/settings.xml", "~/.bundle/config", "~/.gitconfig", "$CONFIG/git/config",
];

const XDG: Record<string, [variable: string, usual: string]> = {
  $CONFIG: ["XDG_CONFIG_HOME", ".config"],
  $DATA: ["XDG_DATA_HOME", ".local/share"],
  $CACHE: ["XDG_CACHE_HOME", ".cache"],
};

/** Each place that a pattern can mean: where a variable points, then the usual place. */
export function expandLocation(pattern: string, home: string, variables: Variables): string[] {
  const [start = "", ...rest] = pattern.split("/");
  if (start === "~") return [join(home, ...rest)];
  const [variable, usual] = XDG[start] ?? [start.slice(1)];
  const bases = [...(variables[variable]?.split(delimiter) ?? []), ...(usual ? [join(home, usual)] : [])];
  // A variable that names the home folder itself would hide everything.
  return bases
    .filter((base) => isAbsolute(base))
    .map((base) => join(base, ...rest))
    .filter((path) => path !== home);
}

export interface SecretLocations {
  hidden: string[];
  mixed: string[];
}

export function secretLocations(home: string, variables: Variables): SecretLocations {
  const expand = (patterns: string[]): string[] =>
    patterns.flatMap((pattern) => expandLocation(pattern, home, variables));
  return { hidden: expand(Object.values(HIDDEN).flat()), mixed: expand(MIXED) };
}
