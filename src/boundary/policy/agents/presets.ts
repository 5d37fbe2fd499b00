// What `paddock run` knows of each agent, as data. docs/run.md says which versions these were tried with.
import { RUN_VARIABLE } from "../../../protocol/run.ts";
import { STAND_IN_ENDING } from "../credentials/stand-in.ts";

/** What a preset is told of one run. */
export interface Run {
  /** The command of the MCP server through which the agent asks for access. */
  server: { command: string; args: string[] };
  /** The variables that hold an API key or its stand-in. */
  keys: string[];
  hasLogin: boolean;
  /** The person's settings, without their secrets. */
  settings: Record<string, unknown>;
  openaiBaseUrl: string | undefined;
}

/** A folder that the agent keeps, and the variable that moves it. */
export interface PrivateFolder {
  variable: string;
  /** The agent's own folder in the one that the variable names. Without this, it is that one itself. */
  below?: string;
  /** What the variable stands for when it is not set, below the home folder. */
  usual: string;
  /** Other programs read the variable too, so they are shown the person's folders beside the agent's. */
  isShared?: boolean;
}

export interface AgentPreset {
  /** The first holds its instructions and settings. */
  folders: [PrivateFolder, ...PrivateFolder[]];
  /** The person's files that it reads. A name that ends in `/*` is a folder that it adds to. */
  instructions: string[];
  settingsFiles: string[];
  /** Settings that take the place of the person's. */
  settings?: (run: Run) => Record<string, unknown>;
  /** Other files that it starts with. */
  files?: (run: Run) => Record<string, string>;
  /** `folder` counts in `folders`. Only the entries that `isLogin` accepts reach other projects. */
  login: { folder: number; file: string; isLogin: (key: string, value: unknown) => boolean };
  /** For each credential's name, its variable, and the preset of the API that it is for. */
  keys: Record<string, { env: string; api: string }>;
  /** What it needs besides those APIs. */
  hosts: string[];
  env?: (run: Run) => Record<string, string>;
  /** These go before the person's own. */
  args?: (run: Run) => string[];
}

const json = (value: unknown): string => JSON.stringify(value);
const TOOL_TIMEOUT_SECONDS = 600;

const claude: AgentPreset = {
  folders: [{ variable: "CLAUDE_CONFIG_DIR", usual: ".claude" }],
  instructions: ["CLAUDE.md", "keybindings.json", "rules/*", "skills/*", "agents/*", "commands/*", "output-styles/*"],
  settingsFiles: ["settings.json"],
  files: () => ({
    // Its first-run checks end it when a host is closed, and it would ask whether to use the stand-in.
    ".claude.json": json({
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [STAND_IN_ENDING], rejected: [] },
    }),
  }),
  // The same file holds the logins of a project's MCP servers and plugins.
  login: { folder: 0, file: ".credentials.json", isLogin: (key) => !/^(mcp|plugin|design|enterprise)/i.test(key) },
  keys: {
    anthropic: { env: "ANTHROPIC_API_KEY", api: "anthropic" },
    "anthropic-bearer": { env: "ANTHROPIC_AUTH_TOKEN", api: "anthropic" },
    "claude-login": { env: "CLAUDE_CODE_OAUTH_TOKEN", api: "anthropic" },
  },
  hosts: ["platform.claude.com:443"],
  env: () => ({
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    DISABLE_AUTOUPDATER: "1",
  }),
  // Without the `=`, the first would take the person's prompt for a second value.
  args: ({ server }) => [
    `--mcp-config=${json({ mcpServers: { paddock: server } })}`,
    `--settings=${json({ sandbox: { enabled: false }, permissions: { allow: ["mcp__paddock"] } })}`,
  ],
};

function codexProvider({ keys: [key], hasLogin, settings, openaiBaseUrl }: Run): string[] {
  if (settings.model_provider !== undefined) return [];
  // It reads no base URL from a variable, and its screen reads a key only for a provider of one's own.
  if (key === undefined || hasLogin) return openaiBaseUrl ? [`openai_base_url=${json(openaiBaseUrl)}`] : [];
  const url = openaiBaseUrl ?? "https://api.openai.com/v1";
  return [
    "model_provider=paddock",
    `model_providers.paddock={name="OpenAI",base_url=${json(url)},env_key=${json(key)}}`,
  ];
}

