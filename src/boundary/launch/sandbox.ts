import { parse } from "node:path";
import { failureOf, PaddockError, sessionClosed } from "../../base/errors.ts";
import type { DiskSnapshot } from "../../os/disk.ts";
import { ensureRuntimeFolder, type Locations } from "../../os/locations.ts";
import type { Loopback } from "../../os/loopback.ts";
import { isPathGrant, type Grant } from "../../protocol/grants.ts";
import { sandboxEnvironment, type Variables } from "../policy/environment.ts";
import { GapsError, type GapName } from "../policy/gaps.ts";
import { PROFILES } from "../policy/profiles.ts";
import { refusal } from "../policy/refusal.ts";
import { configuredRoots, isTooBroad, type Ground, type Policy } from "../policy/resolve.ts";
import type { RuleSet } from "../policy/rules.ts";
import type { Settings } from "../policy/settings.ts";
import type { Backend, Command, ProcessTree, Setting } from "./backend.ts";
import { remedyIfNested } from "./bubblewrap/diagnosis.ts";
import { chooseBackend } from "./choose.ts";
import { gitTrustedPathsReader } from "./git-config.ts";
import { surveyGround } from "./ground.ts";
import { Launchers } from "./launchers.ts";
import { checkFolder, checkSize, findProgram, sandboxView } from "./preflight.ts";
import { runProbe } from "./probe.ts";
import { Storage, type Layout } from "./storage.ts";
import { Surveyor } from "./surveyor.ts";
import { Trees } from "./trees.ts";

/** The sandbox's way out, as far as the sandbox must know of it. */
export interface Egress {
  /** Called whenever a backend has started. */
  open(loopback: Loopback): Promise<void>;
  variables(): Record<string, string>;
  /** The loopback ports that programs must be able to reach. */
  ports(): number[];
}

export interface SandboxOptions {
  settings: Settings;
  /** A real path. */
  workspace: string;
  locations: Locations;
  inherited: Variables;
  /** It will run one program only. */
  oneShot?: boolean;
  egress?: Egress;
  warn: (text: string) => void;
  onPolicy?: (policy: Policy) => void;
  onReady?: (backend: Backend, passedOver: PaddockError | undefined) => void;
}

export interface SpawnRequest extends Pick<Command, "argv" | "cwd" | "stdio" | "terminal" | "resident" | "onRetry"> {
  /** Added to the sandbox's environment. A resident helper gets these alone. */
  env?: Record<string, string>;
  /** Changes the rules for this tree alone. */
  adjust?: (rules: RuleSet) => void;
  /** For a helper that only reads, and is ended by its owner. */
  outlivesGrants?: boolean;
  /** Called before the sandbox stops the tree, with the reason. */
  onRevoked?: (reason: string) => void;
}

/** One policy in force: its backend, its private storage and the process trees that run under it. */
export class Sandbox {
  readonly launchers: Launchers;
  readonly ground: Omit<Ground, "privateAreas">;
  readonly #options: SandboxOptions;
  readonly #surveyor: Surveyor;
  readonly #trees = new Trees();
  #acceptedGaps: readonly GapName[];
  #storage: Storage | undefined;
  #layout: Layout = { areas: [], masked: [], variables: {} };
  #backend: Backend | undefined;
  #opening: Promise<Backend> | undefined;
  #grants: readonly Grant[] = [];
  #environment: { key: string; variables: Record<string, string> } | undefined;
  #closed = false;

