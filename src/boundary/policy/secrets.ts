// Where secrets live, as data. A path starts at the root, at the home folder, or at a variable that relocates it.
import { delimiter, isAbsolute, join } from "node:path";
import type { Variables } from "./environment.ts";
import type { Format } from "./redact/index.ts";

/** Keys, logins and histories. They are hidden whole, and so is what a symlink in one of these folders leads to. */
// prettier-ignore
const CREDENTIALS: Record<string, string[]> = {
  keys: [
    "~/.ssh", "~/.gnupg", "$GNUPGHOME", "~/.pki", "~/.password-store", "$PASSWORD_STORE_DIR", "$CONFIG/sops", "$CONFIG/age",
    "$SOPS_AGE_KEY_FILE",
  ],
  "cloud and cluster": [
    "~/.aws", "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE", "~/.azure", "$AZURE_CONFIG_DIR", "$CONFIG/gcloud",
    "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS", "~/.gsutil", "~/.boto", "~/.s3cfg", "~/.oci", "~/.kube", "$KUBECONFIG",
    "~/.docker/config.json", "$DOCKER_CONFIG/config.json", "$CONFIG/containers/auth.json", "$CONFIG/helm/registry",
    "$CONFIG/doctl", "$CONFIG/rclone", "~/.terraform.d/credentials.tfrc.json", "~/.terraformrc", "~/.vault-token",
    "~/.pulumi/credentials.json", "~/.fly/config.yml", "~/.cloudflared", "$CONFIG/.wrangler", "$CONFIG/netlify",
    "$DATA/com.vercel.cli", "~/.databrickscfg",
  ],
  "network and database logins": [
    "~/.netrc", "~/_netrc", "$NETRC", "~/.authinfo", "~/.pgpass", "$PGPASSFILE", "~/.pg_service.conf", "~/.my.cnf", "~/.mylogin.cnf",
  ],
  "package managers": [
    "~/.pypirc", "$CONFIG/pypoetry/auth.toml", "$DATA/uv/credentials", "~/.cargo/credentials", "~/.cargo/credentials.toml",
    "$CARGO_HOME/credentials", "$CARGO_HOME/credentials.toml", "~/.gem/credentials", "$DATA/gem/credentials",
    "$CONFIG/composer/auth.json", "~/.composer/auth.json", "~/.m2/settings-security.xml", "$CACHE/huggingface/token",
    "$CACHE/huggingface/stored_tokens", "~/.huggingface", "~/.kaggle",
  ],
  forges: ["~/.git-credentials", "$CONFIG/git/credentials", "$CONFIG/gh", "$GH_CONFIG_DIR", "$CONFIG/hub", "$CONFIG/glab-cli"],
  "agents' logins": [
    "~/.claude.json", "~/.claude.json.backup", "~/.cursor/mcp.json", "~/.mcp-auth", "$CONFIG/github-copilot", "$DATA/opencode/auth.json",
  ],
  "the Compose volume": ["$PADDOCK_CREDENTIALS"],
  keyrings: ["$DATA/keyrings", "$DATA/kwalletd", "$DATA/python_keyring", "$CONFIG/op", "~/Library/Keychains"],
  histories: [
    "~/.bash_history", "~/.zsh_history", "~/.zhistory", "~/.zsh_sessions", "~/.sh_history", "$HISTFILE", "$DATA/fish/fish_history",
    "$DATA/atuin", "~/.python_history", "~/.node_repl_history", "~/.psql_history", "~/.mysql_history", "~/.sqlite_history", "~/.rediscli_history",
  ],
};

const inFolders = (folders: string[], names: string[]): string[] =>
  folders.flatMap((folder) => names.map((name) => `${folder}/${name}`));

