// Settings, grants and the state of the disk become one set of path rules. On the same path, a later step wins.
import { join } from "node:path";
import { isWithin } from "../../os/paths.ts";
import type { Grant } from "../../protocol/grants.ts";
import type { Disk, Link } from "./disk.ts";
import { gitFoldersOf } from "./git.ts";
import { PROFILES } from "./profiles.ts";
import { protectRoots } from "./protected.ts";
import { RuleSet, showsHost, writesHost, type Access, type PathRule, type Reason } from "./rules.ts";
import { findSecretFiles } from "./secret-files.ts";
import { possibleSecretPaths, type SecretLocations } from "./secrets.ts";
import type { Settings } from "./settings.ts";

export interface PrivateArea {
  path: string;
  source: string;
  seeded: boolean;
}

/** The facts of a machine that are fixed when a sandbox opens. */
export interface Ground {
  workspace: string;
  home: string;
  secrets: SecretLocations;
  /** Paddock's state and sockets: nothing in them is ever shown, but for a private area. */
  sealed: string[];
  /** Paddock's configuration: hidden, though a workspace may lie below it. */
  hidden: string[];
  /** The host's runtime folders, with their sockets. */
  masked: string[];
  /** What runs unconfined or steers Paddock, and so is never writable. */
  trusted: string[];
  /** What programs need even when it lies under a mask. */
  needed: string[];
  privateAreas: PrivateArea[];
}

export interface Policy {
  rules: RuleSet;
  /** Symlinks that a mask would hide, and programs need. */
  links: Link[];
  /** The protected paths as they are named, before symlinks are followed. */
  protectedNames: string[];
}

/** A workspace that holds the home folder would put every start-up file in the agent's hands. */
export function isTooBroad(folder: string, home: string): boolean {
  return isWithin(home, folder);
}

/** The roots that the settings make writable. */
export function configuredRoots(settings: Settings, workspace: string, home: string): string[] {
  const writable = PROFILES[settings.profile].writesWorkspace && !isTooBroad(workspace, home);
  return [...(writable ? [workspace] : []), ...settings.filesystem.read_write];
}

class Resolver {
  readonly rules = new RuleSet();
  readonly #disk: Disk;

  constructor(disk: Disk) {
    this.#disk = disk;
  }

  set(path: string, access: Access, reason: Reason, extra?: Partial<PathRule>): void {
    this.rules.set({ path, access, reason, ...this.#disk.entry(path), ...extra });
  }

  /** A path that has since become a symlink opens nothing: the agent may have planted it. */
  open(path: string, access: Access, reason: Reason, extra?: Partial<PathRule>): void {
    if (this.#disk.realPath(path) === path) this.set(path, access, reason, extra);
  }

  /** Hides the target of a name, unless it is out of sight already. */
  hide(name: string, reason: Reason, extra?: Partial<PathRule>): void {
    const path = this.#disk.realPath(name);
    const current = this.rules.ruleFor(path);
    // `HISTFILE=/dev/null` names no secret.
    if (!showsHost(current) || current.path === path || isWithin(path, "/dev")) return;
    this.set(path, extra?.redacted === undefined ? "deny" : "read_only", reason, extra);
  }

  isMasked(path: string): boolean {
    const rule = this.rules.ruleFor(path);
    return !showsHost(rule) && (rule.reason === "host" || rule.reason === "private") && rule.path !== path;
  }

  addPrivate({ path, source, seeded }: PrivateArea): void {
    this.set(path, "read_write", "private", { kind: "directory", standIn: { source, seeded } });
  }

  addSecrets({ secrets, workspace }: Ground): void {
    const gitConfigs = gitFoldersOf(this.#disk, workspace).map((folder) => join(folder, "config"));
    for (const { path, redacted } of findSecretFiles(secrets, this.#disk, { gitConfigs }))
      this.hide(path, "secret", redacted === undefined ? {} : { redacted });
  }
}

export function resolvePolicy(settings: Settings, ground: Ground, grants: readonly Grant[], disk: Disk): Policy {
  const profile = PROFILES[settings.profile];
  const resolver = new Resolver(disk);
  const { rules } = resolver;
  const isSealed = (path: string): boolean => ground.sealed.some((folder) => isWithin(path, folder));

  const isSecret = (path: string): boolean =>
    possibleSecretPaths(ground.secrets).some((name) => isWithin(path, disk.realPath(name)));

  for (const folder of ground.masked) resolver.hide(folder, "host");
  for (const area of ground.privateAreas) if (!isSealed(area.path)) resolver.addPrivate(area);
  for (const path of ground.needed.map((name) => disk.realPath(name)).toSorted()) {
    if (resolver.isMasked(path) && disk.entry(path).kind !== "absent") resolver.set(path, "read_only", "needed");
  }

  const writable = profile.writesWorkspace && !isTooBroad(ground.workspace, ground.home);
  resolver.open(ground.workspace, writable ? "read_write" : "read_only", "workspace");

  // Deny comes last, so it beats read_write, which beats read_only.
  for (const access of ["read_only", "read_write", "deny"] as const) {
    const extra = access === "read_write" ? {} : { placeholder: {} };
    for (const path of settings.filesystem[access]) resolver.open(path, access, "config", extra);
  }
  const allowed = grants.filter(({ target }) => !settings.filesystem.deny.some((path) => isWithin(target, path)));
  for (const { kind, target } of allowed) {
    const narrows = kind === "read" && writesHost(rules.ruleFor(target)) && !isSecret(target);
    if ((kind === "read" && !narrows) || kind === "socket") resolver.open(target, "read_only", "grant");
  }
  for (const { kind, target } of allowed) {
    if (kind === "write" || kind === "device") resolver.open(target, "read_write", "grant");
  }

  if (profile.hidesSecrets) resolver.addSecrets(ground);
  const protectedNames = protectRoots(rules, disk, profile);

  for (const path of ground.trusted) {
    if (writesHost(rules.ruleFor(path)) && path !== ground.workspace) resolver.set(path, "read_only", "paddock");
  }
  for (const folder of ground.sealed) rules.deleteWithin(folder);
  for (const path of [...ground.hidden, ...ground.sealed]) {
    const current = rules.ruleFor(path);
    if (showsHost(current)) resolver.set(path, "deny", "paddock", writesHost(current) ? { placeholder: {} } : {});
  }
  for (const area of ground.privateAreas) if (isSealed(area.path)) resolver.addPrivate(area);

  const needed = ground.needed.flatMap((name) => disk.linksOn(name));
  const links = new Map(needed.filter((link) => resolver.isMasked(link.path)).map((link) => [link.path, link]));
  return { rules, links: [...links.values()], protectedNames };
}
