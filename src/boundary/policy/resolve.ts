// Settings, grants and the disk become one set of path rules, by a pure function. On the same path, a later step wins.
import { basename, dirname, join } from "node:path";
import type { Disk, Entry, Link } from "../../os/disk-view.ts";
import { ancestorsOf, isWithin } from "../../os/paths.ts";
import type { Grant } from "../../protocol/grants.ts";
import { aliasFinder } from "./aliases.ts";
import { addLfsStores, addPrivateCopies, lockHiddenWorktrees, type CopyFolders, type GitPlaces } from "./git-views.ts";
import { gpgSocketLinks } from "./gnupg.ts";
import type { HostFacts } from "./host-facts.ts";
import { maskRules } from "./masks.ts";
import { PROFILES } from "./profiles.ts";
import type { Protection } from "./protections.ts";
import { RuleSet, showsHost, writesHost, type Access, type PathRule, type Reason } from "./rules.ts";
import { findSecretFiles, type SecretContext } from "./secret-files.ts";
import { possibleSecretPaths } from "./secrets.ts";
import { denyingEntry, type Settings } from "./settings.ts";

export interface PrivateArea {
  path: string;
  source: string;
  isOverlay: boolean;
  /** Only the session writes it. */
  isReadOnly?: boolean;
}

export interface PolicyInput {
  settings: Settings;
  host: HostFacts;
  privateAreas: readonly PrivateArea[];
  grants: readonly Grant[];
  protections: readonly Protection[];
  /** What the wildcards in `deny` have matched. */
  deniedMatches: readonly string[];
  /** What the wildcards in `mask` have matched. */
  maskedMatches?: readonly string[];
  /** Repositories' configuration files, to show without their tokens. */
  repositoryConfigs: readonly string[];
  gitPlaces?: GitPlaces;
  /** Given where a running sandbox can be shown private copies. */
  copyFolders?: CopyFolders;
  /** Files of the system that are shown with other content. */
  systemFiles?: readonly { path: string; content: string }[];
  /** Whether the backend can mount, and so can show a file with other content, and hide one later. */
  hasMounts: boolean;
  /** Whether it allows the entries of a folder one by one as soon as one of them is hidden, as Landlock does. */
  dividesFolders?: boolean;
}

export interface Policy {
  rules: RuleSet;
  /** Symlinks that lie in a hidden folder, and that programs need. */
  neededLinks: Link[];
  /** The protected paths in writable roots as they are named, and as symlinks resolve them. */
  protectedNames: string[];
  /** The symlinks in writable roots that lead to protected paths. */
  protectedLinks: string[];
}

/** A workspace that holds the home folder would put every start-up file in the agent's hands. */
export function isTooBroad(folder: string, home: string): boolean {
  return isWithin(home, folder);
}

/** The paths that the settings make writable. */
export function configuredRoots(settings: Settings, workspace: string, home: string): string[] {
  const writable = PROFILES[settings.profile].writesWorkspace && !isTooBroad(workspace, home);
  return [...(writable ? [workspace] : []), ...settings.filesystem.read_write];
}

/** Adds rules, each with what the disk holds at its path. */
class RuleBuilder {
  readonly rules = new RuleSet();
  readonly disk: Disk;

  constructor(disk: Disk) {
    this.disk = disk;
  }

  set(path: string, access: Access, reason: Reason, extra?: Partial<PathRule>): void {
    const isAbsent = extra?.placeholder && this.disk.isPlaceholder(path);
    const entry: Entry = isAbsent ? { kind: "absent" } : this.disk.entry(path);
    this.rules.set({ path, access, reason, ...entry, ...extra });
  }

  /** A path that has since become a symlink opens nothing: the agent may have planted it. */
  open(path: string, access: Access, reason: Reason, extra?: Partial<PathRule>): void {
    if (this.disk.realPath(path) === path) this.set(path, access, reason, extra);
  }