  constructor(options: SandboxOptions) {
    const { settings, workspace, locations, inherited, warn } = options;
    this.#options = options;
    this.#acceptedGaps = settings.acceptGaps;
    this.ground = surveyGround(settings, workspace, locations, inherited);
    this.launchers = new Launchers(
      inherited.PATH,
      () => this.writableRoots(),
      () => this.#surveyor.invalidate(),
    );
    this.#surveyor = new Surveyor({
      settings,
      warn,
      grants: () => this.#grants,
      gitTrustedPaths: gitTrustedPathsReader(this.launchers.find, locations.home, inherited.XDG_CONFIG_HOME),
      ground: (disk) => ({
        ...this.ground,
        masked: [...this.ground.masked, ...this.#layout.masked],
        trusted: [...this.ground.trusted, ...this.launchers.paths().map((path) => disk.realPath(path))],
        privateAreas: this.#layout.areas,
      }),
      onChange: (policy) => {
        this.#trees.reconcile(policy);
        options.onPolicy?.(policy);
      },
    });
    if (PROFILES[settings.profile].writesWorkspace && isTooBroad(workspace, this.ground.home)) {
      warn(
        `${workspace} is read-only: it holds your home folder, where a changed start-up file would run outside the sandbox. Start Paddock in a project folder.`,
      );
    }
  }

  /** The backend, once it has started. */
  get backend(): Backend | undefined {
    return this.#backend?.closed ? undefined : this.#backend;
  }

  writableRoots(): string[] {
    const { settings, workspace } = this.#options;
    const granted = this.#grants.filter((grant) => grant.kind === "write").map((grant) => grant.target);
    return [...new Set([...configuredRoots(settings, workspace, this.ground.home), ...granted])];
  }

  acceptGaps(gaps: readonly GapName[]): void {
    this.#acceptedGaps = [...this.#acceptedGaps, ...gaps];
  }

  /** Starts the backend unless it is running. A failed start is tried afresh, so a fix needs no new session. */
  ready(): Promise<Backend> {
    if (this.#closed) return Promise.reject(sessionClosed());
    if (this.backend) return Promise.resolve(this.backend);
    this.#opening ??= this.#open().finally(() => (this.#opening = undefined));
    return this.#opening;
  }

  async #open(): Promise<Backend> {
    const { settings, workspace, locations, oneShot = false, onReady } = this.#options;
    await this.#backend?.close();
    try {
      // A mask needs its folder to be there, before any session puts sockets into it.
      ensureRuntimeFolder(locations);
      const storage = (this.#storage ??= new Storage({ ...this.#options, find: this.launchers.find }));
      const hasWritableRoot = !oneShot || this.writableRoots().length > 0;
      const { backend, passedOver } = await chooseBackend(
        {
          settings,
          workspace,
          locations,
          trust: (path) => void this.ground.trusted.push(path),
          storage,
          oneShot,
          hasWritableRoot,
          find: this.launchers.find,
          acceptedGaps: this.#acceptedGaps,
        },
        (candidate) => this.#probe(candidate, storage),
      );
      if (!this.#closed) this.#surveyor.watch();
      this.#backend = backend;
      onReady?.(backend, passedOver);
      return backend;
    } catch (error) {
      if (error instanceof GapsError) throw error;
      const { message, hint } = failureOf(error);
      throw new PaddockError("sandbox_setup_failed", message, remedyIfNested() ?? hint);
    }
  }

  /** Runs the real plan once, around a program that is sure to be there. */
  async #probe(backend: Backend, storage: Storage): Promise<void> {
    const { settings, workspace, egress } = this.#options;
    const quick = this.launchers.find("true");
    this.#layout = storage.layout(backend.mounts, backend.viewRoot);
    this.#surveyor.invalidate();
    const policy = this.survey();
    backend.sweep(policy);
    if (backend.proof?.holds) return;
    const visible = quick && policy.rules.ruleFor(this.view(policy).realPath(quick)).access !== "deny";
    const argv = visible ? [quick] : [process.execPath, "--version"];
    const { code, output } = await runProbe(backend, policy, {
      argv,
      cwd: workspace,
      env: {},
      unixSockets: settings.unixSockets,
      network: [],
    });
    if (code !== 0)
      throw (
        backend.explainProbe?.(output) ??
        new PaddockError(
          "sandbox_setup_failed",
          `${argv[0]} could not run inside the sandbox (exit ${code}): ${output.trim()}`,
          "`paddock doctor` tries each part.",
        )
      );
    backend.proof?.keep();
    if (backend.needsCanary)
      await (await import("./canary.ts")).requireCanary(backend, policy, storage.ownFolder("canary"), workspace);
    if (backend.loopback && !settings.network.enabled) await egress?.open(backend.loopback);
  }

  /** The policy for the disk as it is now. */
  survey(): Policy {
    return this.#surveyor.survey();
  }

  /** The policy as last seen. It stays the same object until something in it changes. */
  policy(): Policy {
    return this.#surveyor.policy();
  }

  /** The file system as the sandbox sees it. */
  view(policy: Policy = this.policy()): DiskSnapshot {
    return sandboxView(policy.rules, this.backend?.viewRoot ?? "");
  }

  /** Puts grants into force. Resolves when the trees that held a revoked one have gone. */
  async setGrants(grants: readonly Grant[]): Promise<void> {
    // A private loopback's connections all pass through the session, which cuts them itself.
    const inKernel = (grant: Grant): boolean =>
      isPathGrant(grant) || (grant.kind === "host_port" && this.backend?.loopback?.isPrivate !== true);
    this.#grants = grants.filter(inKernel);
    const stopping = this.#trees.enforce(this.#grants);
    this.#surveyor.invalidate();
    this.survey();
    await stopping;
  }

  /** What commands inherit. */
  environment(): Record<string, string> {
    const { settings, inherited, egress } = this.#options;
    const provided = { ...this.#layout.variables, ...egress?.variables() };
    const sockets = this.#grants.filter(({ kind }) => kind === "socket").map(({ target }) => target);
    const key = JSON.stringify([provided, sockets]);
    if (this.#environment?.key !== key)
      this.#environment = { key, variables: sandboxEnvironment(settings, inherited, provided, sockets) };
    return this.#environment.variables;
  }

  /** Starts one of Paddock's own long-lived programs. */
  spawnHelper(request: Omit<SpawnRequest, "cwd" | "resident">): Promise<ProcessTree> {
    return this.spawn({ ...request, cwd: parse(process.execPath).root, resident: true });
  }

  #settingOf({ cwd, stdio, env, resident }: Omit<SpawnRequest, "argv">): Setting {
    const { settings, egress } = this.#options;
    if (resident) return { cwd, stdio, env: env ?? {}, unixSockets: "none", network: [] };
    const network = settings.network.enabled ? "open" : (egress?.ports() ?? []);
    return { cwd, stdio, env: { ...this.environment(), PWD: cwd, ...env }, unixSockets: settings.unixSockets, network };
  }

  async spawn(request: SpawnRequest): Promise<ProcessTree> {
    const { argv, resident = false, adjust, onRevoked } = request;
    const backend = await this.ready();
    const grants = this.#grants;
    const surveyed = this.survey();
    const policy = adjust ? { ...surveyed, rules: surveyed.rules.copy() } : surveyed;
    adjust?.(policy.rules);

    const view = this.view(policy);
    const cwdRule = policy.rules.ruleFor(view.realPath(request.cwd));
    if (cwdRule.access === "deny") throw refusal("read", request.cwd, cwdRule);
    const setting = this.#settingOf({ ...request, cwd: checkFolder(view, request.cwd) });
    checkSize(argv, setting.env);
    const file = findProgram(view, argv[0] ?? "", setting.cwd, setting.env);

    const tree = await backend.launch(policy, { ...request, ...setting, file });
    this.#trees.add(tree, { policy, grants: request.outlivesGrants ? [] : grants, resident, onRevoked });
    void tree.exited.then(({ started }) => started || backend.proof?.drop());
    // The world may have moved on during the launch.
    if (this.#closed) await tree.stop();
    if (grants !== this.#grants) await this.#trees.enforce(this.#grants);
    if (!this.#closed && surveyed !== this.policy()) this.#trees.reconcile(this.policy());
    return tree;
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#surveyor.close();
    await this.#opening?.catch(() => {});
    await this.#trees.stopAll();
    await this.#backend?.close();
    this.#storage?.remove();
    this.#storage = undefined;
  }
}
