export const PROFILE_NAMES = ["read_only", "workspace", "agent"] as const;
export type ProfileName = (typeof PROFILE_NAMES)[number];

export interface Profile {
  writesWorkspace: boolean;
  /** Hides secret files and variables. */
  hidesSecrets: boolean;
  /** Has a /tmp and caches of its own. */
  hasPrivateStorage: boolean;
  /** Read-only inside each writable root. */
  protectedNames: readonly string[];
  /** The protected names that cannot be created either. */
  placeholderNames: readonly string[];
  /** Lets `git init`, `git clone URL .` and scaffolders work: an empty root gets no placeholders. */
  sparesEmptyRoots: boolean;
  protectsGitHooksPath: boolean;
}

const AGENT_FOLDERS = [".agents", ".codex", ".aws", ".claude"];
// A host program runs or trusts these unasked.
const HOST_TRUSTED = [".mcp.json", ".envrc", ".vscode", ".idea", ".cursor"];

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
    protectedNames: [".git", ...AGENT_FOLDERS, ...HOST_TRUSTED],
    placeholderNames: AGENT_FOLDERS,
    sparesEmptyRoots: true,
    protectsGitHooksPath: true,
  },
};