/** What applications keep for themselves. It is hidden whole, and too large to search for symlinks below its top. */
// prettier-ignore
const APP_DATA: Record<string, string[]> = {
  // A snapshot of the shell holds every variable, and a transcript all that a command printed.
  "agents' logins, snapshots and transcripts": [
    ...inFolders(["~/.claude", "$CLAUDE_CONFIG_DIR"], [
      ".credentials.json", ".claude.json", "settings.json", "settings.local.json", "backups", "shell-snapshots", "session-env",
      "history.jsonl", "projects", "file-history", "paste-cache", "debug", "ide",
    ]),
    ...inFolders(["~/.codex", "$CODEX_HOME"], [
      "auth.json", ".credentials.json", ".env", "config.toml", "shell_snapshots", "history.jsonl", "sessions", "archived_sessions", "log",
    ]),
    ...inFolders(["~/.gemini", "$GEMINI_CLI_HOME/.gemini", "~/.qwen"], [
      "oauth_creds.json", "mcp-oauth-tokens.json", ".env", "settings.json", "tmp", "history",
    ]),
    ...inFolders(["$DATA/opencode"], ["mcp-auth.json", "storage", "snapshot", "log", "opencode.db", "opencode.db-wal"]),
    ...inFolders(["~/.copilot"], ["config.json", "mcp-config.json", "session-state", "logs"]),
    "~/.cursor/chats", "~/.cursor/projects", "~/.aider.conf.yml",
    "$CONFIG/Claude", "$CONFIG/Cursor", "$CONFIG/cursor", "$CONFIG/Code/User/globalStorage",
    "~/Library/Application Support/Claude", "~/Library/Application Support/Cursor",
  ],
  "password managers": ["$CONFIG/1Password", "$CONFIG/Bitwarden", "$CONFIG/Bitwarden CLI"],
  "browser and mail profiles": [
    "~/.mozilla", "$CONFIG/mozilla", "~/.thunderbird", "$CONFIG/google-chrome", "$CONFIG/chromium", "$CONFIG/BraveSoftware",
    "$CONFIG/microsoft-edge", "$CONFIG/vivaldi", "$CONFIG/opera", "$CACHE/mozilla", "$CACHE/google-chrome", "$CACHE/chromium",
    "~/snap/firefox", "~/snap/chromium", "~/.var/app", "~/Library/Application Support/Google/Chrome",
    "~/Library/Application Support/Firefox", "~/Library/Safari", "~/Library/Cookies",
  ],
  macOS: [
    ...inFolders(["~/Library"], [
      "Mail", "Messages", "Thunderbird", "HTTPStorages", "Containers/com.apple.Safari", "Caches/Google/Chrome", "Caches/Firefox",
      "Group Containers/2BUA8C4S2C.com.1password", "Containers/com.bitwarden.desktop",
    ]),
    ...inFolders(["~/Library/Application Support"], [
      "sops", "doctl", "glab-cli", "com.vercel.cli", "pypoetry/auth.toml", "Code/User/globalStorage", "1Password", "Bitwarden",
      "Bitwarden CLI", "Chromium", "BraveSoftware", "Microsoft Edge", "Vivaldi", "com.operasoftware.Opera", "Arc",
    ]),
    ...inFolders(["~/Library/Preferences"], [".wrangler", "netlify", "helm/registry", "pypoetry/auth.toml"]),
  ],
  Windows: inFolders(["~/AppData"], [
    "Roaming/GitHub CLI", "Roaming/gcloud", "Roaming/Claude", "Roaming/Mozilla", "Roaming/Microsoft/Credentials",
    "Local/Google/Chrome", "Local/Microsoft/Edge",
  ]),
  // These are bound in another namespace or machine, so this kernel does not list them among the host's sockets.
  "sockets of container engines and of WSL's desktop": [
    "~/.docker/run", "~/.docker/desktop", "~/Library/Containers/com.docker.docker", "/mnt/wslg",
    ...inFolders(["/mnt/wsl"], ["docker-desktop", "docker-desktop-data", "docker-desktop-bind-mounts", "rancher-desktop", "podman-sockets"]),
  ],
};

