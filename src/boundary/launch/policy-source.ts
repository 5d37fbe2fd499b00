// Gives the policy as it is now. It keeps no answer: each is worked out afresh, from the disk and from what scans of the
// writable roots have found so far, which only grows.
import { join } from "node:path";
import { Queue } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { FolderWatch } from "../../os/folder-watch.ts";
import { isWithin } from "../../os/paths.ts";
import { sameGrant, type Grant } from "../../protocol/grants.ts";
import { gitFoldersOf, isInGitFolder } from "../policy/git.ts";
import type { Glob } from "../policy/globs.ts";
import type { HostFacts } from "../policy/host-facts.ts";
import { PROFILES } from "../policy/profiles.ts";
import { Protections, type Arrival } from "../policy/protections.ts";
import {
  configuredRoots,
  isTooBroad,
  resolvePolicy,
  type Policy,
  type PolicyInput,
  type PrivateArea,
} from "../policy/resolve.ts";
import { writesHost } from "../policy/rules.ts";
import type { Settings } from "../policy/settings.ts";
import { LookUpWatch } from "./look-up-watch.ts";
import type { Layout } from "./storage.ts";
import { TreeScan, type Visitor } from "./tree-scan.ts";
import { deniedMatchVisitor, maskedMatchVisitor, protectedNameVisitor, type ScanContext } from "./visitors.ts";

export interface PolicySourceOptions {
  settings: Settings;
  host: HostFacts;
  /** Private areas besides the storage's. */
  areas?: () => PrivateArea[];
  /** Without these the disk is scanned once, and not watched. */
  events?: {
    warn(text: string): void;
    /** Something that programs outside the sandbox run or trust has appeared. */
    flag(path: string, what: string): void;
    /** The policy may be another one now. */
    changed(): void;
  };
}

export class PolicySource {
  /** Where private storage appears. That depends on the backend. */
  layout: Layout = { areas: [], hidden: [], variables: {}, hasMounts: false };
  readonly #options: PolicySourceOptions;
  readonly #protections: Protections;
  readonly #deniedMatches = new Set<string>();
  readonly #maskedMatches = new Set<string>();
  readonly #rootScans = new Map<string, TreeScan>();
  readonly #globScans: TreeScan[];
  readonly #scanWatch: FolderWatch | undefined;
  readonly #lookUpWatch: LookUpWatch | undefined;
  readonly #queue = new Queue();
  /** The grants whose roots have been scanned. No other is ever in a policy. */
  #grants: readonly Grant[] = [];
  /** Files of the system that are shown with other content. */
  systemFiles: (disk: DiskSnapshot) => PolicyInput["systemFiles"] = () => [];
  #arrival: Arrival = "at_start";
  /** `ended`: no process of the agent's is left, but the next look may still find what one did. */
  #agent: "idle" | "running" | "ended" = "idle";
  #hasWarned = false;

  constructor(options: PolicySourceOptions) {
    const { settings, host, events } = options;
    this.#options = options;
    this.#protections = new Protections(PROFILES[settings.profile], host);
    this.#scanWatch = events && new FolderWatch(() => this.#onScanEvent());
    this.#lookUpWatch = events && new LookUpWatch(() => this.#guarded(async () => this.#checkLookUps()));
    const matches = { denied: this.#deniedMatches, masked: this.#maskedMatches };
    const maskGlobs = settings.masks.filter(({ parts }) => parts.length > 0);
    this.#globScans = [
      ...this.#scansFor(settings.denyGlobs, (globs) =>
        deniedMatchVisitor(globs, matches.denied, host.home, this.#context),
      ),
      ...this.#scansFor(maskGlobs, (globs) => maskedMatchVisitor(globs, matches, host.home, this.#context)),
    ];
  }

  /** Globs with the same base share a scan. */
  #scansFor(globs: readonly Glob[], visitorFor: (globs: Glob[]) => Visitor): TreeScan[] {
    return [...new Set(globs.map(({ base }) => base))].map((base) => {
      const visitor = visitorFor(globs.filter((glob) => glob.base === base));
      return new TreeScan(base, visitor, this.#scanWatch);
    });
  }

