// From a name to a grant, and whether that grant can be given. Nothing here changes what is in force.
import { dirname } from "node:path";
import { PaddockError } from "../../base/errors.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import type { Locations } from "../../os/locations.ts";
import { anchorPath, isWithin, type Origin } from "../../os/paths.ts";
import { type Grant, type GrantKind, isPathGrant } from "../../protocol/grants.ts";
import { isConsolePort } from "../launch/console-ports.ts";
import type { Sandbox } from "../launch/sandbox.ts";
import type { Variables } from "../policy/environment.ts";
import { gitFoldersOf } from "../policy/git.ts";
import { whyNeverGranted } from "../policy/grantable.ts";
import { isPort, normalizePattern } from "../policy/hosts.ts";
import type { Settings } from "../policy/settings.ts";
import type { Credentials } from "./credentials/credentials.ts";

export interface GrantScope {
  settings: Settings;
  locations: Locations;
  inherited: Variables;
  sandbox: Sandbox;
  credentials: Credentials;
}

function portTarget(name: string): string {
  if (isPort(Number(name))) return String(Number(name));
  throw new PaddockError("invalid_argument", `${name} is not a port.`, "A port is a number from 1 to 65535.");
}

function pathTarget(kind: GrantKind, path: string): string {
  const disk = new DiskSnapshot();
  const target = disk.realPath(path);
  // A linked worktree's `.git` is a file that only points to the repository.
  const isGitFile = kind === "write" && /[\\/]\.git$/.test(target) && disk.entry(target).kind === "file";
  if (!isGitFile) return target;
  return gitFoldersOf(disk, dirname(target)).at(-1) ?? target;
}

/** The grant that a name stands for, as it will take effect: with a real path, or a normalised host. */
export function grantNamed(kind: GrantKind, name: string, origin: Origin): Grant {
  if (kind === "env" || kind === "credential") return { kind, target: name };
  if (kind === "host") return { kind, target: normalizePattern(name) };
  if (kind === "port" || kind === "host_port") return { kind, target: portTarget(name) };
  return { kind, target: pathTarget(kind, anchorPath(name, origin)) };
}

function whyRefused(grant: Grant, { settings, locations, sandbox, credentials }: GrantScope): string | undefined {
  if (grant.kind === "credential") return credentials.whyUnusable ?? sandbox.backend?.whyNot?.(grant);
  if (grant.kind === "host_port" && isConsolePort(locations, Number(grant.target))) {
    return `port ${grant.target} is Paddock's own console`;
  }
  const byPolicy = whyNeverGranted(grant, settings, sandbox.host, sandbox.policy());
  if (byPolicy !== undefined || settings.network.enabled || grant.kind === "env") return byPolicy;
  return sandbox.backend?.whyNot?.(grant);
}

function exposesTerminalsOrMemory(path: string): boolean {
  if (path === "/dev" || isWithin(path, "/dev/pts") || isWithin(path, "/dev/shm")) return true;
  return /^\/dev\/(tty\d*|[pt]ty[p-w][\da-f]+|console|vcs.*)$/.test(path);
}

/** A socket or a device must be asked for as one, so that the person sees what it is. */
function checkPath({ kind, target }: Grant): void {
  const found = new DiskSnapshot().entry(target).kind;
  if (found === "absent" && kind !== "write") {
    throw new PaddockError("not_found", `${target} does not exist.`, "Check the path.");
  }
  if (exposesTerminalsOrMemory(target)) {
    const message = `${target} would give away your terminals or shared memory.`;
    throw new PaddockError("denied_by_policy", message, "A single device can be granted.");
  }

  let special: GrantKind | undefined;
  if (found === "socket") special = "socket";
  else if (found !== "absent" && isWithin(target, "/dev")) special = "device";

  if (special && kind !== special) {
    throw new PaddockError("invalid_argument", `${target} is a ${special}.`, `It belongs in ${special}s.`);
  }
  if (!special && kind !== "read" && kind !== "write") {
    throw new PaddockError("invalid_argument", `${target} is no ${kind}.`, "It belongs in read or write.");
  }
}

function checkVariable(name: string, { inherited, sandbox, credentials }: GrantScope): void {
  const owner = credentials.ownerOf(name);
  if (owner !== undefined) {
    const hint = `request_access with ${JSON.stringify({ credentials: [owner] })} lets programs use it unseen.`;
    throw new PaddockError("denied_by_policy", `${name} holds the token of the credential ${owner}.`, hint);
  }
  if (Object.hasOwn(inherited, name)) return;
  if (name === "" || /[=*$\s]/.test(name)) {
    // What was given may hold a value, which must not reach the timeline.
    const hint = 'It takes exact names, as ["NPM_TOKEN"], with no $, value or wildcard.';
    throw new PaddockError("invalid_argument", "An entry of env is not the name of a variable.", hint);
  }
  const hint = `These are withheld: ${sandbox.withheld().join(", ") || "none"}.`;
  throw new PaddockError("not_found", `${name} was not set when the session started.`, hint);
}

/** Throws when the grant cannot be given, whatever the person answers. */
export function checkGrantable(grant: Grant, scope: GrantScope): void {
  if (isPathGrant(grant) && new DiskSnapshot().realPath(grant.target) !== grant.target) {
    const message = `${grant.target} has become a symbolic link.`;
    throw new PaddockError("denied_by_policy", message, "Only what the person saw is granted.");
  }
  if (grant.kind === "env") checkVariable(grant.target, scope);
  if (grant.kind === "credential") scope.credentials.describe(grant.target);
  const reason = whyRefused(grant, scope);
  if (reason !== undefined) {
    const message = `${grant.target} cannot be granted: ${reason}.`;
    throw new PaddockError("denied_by_policy", message, "No answer to a request can change that.");
  }
  if (isPathGrant(grant)) checkPath(grant);
}

/** Whether the configuration, or a grant of a wider path, gives this access already. */
export function isAllowedAlready(grant: Grant, { settings, sandbox }: GrantScope): boolean {
  if (grant.kind === "env") return !sandbox.withheld().includes(grant.target);
  if (grant.kind === "credential") return false;
  if (!isPathGrant(grant)) {
    return settings.network.enabled || (grant.kind === "host" && settings.network.allow.includes(grant.target));
  }
  const { access, backing, redacted } = sandbox.policy().rules.ruleFor(grant.target);
  if (grant.kind === "write") return access === "read_write" && !backing;
  return grant.kind === "read" && access !== "deny" && redacted === undefined && backing?.isOverlay !== false;
}
