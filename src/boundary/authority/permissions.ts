import { mkdirSync } from "node:fs";
import { delimiter, dirname, isAbsolute } from "node:path";
import { dangersOf } from "../policy/dangers.ts";
import { gitFoldersOf } from "../policy/git.ts";
import { whyNeverGranted } from "../policy/grantable.ts";
import { isPort, normalizePattern } from "../policy/hosts.ts";
import { isWithin } from "../../os/paths.ts";
import { messageOf, PaddockError } from "../../base/errors.ts";
import type { Question } from "../../protocol/events.ts";
import { type Grant, type GrantKind, isPathGrant, sameGrant } from "../../protocol/grants.ts";
import { Queue } from "../../base/async.ts";
import { isConsolePort } from "../launch/console-ports.ts";
import { DiskSnapshot, realPath } from "../../os/disk.ts";
import { readProject, updateProject } from "./projects.ts";
import type { SessionParts } from "../../session/parts.ts";

const LABELS: Record<GrantKind, (target: string) => string> = {
  write: (path) => path,
  read: (path) => path,
  host: (host) => host,
  port: (port) => `${port} of the sandbox, published on this machine's loopback`,
  host_port: (port) => `${port} of this machine, reachable from the sandbox`,
  socket: (path) => path,
  device: (path) => path,
};

function checkKindOfPath({ kind, target }: Grant, disk: DiskSnapshot): void {
  const found = disk.entry(target).kind;
  const wanted = found === "socket" ? "socket" : isWithin(target, "/dev") && found !== "absent" ? "device" : undefined;
  if (found === "absent" && kind !== "write")
    throw new PaddockError("not_found", `${target} does not exist.`, "Check the path.");
  if (
    target === "/dev" ||
    isWithin(target, "/dev/pts") ||
    isWithin(target, "/dev/shm") ||
    /^\/dev\/(tty\d*|console|vcs.*)$/.test(target)
  )
    throw new PaddockError(
      "denied_by_policy",
      `${target} would give away your terminals or shared memory.`,
      "A single device can be granted.",
    );
  if (wanted ? kind === wanted : kind === "read" || kind === "write") return;
  throw new PaddockError(
    "invalid_argument",
    `${target} is ${wanted ? `a ${wanted}` : `no ${kind}`}.`,
    `It belongs in ${wanted ? `${wanted}s` : "read or write"}.`,
  );
}

/** The grants of a session. */
export class Permissions {
  readonly #session: SessionParts;
  readonly #changes = new Queue();
  #grants: readonly Grant[] = [];

  constructor(session: SessionParts) {
    this.#session = session;
  }

  get grants(): readonly Grant[] {
    return this.#grants;
  }

  /** A name as it will take effect: a real path, a normalised host. */
  #named(kind: GrantKind, name: string): Grant {
    if (kind === "host") return { kind, target: normalizePattern(name) };
    if (!isPathGrant({ kind, target: name })) {
      if (isPort(Number(name))) return { kind, target: String(Number(name)) };
      throw new PaddockError("invalid_argument", `${name} is not a port.`, "A port is a number from 1 to 65535.");
    }
    const disk = new DiskSnapshot();
    const target = disk.realPath(this.#session.anchor(name));
    // A linked worktree's `.git` is a file that only points to the repository.
    const isPointer = kind === "write" && /[\\/]\.git$/.test(target) && disk.entry(target).kind === "file";
    return { kind, target: (isPointer && gitFoldersOf(disk, dirname(target)).at(-1)) || target };
  }