  /** The agent can lock a folder of its own and unlock it later, so that folder takes the rule of what it may hold. */
  restrict(path: string, access: Access, reason: Reason, extra?: Partial<PathRule>): void {
    const locked = this.disk.lockedFolderAbove(path);
    if (locked !== undefined && writesHost(this.rules.ruleFor(locked))) this.set(locked, access, reason);
    else this.set(path, access, reason, extra);
  }

  /** Hides the target of a name, unless it is hidden already, or has a rule of its own. */
  hide(name: string, reason: Reason, redacted?: string): void {
    const path = this.disk.realPath(name);
    const current = this.rules.ruleFor(path);
    // `HISTFILE=/dev/null` names no secret.
    if (!showsHost(current) || current.path === path || isWithin(path, "/dev")) return;
    if (redacted === undefined) this.restrict(path, "deny", reason);
    else this.set(path, "read_only", reason, { redacted });
  }

  addPrivate({ path, source, isOverlay, isReadOnly }: PrivateArea): void {
    this.rules.set({
      path,
      access: isReadOnly ? "read_only" : "read_write",
      reason: "private",
      kind: "directory",
      backing: { source, isOverlay },
    });
  }

  /** Whether a path lies in a hidden runtime folder or in the private /tmp. */
  isCovered(path: string): boolean {
    const rule = this.rules.ruleFor(path);
    return !showsHost(rule) && (rule.reason === "host" || rule.reason === "private") && rule.path !== path;
  }
}

/** The person may want to make the real thing while a placeholder is there, so it is of the kind that the name suggests. */
function placeholderFor(path: string): Pick<PathRule, "placeholder"> {
  const isFile = /^\.env|.\.[a-z]\w+$/i.test(basename(path));
  return { placeholder: isFile ? { content: "" } : {} };
}

function addConfigured(builder: RuleBuilder, { settings, host, deniedMatches }: PolicyInput): void {
  const writable = configuredRoots(settings, host.workspace, host.home).includes(host.workspace);
  builder.open(host.workspace, writable ? "read_write" : "read_only", "workspace");
  // On one path, deny beats read_write, which beats read_only.
  const { read_only, read_write, deny } = settings.filesystem;
  for (const path of read_only) builder.open(path, "read_only", "config", placeholderFor(path));
  for (const path of read_write) builder.open(path, "read_write", "config");
  for (const path of read_only) {
    if (builder.disk.lockedFolderAbove(path)) builder.restrict(path, "read_only", "config");
  }
  for (const path of deny) builder.restrict(builder.disk.realPath(path), "deny", "config", placeholderFor(path));
  for (const path of deniedMatches) builder.restrict(path, "deny", "config");
}

function addGrants(builder: RuleBuilder, { settings, host, grants, deniedMatches }: PolicyInput): void {
  const { rules, disk } = builder;
  const isDenied = (path: string): boolean =>
    denyingEntry(settings, path) !== undefined || deniedMatches.some((match) => isWithin(path, match));
  const isSecret = (path: string): boolean =>
    possibleSecretPaths(host.secrets).some((name) => isWithin(path, disk.realPath(name)));
  const allowed = grants.filter(({ target }) => !isDenied(target));
  for (const { kind, target } of allowed) {
    const wouldNarrow = kind === "read" && writesHost(rules.ruleFor(target)) && !isSecret(target);
    if ((kind === "read" && !wouldNarrow) || kind === "socket") builder.open(target, "read_only", "grant");
  }
  for (const { kind, target } of allowed) {
    if (kind === "write" || kind === "device") builder.open(target, "read_write", "grant");
  }
}

