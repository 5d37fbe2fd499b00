import { basename, dirname } from "node:path";
import { pathKey } from "../../os/paths.ts";

export const PROFILE_NAMES = ["read_only", "workspace", "agent"] as const;
export type ProfileName = (typeof PROFILE_NAMES)[number];

export interface Profile {
  writesWorkspace: boolean;
  /** Hides secret files and variables. */
  hidesSecrets: boolean;
  /** Has a /tmp and caches of its own. */
  hasPrivateStorage: boolean;
  /** Read-only at any depth inside each writable root. A name may have two parts. */
  protectedNames: readonly string[];
  /** The protected names that cannot be created at the top of a root either. */
  placeholderNames: readonly string[];
  /** Lets `git init`, `git clone URL .` and scaffolders work: an empty root gets no placeholders. */
  sparesEmptyRoots: boolean;
  protectsGitHooksPath: boolean;
}

const AGENT_FOLDERS = [".agents", ".codex", ".aws", ".claude"];
const MORE_AGENT_FOLDERS = [".gemini", ".github/hooks"];

// An agent, an editor or a shell on the host starts programs that these name, with no question or with only a first one.
// prettier-ignore
const HOST_TRUSTED = [
  ".mcp.json", ".cursor", ".windsurf", ".opencode", "opencode.json", "opencode.jsonc", ".qwen", ".kiro", ".amazonq", ".roo",
  ".kilocode", ".clinerules/hooks", ".continue", ".factory", ".junie", ".trae", ".crush.json", ".aider.conf.yml",
  ".vscode", ".idea", ".zed", ".helix", ".devcontainer", ".devcontainer.json", ".nvim.lua", ".exrc", ".dir-locals.el",
  ".envrc",
];

const workspace: Profile = {
  writesWorkspace: true,
  hidesSecrets: false,
  hasPrivateStorage: false,
  protectedNames: [".git", ...AGENT_FOLDERS],
  placeholderNames: [".git", ...AGENT_FOLDERS],
  sparesEmptyRoots: false,
  protectsGitHooksPath: false,
};

export const PROFILES: Record<ProfileName, Profile> = {
  read_only: { ...workspace, writesWorkspace: false },
  workspace,
  agent: {
    writesWorkspace: true,
    hidesSecrets: true,
    hasPrivateStorage: true,
    protectedNames: [".git", ...AGENT_FOLDERS, ...MORE_AGENT_FOLDERS, ...HOST_TRUSTED],
    placeholderNames: [...AGENT_FOLDERS, ...MORE_AGENT_FOLDERS],
    sparesEmptyRoots: true,
    protectsGitHooksPath: true,
  },
};

/** Whether a path ends in one of a profile's protected names. */
export function hasProtectedName({ protectedNames }: Profile, path: string): boolean {
  const name = pathKey(basename(path));
  return protectedNames.includes(name) || protectedNames.includes(`${pathKey(basename(dirname(path)))}/${name}`);
}