  get #finds(): number {
    return this.#deniedMatches.size + this.#maskedMatches.size + this.#protections.repositoriesAdded;
  }

  readonly #context: ScanContext = {
    arrival: () => this.#arrival,
    flag: (path, what) => this.#options.events?.flag(path, what),
  };

  get grants(): readonly Grant[] {
    return this.#grants;
  }

  get newRepositories(): readonly string[] {
    return [...this.#protections.newRepositories];
  }

  /** The configuration files of the person's git and repositories. */
  get gitConfigs(): string[] {
    return [...this.#options.host.gitConfigs, ...this.#protections.gitConfigs()];
  }

  get unvetted(): readonly string[] {
    return this.#protections.unvetted;
  }

  /** Whether no process of the agent's has run since the last look. */
  get isIdle(): boolean {
    return this.#agent === "idle";
  }

  /** One of `grants` that is no longer in force, if there is one. */
  firstRevoked(grants: Iterable<Grant>): Grant | undefined {
    return [...grants].find((grant) => !this.#grants.some((held) => sameGrant(grant, held)));
  }

  setAgentRunning(isRunning: boolean): void {
    if (isRunning) this.#agent = "running";
    else if (this.#agent === "running") this.#agent = "ended";
  }

  writableRoots(grants: readonly Grant[] = this.#grants): string[] {
    const { settings, host } = this.#options;
    const granted = grants.filter(({ kind }) => kind === "write").map(({ target }) => target);
    return [...new Set([...configuredRoots(settings, host.workspace, host.home), ...granted])];
  }

  get #arrivalNow(): Arrival {
    return this.#agent === "idle" ? "by_person" : "maybe_by_agent";
  }

  async #addRoot(root: string): Promise<void> {
    const { settings, host } = this.#options;
    const disk = new DiskSnapshot();
    if (disk.entry(root).kind !== "directory" || isWithin(root, "/dev")) return;
    // What the agent has made in a folder that it could write already must not pass for the person's.
    const isInside = [...this.#rootScans.keys()].some((other) => isWithin(root, other));
    const wasWritable =
      isInside && !this.writableRoots().includes(root) && writesHost(this.resolve().rules.ruleFor(root));
    this.#arrival = wasWritable ? this.#arrivalNow : "at_start";
    this.#protections.addRoot(disk, root);
    // Who opens their whole home folder has opened every start-up file, and is told so.
    if (isInGitFolder(disk, root, host.workspace) || isTooBroad(root, host.home)) return;
    const visitor = protectedNameVisitor(root, PROFILES[settings.profile], this.#protections, this.#context);
    const scan = new TreeScan(root, visitor, this.#scanWatch);
    await scan.update(undefined);
    this.#rootScans.set(root, scan);
  }

  async #scanRoots(grants: readonly Grant[]): Promise<void> {
    const roots = this.writableRoots(grants);
    for (const root of this.#rootScans.keys()) if (!roots.includes(root)) this.#rootScans.delete(root);
    for (const root of roots) if (!this.#rootScans.has(root)) await this.#addRoot(root);
  }

  /** Call before the first policy. */
  async start(): Promise<void> {
    await this.#queue.run(() => this.#scanRoots(this.#grants));
    await this.look();
  }

  /** Scans the roots that are new, and only then puts the grants into force. */
  setGrants(grants: readonly Grant[]): Promise<void> {
    // What is taken back goes at once, however long a scan takes, and even if it fails.
    this.#grants = this.#grants.filter((held) => grants.some((grant) => sameGrant(grant, held)));
    return this.#queue.run(async () => {
      await this.#scanRoots(grants);
      this.#grants = grants;
    });
  }

  /** Takes in what has changed on the disk. Resolves with whether the policy may be another one for it. */
  look(): Promise<boolean> {
    return this.#queue.run(async () => {
      const changes = this.#scanWatch?.take();
      const finds = this.#finds;
      this.#arrival = this.#arrivalNow;
      if (this.#agent === "ended") this.#agent = "idle";
      if (this.#scanWatch) for (const scan of this.#rootScans.values()) await scan.update(changes);
      for (const scan of this.#globScans) await scan.update(changes);
      this.#warnIfUnwatched();
      const hasFound = finds !== this.#finds;
      if (hasFound) this.#options.events?.changed();
      return this.#checkLookUps() || hasFound;
    });
  }

  #checkLookUps(): boolean {
    const hasChanged = this.#lookUpWatch?.hasChanged(this.#agent === "running") ?? false;
    if (hasChanged) this.#options.events?.changed();
    return hasChanged;
  }

  #guarded(action: () => Promise<unknown>): void {
    action().catch((error: unknown) => this.#options.events?.warn(messageOf(error)));
  }

  #onScanEvent(): void {
    // With an incomplete watch, each change would start a walk of the whole project.
    if (!this.#scanWatch?.failure) this.#guarded(() => this.look());
  }

  #warnIfUnwatched(): void {
    const failure = this.#scanWatch?.failure ?? this.#lookUpWatch?.failure;
    if (!failure || this.#hasWarned || process.platform !== "linux") return;
    this.#hasWarned = true;
    this.#options.events?.warn(
      `Paddock cannot watch every folder (${failure}), so it walks the project before and after each command, and what is newly hidden may show in commands already running. Raise fs.inotify.max_user_instances and max_user_watches.`,
    );
  }

  /** The policy for the disk as `disk` sees it. */
  resolve(disk: DiskSnapshot = new DiskSnapshot()): Policy {
    const { settings, host, events } = this.#options;
    const protections = this.#protections.update(disk, this.writableRoots());
    const input: PolicyInput = {
      settings,
      host: { ...host, runtimeFolders: [...host.runtimeFolders, ...this.layout.hidden] },
      privateAreas: [...this.layout.areas, ...(this.#options.areas?.() ?? [])],
      grants: this.#grants,
      protections,
      deniedMatches: [...this.#deniedMatches],
      maskedMatches: [...this.#maskedMatches],
      repositoryConfigs: this.#protections.gitConfigs(),
      gitPlaces: this.#protections.gitPlaces(),
      copyFolders: events && this.layout.copyFolders,
      systemFiles: this.systemFiles(disk),
      hasMounts: this.layout.hasMounts,
      dividesFolders: this.layout.dividesFolders,
    };
    return resolvePolicy(input, disk);
  }

  /** From now on, a change to anything that `disk` was asked about is told. */
  watch(disk: DiskSnapshot): void {
    const { denyGlobs, masks } = this.#options.settings;
    for (const { base } of [...denyGlobs, ...masks]) disk.realPath(base);
    for (const top of this.newRepositories) {
      for (const folder of [top, ...gitFoldersOf(disk, top)]) {
        disk.realPath(join(folder, "config"));
        disk.list(disk.realPath(join(folder, "hooks")));
      }
    }
    if (this.#lookUpWatch?.follow(disk)) this.#options.events?.changed();
  }

  close(): void {
    this.#scanWatch?.close();
    this.#lookUpWatch?.close();
  }
}
