// The grants of `session.grants`. Nobody is asked about them, so what a name leads to must not be the agent's choice.
import { basename, delimiter, dirname, isAbsolute } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { anchorPath, isWithin } from "../../os/paths.ts";
import { type Grant, isPathGrant, sameGrant } from "../../protocol/grants.ts";
import { dangersOf } from "../policy/dangers.ts";
import type { Variables } from "../policy/environment.ts";
import { enclosingWorktree, gitFoldersOf } from "../policy/git.ts";
import { isTooBroad } from "../policy/resolve.ts";
import { secretLocations } from "../policy/secrets.ts";
import type { ConfiguredGrant } from "../policy/settings.ts";
import { confirmedRepository } from "../policy/worktrees.ts";
import { checkGrantable, grantNamed, isAllowedAlready } from "./grant-checks.ts";
import type { Permissions, PermissionsOptions } from "./permissions.ts";

export interface GrantContext {
  home: string;
  /** Real paths that an agent can write, apart from the project and what the entries themselves give. */
  writable: readonly string[];
}

export type Resolved = { entry: ConfiguredGrant; grant: Grant } | { entry: ConfiguredGrant; leftOut: string };

/** `.git` stands for the repository, wherever its folder is. It is never made. */
function repositoryGrant(disk: DiskSnapshot, top: string): Grant {
  if (gitFoldersOf(disk, top).length === 0) throw new Error(`${top} is no git repository.`);
  const target = confirmedRepository(disk, top);
  if (target === undefined) throw new Error(`The .git in ${top} leads to a repository that does not name that folder.`);
  return { kind: "write", target };
}

function grantOf({ kind, name, folder }: ConfiguredGrant, { home, writable }: GrantContext, disk: DiskSnapshot): Grant {
  const origin = { cwd: folder, home };
  if (!isPathGrant({ kind, target: name })) return grantNamed(kind, name, origin);

  const path = anchorPath(name, origin);
  const worktree = enclosingWorktree(disk, folder);
  const project = worktree === undefined || isTooBroad(worktree, home) ? folder : worktree;
  const agentsFolders = [project, ...writable].filter((root) => !isTooBroad(root, home));
  const link = disk.linksOn(path).find((found) => agentsFolders.some((root) => isWithin(found.path, root)));
  if (link) throw new Error(`${link.path} is a link that an agent could have made. Name the path that it leads to.`);

  if (kind !== "write" || basename(path) !== ".git") return { kind, target: disk.realPath(path) };
  const parent = disk.realPath(dirname(path));
  return repositoryGrant(disk, parent === folder ? project : parent);
}

/** What each entry stands for on this machine, or why it stands for nothing. */
export function resolveConfigured(entries: readonly ConfiguredGrant[], { home, writable }: GrantContext): Resolved[] {
  const disk = new DiskSnapshot();
  const granted = entries
    .filter(({ kind }) => kind === "write")
    .map(({ name, folder }) => disk.realPath(anchorPath(name, { cwd: folder, home })));
  const context = { home, writable: [...writable, ...granted] };
  return entries.map((entry) => {
    try {
      return { entry, grant: Object.freeze(grantOf(entry, context, disk)) };
    } catch (error) {
      return { entry, leftOut: messageOf(error) };
    }
  });
}

export function leftOutText({ kind, name, source }: ConfiguredGrant, cause: string): string {
  return `The grant of ${kind} ${name} in ${source} is left out. ${cause}`;
}

/** The warnings that a request for these grants would carry. */
export function warningsAbout(entries: readonly ConfiguredGrant[], home: string, inherited: Variables): string[] {
  const disk = new DiskSnapshot();
  const searchPath = (inherited.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const surroundings = { home: disk.realPath(home), secrets: secretLocations(home, inherited), searchPath, inherited };
  return resolveConfigured(entries, { home, writable: [] }).flatMap((resolved) => {
    const warnings =
      "grant" in resolved ? dangersOf(resolved.grant, surroundings, disk) : [`It is left out. ${resolved.leftOut}`];
    return warnings.map((warning) => `${resolved.entry.kind} ${resolved.entry.name}: ${warning}`);
  });
}

type Scope = Omit<PermissionsOptions, "approvals">;

async function give(grant: Grant, permissions: Permissions, scope: Scope): Promise<void> {
  checkGrantable(grant, scope);
  if (permissions.grants.some((held) => sameGrant(held, grant)) || isAllowedAlready(grant, scope)) return;
  await permissions.grant([grant], "configuration");
  if (grant.kind !== "port") return;
  const url = scope.network.urlOf(grant);
  if (url.endsWith(`:${grant.target}`)) return;
  scope.events.warn(`Port ${grant.target} is not free on this machine, so the sandbox's is published at ${url}.`);
}

/** Gives each by itself, so that one which this machine lacks costs no other. It never rejects. */
export async function grantConfigured(permissions: Permissions, scope: Scope): Promise<void> {
  const { settings, locations, events, cwd } = scope;
  const remembered = permissions.grants.filter(({ kind }) => kind === "write").map(({ target }) => target);
  const writable = [cwd, ...settings.filesystem.read_write, ...remembered];
  for (const resolved of resolveConfigured(settings.grants, { home: locations.home, writable })) {
    const cause =
      "grant" in resolved ? await give(resolved.grant, permissions, scope).catch(messageOf) : resolved.leftOut;
    if (cause !== undefined) events.warn(leftOutText(resolved.entry, cause));
  }
}
