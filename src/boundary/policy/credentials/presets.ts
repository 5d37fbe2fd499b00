// The credentials that need no more than their name, as data.
import type { Credential, TokenSource } from "./credential.ts";

export interface Preset extends Pick<Credential, "env" | "hosts" | "client" | "isGitHub" | "prefix" | "power"> {
  /** Where the token is when none of `env` holds it. */
  fallback?: (host: string) => TokenSource[];
  /** The variables that its programs read instead for a server of one's own. */
  envForOtherHosts?: string[];
  /** A variable whose URL takes the place of `hosts`. */
  baseUrl?: string;
}

const SPEND = "call the models at your expense, and read what the account has stored";

export const PRESETS: ReadonlyMap<string, Preset> = new Map<string, Preset>(
  Object.entries({
    github: {
      env: ["GH_TOKEN", "GITHUB_TOKEN"],
      envForOtherHosts: ["GH_ENTERPRISE_TOKEN"],
      fallback: (host) => [{ command: ["gh", "auth", "token", "--hostname", host] }],
      hosts: ["github.com:443", "api.github.com:443", "uploads.github.com:443"],
      client: "git",
      isGitHub: true,
      prefix: "ghp_",
      power: "read all that the token can, private repositories included. Each push and each other change asks again",
    },
    npm: {
      env: ["NPM_TOKEN", "NODE_AUTH_TOKEN"],
      fallback: (host) => [{ npmrc: host }],
      hosts: ["registry.npmjs.org:443", "registry.yarnpkg.com:443"],
      client: "npm",
      prefix: "npm_",
      power: "install your private packages, and publish as you if the token can",
    },
    anthropic: {
      env: ["ANTHROPIC_API_KEY"],
      hosts: ["api.anthropic.com:443"],
      baseUrl: "ANTHROPIC_BASE_URL",
      prefix: "sk-ant-api03-",
      power: SPEND,
    },
    openai: {
      env: ["OPENAI_API_KEY"],
      hosts: ["api.openai.com:443"],
      baseUrl: "OPENAI_BASE_URL",
      prefix: "sk-proj-",
      power: SPEND,
    },
    gemini: {
      env: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
      hosts: ["generativelanguage.googleapis.com:443"],
      baseUrl: "GOOGLE_GEMINI_BASE_URL",
      prefix: "AIza",
      power: SPEND,
    },
  } satisfies Record<string, Preset>),
);
