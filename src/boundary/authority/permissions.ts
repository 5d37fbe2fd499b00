// The one owner of a session's grants. The sandbox and the network read them from here.
//
// A grant is recorded before it takes effect, and a revoke after it has. So whatever is in force is on the timeline.
// A revoke opens nothing and needs no disk, so it works when the project's record or a forward is broken.
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, isAbsolute } from "node:path";
import { Queue } from "../../base/async.ts";
import { messageOf, PaddockError } from "../../base/errors.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { absolutePath, type Origin } from "../../os/paths.ts";
import type { Question } from "../../protocol/events.ts";
import { isPathGrant, sameGrant, type Grant, type GrantKind, type WantedGrant } from "../../protocol/grants.ts";
import type { Client } from "../../protocol/messages.ts";
import { dangersOf } from "../policy/dangers.ts";
import { secretLocations } from "../policy/secrets.ts";
import type { Approvals, PendingRequest, Resolution } from "./approvals.ts";
import type { EventSink } from "./events.ts";
import { checkGrantable, grantNamed, isAllowedAlready, type GrantScope } from "./grant-checks.ts";
import type { SessionNetwork } from "./network.ts";
import { readProject, updateProject } from "./projects.ts";

export interface PermissionsOptions extends GrantScope, Origin {
  events: EventSink;
  approvals: Approvals;
  network: SessionNetwork;
}

/** An access as the agent or the person spelled it. */
export interface NamedAccess {
  kind: GrantKind;
  name: string;
  asFile?: boolean;
}

function includes(grants: readonly Grant[], grant: Grant): boolean {
  return grants.some((other) => sameGrant(grant, other));
}

/** Those of `grants` that are not in `others`, each once. */
function without(grants: readonly WantedGrant[], others: readonly Grant[]): WantedGrant[] {
  return grants.filter((grant, index) => !includes(others, grant) && !includes(grants.slice(0, index), grant));
}

function isAbsent(grant: Grant): boolean {
  return isPathGrant(grant) && new DiskSnapshot().entry(grant.target).kind === "absent";
}

function create({ target, asFile }: WantedGrant): void {
  mkdirSync(asFile ? dirname(target) : target, { recursive: true });
  if (asFile) writeFileSync(target, "", { flag: "wx" });
}

function detailOf(grant: WantedGrant): Question["details"][number] {
  const { kind, target } = grant;
  if (kind === "port")
    return { label: "port", value: `${target} of the sandbox, published on this machine's loopback` };
  if (kind === "host_port") return { label: "port", value: `${target} of this machine, reachable from the sandbox` };
  const isNew = kind === "write" && isAbsent(grant);
  return { label: kind, value: isNew ? `${target} (a new ${grant.asFile ? "file" : "folder"})` : target };
}

export class Permissions {
  readonly #options: PermissionsOptions;
  readonly #changes = new Queue();
  #grants: readonly Grant[] = [];

  constructor(options: PermissionsOptions) {
    this.#options = options;
  }

  get grants(): readonly Grant[] {
    return this.#grants;
  }