  #check(grant: Grant): void {
    const { settings, sandbox, locations } = this.#session;
    const isConsole = grant.kind === "host_port" && isConsolePort(locations, Number(grant.target));
    const never = isConsole
      ? `port ${grant.target} is Paddock's own console`
      : whyNeverGranted(grant, settings, sandbox.ground, sandbox.policy());
    const cannot = never ?? (settings.network.enabled ? undefined : sandbox.backend?.whyNot?.(grant));
    if (cannot)
      throw new PaddockError(
        "denied_by_policy",
        `${grant.target} cannot be granted: ${cannot}.`,
        "No answer to a request can change that.",
      );
    if (isPathGrant(grant)) checkKindOfPath(grant, new DiskSnapshot());
  }

  /** The grant that a name asks for. Throws when it can never be given. */
  resolve(kind: GrantKind, name: string): Grant {
    const grant = this.#named(kind, name);
    this.#check(grant);
    return grant;
  }

  /** Whether the sandbox has this access already. */
  covers(grant: Grant): boolean {
    const { sandbox, settings, network } = this.#session;
    if (this.#grants.some((held) => sameGrant(held, grant))) return true;
    if (!isPathGrant(grant))
      return settings.network.enabled || (grant.kind === "host" && network.rules().allow.includes(grant.target));
    const { access, standIn, redacted } = sandbox.policy().rules.ruleFor(grant.target);
    if (grant.kind === "write") return access === "read_write" && !standIn;
    return grant.kind === "read" && access !== "deny" && redacted === undefined && standIn?.seeded !== false;
  }

  dangers(grant: Grant): string[] {
    const { sandbox, inherited } = this.#session;
    const searchPath = (inherited.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
    return dangersOf(grant, { ...sandbox.ground, searchPath }, new DiskSnapshot());
  }

  question(title: string, grants: readonly Grant[], reason: string): Question {
    const isNew = ({ kind, target }: Grant): boolean =>
      kind === "write" && new DiskSnapshot().entry(target).kind === "absent";
    const details = grants.map((grant) => ({
      label: grant.kind.replace("host_", ""),
      value: LABELS[grant.kind](grant.target) + (isNew(grant) ? " (a new folder)" : ""),
    }));
    return {
      kind: "grant",
      title,
      details: [...details, { label: "reason", value: reason }],
      warnings: grants.flatMap((grant) => this.dangers(grant)),
    };
  }

  async #apply(grants: readonly Grant[]): Promise<void> {
    const { network, sandbox } = this.#session;
    await network.setGrants(grants).catch(async (error: unknown) => {
      await network.setGrants(this.#grants);
      throw error;
    });
    this.#grants = grants;
    await sandbox.setGrants(grants);
  }

  /** `remember` keeps them for this project's later sessions. */
  grant(grants: readonly Grant[], by: string, remember: boolean = false): Promise<void> {
    const { timeline, locations, cwd } = this.#session;
    return this.#changes.run(async () => {
      for (const grant of grants) {
        if (isPathGrant(grant) && realPath(grant.target) !== grant.target)
          throw new PaddockError(
            "denied_by_policy",
            `${grant.target} has become a symbolic link.`,
            "Only what the person saw is granted.",
          );
        this.#check(grant);
      }
      for (const { kind, target } of grants)
        if (kind === "write" && !new DiskSnapshot().stats(target)) mkdirSync(target, { recursive: true });
      const without = (held: readonly Grant[]): Grant[] =>
        grants.filter((grant) => !held.some((other) => sameGrant(grant, other)));
      await this.#apply([...this.#grants, ...without(this.#grants)]);
      if (remember)
        updateProject(locations, cwd, (project) => ({ grants: [...project.grants, ...without(project.grants)] }));
      for (const grant of grants)
        timeline.emit({ type: "grant_changed", action: "granted", ...grant, by, remembered: remember || undefined });
    });
  }

  /** Grants again what the person said "always" to. */
  async restore(): Promise<void> {
    const { timeline, locations, cwd } = this.#session;
    for (const grant of readProject(locations, cwd).grants) {
      const isGone = isPathGrant(grant) && new DiskSnapshot().entry(grant.target).kind === "absent";
      await (isGone ? Promise.reject(new Error("It does not exist.")) : this.grant([grant], "remembered")).catch(
        (error: unknown) => timeline.warn(`The remembered grant of ${grant.target} is left out. ${messageOf(error)}`),
      );
    }
  }

  /** Takes back, and forgets, the grants of these kinds on a name. */
  revoke(kinds: readonly GrantKind[], name: string, by: string): Promise<void> {
    const { timeline, locations, cwd } = this.#session;
    return this.#changes.run(async () => {
      const named = kinds.map((kind) => this.#named(kind, name));
      const isNamed = (held: Grant): boolean => named.some((grant) => sameGrant(grant, held));
      if (named[0]?.target === cwd)
        throw new PaddockError(
          "invalid_argument",
          "The session's folder cannot be revoked.",
          "/quit ends the session.",
        );
      const revoked = this.#grants.filter(isNamed);
      const isRemembered = readProject(locations, cwd).grants.some(isNamed);
      if (revoked.length === 0 && !isRemembered)
        throw new PaddockError(
          "not_found",
          `${named[0]?.target} is not granted.`,
          "/permission list shows the grants. What the configuration allows is changed there.",
        );
      await this.#apply(this.#grants.filter((held) => !isNamed(held)));
      if (isRemembered)
        updateProject(locations, cwd, (project) => ({ grants: project.grants.filter((held) => !isNamed(held)) }));
      for (const grant of revoked) timeline.emit({ type: "grant_changed", action: "revoked", ...grant, by });
    });
  }
}