function addSecrets(builder: RuleBuilder, { host, repositoryConfigs, hasMounts, dividesFolders }: PolicyInput): void {
  const roots = builder.rules.sorted().filter(writesHost);
  const divided = new Set<string>();
  function mattersWhenAbsent(path: string): boolean {
    // The file tools must not make one.
    if (roots.some((root) => isWithin(path, root.path))) return true;
    // A mount is made when it appears.
    if (hasMounts) return false;
    if (!dividesFolders) return true;
    // One hidden name closes its folder to every entry that appears later.
    let folder = dirname(path);
    while (!divided.has(folder) && builder.disk.entry(folder).kind === "absent") folder = dirname(folder);
    if (divided.has(folder)) return false;
    if (builder.disk.entry(path).kind === "absent" && !builder.rules.at(path)) divided.add(folder);
    return true;
  }
  const context: SecretContext = {
    // With no mounts such a file could only be hidden, and git does not start without it.
    gitConfigs: hasMounts ? repositoryConfigs : [],
    mattersWhenAbsent,
  };
  for (const { path, redacted } of findSecretFiles(host.secrets, builder.disk, context)) {
    builder.hide(path, "secret", redacted);
  }
}

/** Nothing here can widen access: a protected name may be the agent's own symlink to a secret. */
function addProtections(
  builder: RuleBuilder,
  protections: readonly Protection[],
): Omit<Policy, "rules" | "neededLinks"> {
  const { rules, disk } = builder;
  // A running sandbox has these read-only from before the grant, and only a mount on top can open them.
  for (const { path } of protections.filter(({ isLifted }) => isLifted)) {
    if (!rules.at(path) && writesHost(rules.ruleFor(path))) builder.open(path, "read_write", "grant");
  }
  const targets = protections
    .filter(({ isLifted }) => !isLifted)
    .map((protection) => ({ ...protection, target: disk.realPath(protection.path) }));
  // The person has made this very path writable.
  const isChosen = (path: string): boolean => rules.at(path)?.access === "read_write";

  for (const { target, placeholder } of targets.toSorted((a, b) => a.target.length - b.target.length)) {
    if (rules.at(target) || !writesHost(rules.ruleFor(target))) continue;
    // A file is in the way of the placeholder, and must not give way to a folder.
    const file = placeholder && ancestorsOf(target).find((folder) => disk.entry(folder).kind === "file");
    builder.restrict(file ?? target, "read_only", "protected", file ? {} : { placeholder });
  }

  const links = targets.flatMap(({ path, target }) => (path === target ? [] : disk.linksOn(path)));
  const isInRoot = (path: string): boolean => writesHost(rules.ruleFor(dirname(path)));
  // A link may lead to a file that is not there yet, which is news when it appears.
  const names = new Set(targets.flatMap(({ path, target }) => [path, target]));
  return {
    protectedNames: [...names].filter((path) => !isChosen(path) && isInRoot(path)),
    protectedLinks: [...new Set(links.map(({ path }) => path).filter(isInRoot))],
  };
}

function addPaddocksOwn(builder: RuleBuilder, { host }: PolicyInput): void {
  const { rules } = builder;
  for (const path of host.trusted) {
    if (writesHost(rules.ruleFor(path)) && path !== host.workspace) builder.restrict(path, "read_only", "paddock");
  }
  rules.deleteWithin(host.stateFolders);
  for (const path of [...host.configFolders, ...host.stateFolders]) {
    const current = rules.ruleFor(path);
    if (showsHost(current)) builder.restrict(path, "deny", "paddock", writesHost(current) ? { placeholder: {} } : {});
  }
}