/** Files that may mix settings with secrets. A path that ends in `/*` means each file in that folder. */
// prettier-ignore
const SETTINGS_FILES: [Format, string[]][] = [
  ["git", ["~/.gitconfig", "$CONFIG/git/config", "$GIT_CONFIG_GLOBAL"]],
  ["npm", ["~/.npmrc", "$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig", "~/.yarnrc", "$CONFIG/pnpm/rc", "$CONFIG/pnpm/auth.ini",
    "~/Library/Preferences/pnpm/rc", "~/Library/Preferences/pnpm/auth.ini"]],
  ["pip", ["$CONFIG/pip/pip.conf", "~/.pip/pip.conf", "~/Library/Application Support/pip/pip.conf", "$PIP_CONFIG_FILE"]],
  ["yarn", ["~/.yarnrc.yml"]],
  ["conda", ["~/.condarc", "~/.mambarc", "~/.conda/.condarc", "$CONFIG/conda/.condarc", "$CONDARC"]],
  ["bundler", ["~/.bundle/config"]],
  ["bun", ["~/.bunfig.toml", "$CONFIG/.bunfig.toml"]],
  ["uv", ["$CONFIG/uv/uv.toml", "$UV_CONFIG_FILE"]],
  ["cargo", inFolders(["~/.cargo", "$CARGO_HOME"], ["config.toml", "config"])],
  ["gradle", ["~/.gradle/gradle.properties", "$GRADLE_USER_HOME/gradle.properties"]],
  ["maven", ["~/.m2/settings.xml"]],
  ["shell", [
    "~/.profile", "~/.bash_profile", "~/.bash_login", "~/.bashrc", "~/.bash_aliases", "~/.bashrc.d/*", "~/.profile.d/*", "$BASH_ENV",
    ...inFolders(["~", "$ZDOTDIR"], [".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zshrc.d/*"]), "~/.oh-my-zsh/custom/*",
    ...inFolders(["$CONFIG/fish"], ["config.fish", "fish_variables", "conf.d/*"]), "$CONFIG/nushell/env.nu", "$CONFIG/nushell/config.nu",
    "~/.kshrc", "~/.cshrc", "~/.tcshrc", "~/.xprofile", "~/.xsessionrc", "$CONFIG/environment.d/*", "~/.mavenrc", "~/.env", "~/.envrc",
  ]],
];

/** Where WSL shows the home folders of Windows. */
const WINDOWS_USERS = ["/mnt/c/Users", "/c/Users"];

const XDG: Record<string, [variable: string, usual: string]> = {
  $CONFIG: ["XDG_CONFIG_HOME", ".config"],
  $DATA: ["XDG_DATA_HOME", ".local/share"],
  $CACHE: ["XDG_CACHE_HOME", ".cache"],
};

/** Each place that a pattern can mean: where a variable points, then the usual place. */
export function expandLocation(pattern: string, home: string, variables: Variables): string[] {
  const [start = "", ...rest] = pattern.split("/");
  if (start === "") return process.platform === "linux" ? [pattern] : [];
  if (start === "~") return [join(home, ...rest)];
  const [variable, usual] = XDG[start] ?? [start.slice(1)];
  const bases = [...(variables[variable]?.split(delimiter) ?? []), ...(usual ? [join(home, usual)] : [])];
  // A variable that names the home folder itself would hide everything.
  return bases
    .filter((base) => isAbsolute(base))
    .map((base) => join(base, ...rest))
    .filter((path) => path !== home);
}

export interface SettingsFile {
  path: string;
  format: Format;
}

/** The lists above, for one home folder. */
export interface SecretLocations {
  home: string;
  credentials: string[];
  appData: string[];
  settingsFiles: SettingsFile[];
  /** Folders that hold other home folders of the same person. */
  windowsUsers: string[];
}

export function secretLocations(home: string, variables: Variables): SecretLocations {
  const expand = (patterns: string[]): string[] =>
    patterns.flatMap((pattern) => expandLocation(pattern, home, variables));
  return {
    home,
    credentials: expand(Object.values(CREDENTIALS).flat()),
    appData: expand(Object.values(APP_DATA).flat()),
    settingsFiles: SETTINGS_FILES.flatMap(([format, patterns]) => expand(patterns).map((path) => ({ path, format }))),
    windowsUsers: expand(WINDOWS_USERS),
  };
}

/** Every path at which a secret may appear, whatever is there now. */
export function possibleSecretPaths({ credentials, appData, settingsFiles }: SecretLocations): string[] {
  return [...credentials, ...appData, ...settingsFiles.map(({ path }) => path)];
}
