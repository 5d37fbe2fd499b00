import type { SecretLocations } from "./secrets.ts";

/** The facts of a machine that are fixed when a sandbox opens. */
export interface HostFacts {
  workspace: string;
  home: string;
  secrets: SecretLocations;
  /** The person's and the system's git configuration files. */
  gitConfigs: string[];
  gnupgHome?: string;
  /** Paddock's state and sockets. Nothing in them is ever shown, but for a private area. */
  stateFolders: string[];
  /** Paddock's configuration. It is hidden, though a workspace may lie below it. */
  configFolders: string[];
  /** The host's runtime folders, with their sockets. */
  runtimeFolders: string[];
  /** What runs unconfined or steers Paddock, and so is never writable. */
  trusted: string[];
  /** What programs need even when it lies in a hidden folder. */
  needed: string[];
}