/** Gives each restriction to the other names of its path. */
function addAliases(builder: RuleBuilder, { host }: PolicyInput, originals: readonly PathRule[]): void {
  const { rules, disk } = builder;
  const aliasesOf = aliasFinder(disk);
  for (const rule of originals) {
    const isHidden = !showsHost(rule) || rule.redacted !== undefined;
    if (!isHidden && (rule.access !== "read_only" || rule.reason === "default")) continue;
    // The system's own files, such as resolv.conf, are often mounted from its runtime folders.
    const isRuntime = rule.reason === "host" || rule.reason === "private";
    for (const { path, original } of aliasesOf(rule.path)) {
      const current = rules.ruleFor(path);
      const isChosen = current.path === path && current.reason !== "default";
      if (isChosen || rules.ruleFor(original) !== rule || (isRuntime && original !== rule.path)) continue;
      if (!isHidden && writesHost(current) && rule.reason !== "needed") builder.set(path, "read_only", rule.reason);
      if (isHidden && showsHost(current)) builder.set(path, "deny", isRuntime ? "host" : rule.reason);
    }
  }
  // Paddock's sockets have no rule of their own where the private /tmp covers them.
  for (const { path } of host.stateFolders.flatMap(aliasesOf)) {
    if (showsHost(rules.ruleFor(path))) builder.set(path, "deny", "paddock");
  }
}

/** This comes after every step that hides, since a rule on a file would show it in a hidden folder. */
function addMasks(builder: RuleBuilder, input: PolicyInput): void {
  const { rules, disk } = builder;
  const { settings, maskedMatches: matched = [], hasMounts } = input;
  if (settings.masks.length === 0) return;
  const named = settings.masks.filter(({ parts }) => parts.length === 0).map(({ base }) => disk.realPath(base));
  const masks = maskRules({ named, matched, hasMounts }, rules, disk);
  for (const rule of masks) rules.set(rule);
  addAliases(builder, input, masks);
}

function addViews(
  builder: RuleBuilder,
  { gitPlaces, copyFolders, systemFiles = [], hasMounts, privateAreas }: PolicyInput,
): void {
  const { rules, disk } = builder;
  const [temporary] = privateAreas;
  if (!hasMounts || !gitPlaces || !temporary) return;
  for (const { path, content } of systemFiles) {
    if (rules.ruleFor(path).reason === "default") builder.set(path, "read_only", "needed", { redacted: content });
  }
  addLfsStores(rules, gitPlaces, join(temporary.path, "paddock-lfs"), disk);
  lockHiddenWorktrees(rules, gitPlaces, disk);
  if (!copyFolders || !addPrivateCopies(rules, gitPlaces, copyFolders, disk)) return;
  builder.addPrivate({ path: copyFolders.settings, source: copyFolders.settings, isOverlay: false });
}

export function resolvePolicy(input: PolicyInput, disk: Disk): Policy {
  const { settings, host, privateAreas } = input;
  const builder = new RuleBuilder(disk);
  const isInState = ({ path }: PrivateArea): boolean => host.stateFolders.some((folder) => isWithin(path, folder));

  for (const folder of host.runtimeFolders) builder.hide(folder, "host");
  for (const area of privateAreas) if (!isInState(area)) builder.addPrivate(area);
  for (const path of host.needed.map((name) => disk.realPath(name)).toSorted()) {
    if (builder.isCovered(path) && disk.entry(path).kind !== "absent") builder.set(path, "read_only", "needed");
  }
  addConfigured(builder, input);
  addGrants(builder, input);
  if (PROFILES[settings.profile].hidesSecrets) addSecrets(builder, input);
  const protectedPaths = addProtections(builder, input.protections);
  addPaddocksOwn(builder, input);
  addAliases(builder, input, builder.rules.sorted());
  addMasks(builder, input);
  for (const area of privateAreas) if (isInState(area)) builder.addPrivate(area);
  addViews(builder, input);

  const links = host.needed.filter((name) => disk.realPath(name) !== name).flatMap((name) => disk.linksOn(name));
  const neededLinks = new Map(links.filter(({ path }) => builder.isCovered(path)).map((link) => [link.path, link]));
  const gpgLinks = host.gnupgHome ? gpgSocketLinks(disk.realPath(host.gnupgHome), input.grants) : [];
  return { rules: builder.rules, neededLinks: [...neededLinks.values(), ...gpgLinks], ...protectedPaths };
}
