export const GRANT_KINDS = [
  "write",
  "read",
  "host",
  "port",
  "host_port",
  "socket",
  "device",
  "env",
  "credential",
] as const;
export type GrantKind = (typeof GRANT_KINDS)[number];

/** An access that the person allowed. A path is real when it is granted, a host is normalised, and a variable or a credential is only named. */
export interface Grant {
  kind: GrantKind;
  target: string;
}

/** A grant as it is asked for. A path to write that does not exist is made as a folder, or else as an empty file. */
export interface WantedGrant extends Grant {
  asFile?: boolean;
}

export const sameGrant = (a: Grant, b: Grant): boolean => a.kind === b.kind && a.target === b.target;

export const isPathGrant = ({ kind }: Grant): boolean => ["write", "read", "socket", "device"].includes(kind);

/** Whether a revoke must end jobs. A private loopback's connections all pass through the session, which cuts them itself. */
export function isHeldByJobs(grant: Grant, hasPrivateLoopback: boolean): boolean {
  return isPathGrant(grant) || grant.kind === "env" || (grant.kind === "host_port" && !hasPrivateLoopback);
}

/** The arguments of `request_access` that a denial suggests. */
export interface AccessRequest {
  reason: string;
  write?: string[];
  read?: string[];
  hosts?: string[];
  host_ports?: number[];
  sockets?: string[];
  devices?: string[];
  env?: string[];
  credentials?: string[];
  create?: "file";
}

/** Something that the sandbox blocked. It has no `request` when nothing could grant it. */
export interface Denial {
  kind: "write" | "read" | "network" | "env";
  target: string;
  request?: AccessRequest;
}