const codex: AgentPreset = {
  folders: [{ variable: "CODEX_HOME", usual: ".codex" }],
  instructions: ["AGENTS.md", "AGENTS.override.md", "skills/*", "prompts/*", "rules/*", "agents/*"],
  settingsFiles: ["config.toml"],
  login: { folder: 0, file: "auth.json", isLogin: () => true },
  keys: { codex: { env: "CODEX_API_KEY", api: "openai" }, openai: { env: "OPENAI_API_KEY", api: "openai" } },
  hosts: ["chatgpt.com:443", "auth.openai.com:443"],
  args: (run) =>
    [
      `mcp_servers.paddock={command=${json(run.server.command)},args=${json(run.server.args)},env_vars=[${json(RUN_VARIABLE)}],default_tools_approval_mode="approve",tool_timeout_sec=${TOOL_TIMEOUT_SECONDS}}`,
      "sandbox_mode=danger-full-access",
      // Its commands need the proxy's variables, and the stand-ins.
      "shell_environment_policy.inherit=all",
      "cli_auth_credentials_store=file",
      "analytics.enabled=false",
      "check_for_update_on_startup=false",
      // These come from GitHub at every start.
      "features.plugins=false",
      ...codexProvider(run),
    ].flatMap((setting) => ["-c", setting]),
};

const gemini: AgentPreset = {
  folders: [{ variable: "GEMINI_CLI_HOME", below: ".gemini", usual: "." }],
  instructions: ["GEMINI.md", "skills/*", "commands/*", "agents/*", "policies/*"],
  settingsFiles: ["settings.json"],
  settings: ({ keys, hasLogin }) => ({
    tools: { sandbox: false },
    security: {
      toolSandboxing: false,
      auth: { selectedType: keys.length > 0 && !hasLogin ? "gemini-api-key" : "oauth-personal" },
    },
    privacy: { usageStatisticsEnabled: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  }),
  files: ({ server }) => ({
    "extensions/paddock/gemini-extension.json": json({
      name: "paddock",
      version: "1.0.0",
      mcpServers: { paddock: server },
    }),
    "policies/paddock.toml": '[[rule]]\nmcpName = "paddock"\ntoolName = "*"\ndecision = "allow"\npriority = 500\n',
  }),
  // A login of another `type` can name a program that gives its token.
  login: {
    folder: 0,
    file: "oauth_creds.json",
    isLogin: (key) => /_token$|^(token_type|expiry_date|scope)$/.test(key),
  },
  keys: { gemini: { env: "GEMINI_API_KEY", api: "gemini" } },
  hosts: ["cloudcode-pa.googleapis.com:443", "oauth2.googleapis.com:443"],
  // In a folder that it does not trust, it starts no MCP server.
  env: () => ({ GEMINI_SANDBOX: "false", GEMINI_CLI_TRUST_WORKSPACE: "true", NO_BROWSER: "true" }),
};

const opencode: AgentPreset = {
  folders: [
    { variable: "XDG_CONFIG_HOME", below: "opencode", usual: ".config", isShared: true },
    { variable: "XDG_DATA_HOME", below: "opencode", usual: ".local/share", isShared: true },
    { variable: "XDG_STATE_HOME", below: "opencode", usual: ".local/state", isShared: true },
  ],
  instructions: ["AGENTS.md", "skills/*", "agents/*", "commands/*", "themes/*"],
  settingsFiles: ["opencode.json", "opencode.jsonc"],
  login: {
    folder: 1,
    file: "auth.json",
    // An entry of the type `wellknown` loads plugins from its URL.
    isLogin: (_, entry) =>
      entry instanceof Object && "type" in entry && (entry.type === "api" || entry.type === "oauth"),
  },
  keys: {
    anthropic: { env: "ANTHROPIC_API_KEY", api: "anthropic" },
    openai: { env: "OPENAI_API_KEY", api: "openai" },
    gemini: { env: "GOOGLE_GENERATIVE_AI_API_KEY", api: "gemini" },
  },
  hosts: ["opencode.ai:443", "models.opencode.ai:443"],
  env: ({ server }) => ({
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_CONFIG_CONTENT: json({
      mcp: {
        paddock: { type: "local", command: [server.command, ...server.args], timeout: TOOL_TIMEOUT_SECONDS * 1000 },
      },
      permission: { "paddock_*": "allow" },
    }),
  }),
};

export const AGENTS: ReadonlyMap<string, AgentPreset> = new Map(Object.entries({ claude, codex, gemini, opencode }));