  /** The grant that a name asks for. Throws when it can never be given. */
  resolve(kind: GrantKind, name: string): Grant {
    const grant = grantNamed(kind, name, this.#options);
    checkGrantable(grant, this.#options);
    return Object.freeze(grant);
  }

  /** What the person should know before they give this grant. */
  dangers(grant: Grant): string[] {
    const { sandbox, inherited } = this.#options;
    const searchPath = (inherited.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
    const secrets = secretLocations(this.#options.locations.home, inherited);
    return dangersOf(grant, { ...sandbox.host, secrets, searchPath, inherited }, new DiskSnapshot());
  }

  #question(title: string, grants: readonly WantedGrant[], reason: string): Question {
    const parts = grants.map((grant) =>
      grant.kind === "credential"
        ? this.#options.credentials.describe(grant.target)
        : { details: [detailOf(grant)], warnings: this.dangers(grant) },
    );
    return {
      kind: "grant",
      title,
      details: [...parts.flatMap(({ details }) => details), { label: "reason", value: reason }],
      warnings: parts.flatMap(({ warnings }) => warnings),
    };
  }

  /** Asks the person for those of `grants` that the sandbox lacks, and gives them after a yes. */
  async request(
    grants: readonly WantedGrant[],
    reason: string,
    client: Client | undefined,
  ): Promise<PendingRequest | undefined> {
    const { approvals, network } = this.#options;
    const missing = without(grants, this.#grants).filter((grant) => !isAllowedAlready(grant, this.#options));
    // A granted port may have failed to open again after a restart of the sandbox.
    await this.#changes.run(() => network.openForwards(this.#grants.filter((held) => includes(grants, held))));
    if (missing.length === 0) return undefined;
    const question = { ...this.#question("Widen the sandbox for this session", missing, reason), client };
    return approvals.request(question, ({ by, remember }) =>
      this.grant(missing, by, remember).catch((error: unknown) => {
        this.#options.events.warn(`The request was allowed, but nothing was granted. ${messageOf(error)}`);
        throw error;
      }),
    );
  }

  /** Asks the person about a connection that is waiting, and gives `grants` after a yes. */
  requestConnection(
    grants: readonly Grant[],
    reason: string,
  ): { decision: Promise<Resolution["decision"]>; withdraw: () => void } {
    const what = grants.some(({ kind }) => kind === "credential") ? "use this token" : "reach this host";
    const question = this.#question(`Let the sandbox ${what}`, grants, reason);
    const { resolution, withdraw } = this.#options.approvals.ask(question);
    const decision = resolution.then(async (answer) => {
      if (answer.decision === "allowed") await this.grant(grants, answer.by, answer.remember);
      return answer.decision;
    });
    return { decision, withdraw };
  }

  /** Gives all of `wanted` or none. `remember` keeps them for this project's later sessions. */
  grant(wanted: readonly WantedGrant[], by: string, remember: boolean = false): Promise<void> {
    const { events, sandbox } = this.#options;
    const give = async (): Promise<void> => {
      await this.#prepare(wanted);
      const grants = wanted.map(({ kind, target }) => Object.freeze({ kind, target }));
      const remembered = remember && this.#remember(grants);
      for (const grant of grants) {
        events.emit({ type: "grant_changed", action: "granted", ...grant, by, remembered: remembered || undefined });
      }
      const added = without(grants, this.#grants);
      this.#grants = [...this.#grants, ...added];
      try {
        await sandbox.setGrants(this.#grants);
      } catch (error) {
        await this.#remove(added, "session");
        throw error;
      }
    };
    const credentials = wanted.filter(({ kind }) => kind === "credential");
    if (credentials.length === 0) return this.#changes.run(give);
    // A token's command may wait for the person, and a revoke must not wait behind it.
    return this.#loadTokens(credentials).then(() => this.#changes.run(give));
  }

  async #loadTokens(grants: readonly Grant[]): Promise<void> {
    for (const grant of grants) {
      checkGrantable(grant, this.#options);
      await this.#options.credentials.load(grant.target);
    }
  }

  /** Does all that can fail before a grant is given. A forward relays nothing until its grant is in force. */
  async #prepare(grants: readonly WantedGrant[]): Promise<void> {
    const { network } = this.#options;
    try {
      for (const grant of grants.filter((other) => !isPathGrant(other))) checkGrantable(grant, this.#options);
      await network.openForwards(grants);
      // Paths come after the wait, in which the agent could have swapped one.
      for (const grant of grants.filter(isPathGrant)) checkGrantable(grant, this.#options);
      for (const grant of grants) if (grant.kind === "write" && isAbsent(grant)) create(grant);
    } catch (error) {
      network.closeUngranted();
      throw error;
    }
  }

  /** Returns whether they were stored. */
  #remember(grants: readonly Grant[]): boolean {
    const { locations, cwd, events } = this.#options;
    try {
      updateProject(locations, cwd, (project) => ({ grants: [...project.grants, ...without(grants, project.grants)] }));
      return true;
    } catch (error) {
      const targets = grants.map(({ target }) => target).join(", ");
      events.warn(`The grant of ${targets} could not be remembered, and ends with this session. ${messageOf(error)}`);
      return false;
    }
  }

  /** Grants again what the person said "always" to. It never rejects: what is left out is told. */
  async restore(): Promise<void> {
    const { locations, cwd, events } = this.#options;
    let remembered: Grant[] = [];
    try {
      remembered = readProject(locations, cwd).grants;
    } catch (error) {
      events.warn(`The remembered grants are left out. ${messageOf(error)}`);
    }
    for (const grant of remembered) {
      try {
        if (isAbsent(grant)) throw new Error("It does not exist.");
        await this.grant([grant], "remembered");
      } catch (error) {
        events.warn(`The remembered grant of ${grant.target} is left out. ${messageOf(error)}`);
      }
    }
  }

  /** Takes back, and forgets, the grants of these kinds on a name. */
  revoke(kinds: readonly GrantKind[], name: string, by: string): Promise<void> {
    const { events } = this.#options;
    return this.#changes.run(async () => {
      const held = this.#find(this.#grants, kinds, name);
      let forgotten: Grant[] = [];
      try {
        forgotten = this.#forget((remembered) => (held.length > 0 ? held : this.#find(remembered, kinds, name)));
      } catch (error) {
        if (held.length === 0) throw error;
        events.warn(`If ${name} was remembered, a later session will grant it again. ${messageOf(error)}`);
      }
      if (held.length === 0 && forgotten.length === 0) throw this.#notGranted(kinds, name);
      await this.#remove(held.length > 0 ? held : forgotten, by);
    });
  }

  /** A name counts as it is written first, because a granted path may since have become a link to somewhere else. */
  #find(grants: readonly Grant[], kinds: readonly GrantKind[], name: string): Grant[] {
    const candidates = grants.filter(({ kind }) => kinds.includes(kind));
    const spellings = [name, absolutePath(name, this.#options)];
    const asWritten = candidates.filter(({ target }) => spellings.includes(target));
    if (asWritten.length > 0) return asWritten;
    return candidates.filter((grant) => sameGrant(grant, grantNamed(grant.kind, name, this.#options)));
  }

  /** Drops from the project's record the grants that `select` picks, and returns those that were in it. */
  #forget(select: (remembered: readonly Grant[]) => readonly Grant[]): Grant[] {
    const { locations, cwd } = this.#options;
    const remembered = readProject(locations, cwd).grants;
    const selected = select(remembered);
    const forgotten = remembered.filter((grant) => includes(selected, grant));
    if (forgotten.length > 0) updateProject(locations, cwd, ({ grants }) => ({ grants: without(grants, forgotten) }));
    return forgotten;
  }

  #notGranted([kind = "write"]: readonly GrantKind[], name: string): PaddockError {
    const { target } = grantNamed(kind, name, this.#options);
    if (target === this.#options.cwd) {
      return new PaddockError("invalid_argument", "The session's folder cannot be revoked.", "/quit ends the session.");
    }
    const hint = "/permission list shows the grants. What the configuration allows is changed there.";
    return new PaddockError("not_found", `${target} is not granted.`, hint);
  }

  /** Resolves when the connections and the jobs that had these grants have gone. */
  async #remove(grants: readonly Grant[], by: string): Promise<void> {
    const { network, sandbox, credentials, events } = this.#options;
    this.#grants = without(this.#grants, grants);
    network.closeUngranted();
    try {
      await Promise.all([sandbox.setGrants(this.#grants), credentials.enforce()]);
    } finally {
      for (const grant of grants) events.emit({ type: "grant_changed", action: "revoked", ...grant, by });
    }
  }
}
