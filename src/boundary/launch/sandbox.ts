// One policy in force: its backend, its private storage, and the processes that run under it.
import { parse } from "node:path";
import { failureOf, messageOf, PaddockError, sessionClosed } from "../../base/errors.ts";
import { DiskSnapshot, realPath } from "../../os/disk.ts";
import { checkFolder, checkSize, findProgram } from "../../os/find-program.ts";
import { ensurePrivateFolder, installFolder, type Locations, packageFolder } from "../../os/locations.ts";
import type { Loopback } from "../../os/loopback.ts";
import { isWithin } from "../../os/paths.ts";
import { nameOfTerminal, Pty, type TerminalSize } from "../../os/pty.ts";
import { isHeldByJobs, type Grant } from "../../protocol/grants.ts";
import { sandboxEnvironment, withheldNames, type Variables } from "../policy/environment.ts";
import { GapsError, type GapName } from "../policy/gaps.ts";
import { withoutGitEditor } from "../policy/git-editor.ts";
import { policyForHelper, type HelperRights } from "../policy/helpers.ts";
import { hasLimits } from "../policy/limits.ts";
import { PROFILES } from "../policy/profiles.ts";
import { refusal } from "../policy/refusal.ts";
import type { HostFacts } from "../policy/host-facts.ts";
import { isTooBroad, type Policy, type PrivateArea } from "../policy/resolve.ts";
import type { RuleSet } from "../policy/rules.ts";
import type { Settings } from "../policy/settings.ts";
import { gitReadsSystemSsh, systemSshFiles } from "../policy/system-ssh.ts";
import {
  revokedReason,
  type Backend,
  type BackendContext,
  type Command,
  type Needs,
  type PlanStep,
  type ProcessTree,
  type Program,
} from "./backend.ts";
import { remedyIfNested } from "./bubblewrap/diagnosis.ts";
import { chooseBackend } from "./choose.ts";
import type { Commands, SpawnOptions } from "./commands.ts";
import { findHostFacts } from "./host-facts.ts";
import { Launchers } from "./launchers.ts";
import type { Limiter, LimitsInForce } from "./limits/index.ts";
import { LonePrograms } from "./lone-programs.ts";
import { PolicySource } from "./policy-source.ts";
import { Storage } from "./storage.ts";
import { sandboxView } from "./view.ts";

/** The sandbox's way out, as far as the sandbox must know of it. */
export interface Egress {
  /** Called whenever a backend has started. */
  open(loopback: Loopback): Promise<void>;
  /** Lists of options are built on those in `base`. */
  variables(base: Variables): Record<string, string>;
  /** What leads ssh to the proxy, if there is one. */
  sshProxyCommand(): string | undefined;
  /** The loopback ports that programs must be able to reach. */
  ports(): number[];
  hasAllowedHost(): boolean;
}

export interface SandboxOptions {
  settings: Settings;
  /** A real path. */
  workspace: string;
  locations: Locations;
  inherited: Variables;
  /** It will run one program only, so it has no init, and is not tried out first. */
  oneShot?: boolean;
  /** Why the best backend has just failed. The choice then starts at the next one. */
  firstFailure?: PaddockError;
  egress?: Egress;
  /** Folders in Paddock's state that the sandbox sees. They are asked for with each policy. */
  areas?: () => PrivateArea[];
  warn: (text: string) => void;
  onReady?: (backend: Backend, passedOver: PaddockError | undefined) => void;
  /** Called with the policy whenever commands have been held to it. */
  onPolicy?: (policy: Policy, newRepositories: readonly string[]) => void;
  /** Called when grants have come into force. */
  onGrants?: () => void;
  /** Something that programs outside the sandbox run or trust has appeared. */
  onFlag?: (path: string, what: string) => void;
  /** Processes that belong to no command have been found. */
  onStrays?: (tree: ProcessTree) => void;
}

export interface SpawnRequest extends Omit<Program, "env">, SpawnOptions, Pick<Command, "onReplan"> {
  /** Added to the sandbox's environment. */
  env?: Record<string, string>;
}

export interface HelperRequest extends Pick<Program, "argv" | "stdio">, HelperRights {
  /** It only reads, and is ended by its owner. */
  outlivesGrants?: boolean;
}

export class Sandbox {
  readonly launchers: Launchers;
  readonly host: HostFacts;
  readonly #options: SandboxOptions;
  readonly #source: PolicySource;
  readonly #lone: LonePrograms;
  #acceptedGaps: readonly GapName[];
  #storage: Storage | undefined;
  #backend: Backend | undefined;
  #commands: Commands | undefined;
  #limiter: Limiter | undefined;
  #opening: Promise<Backend> | undefined;
  #restoring: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(options: SandboxOptions) {
    const { settings, workspace, locations, inherited, oneShot, areas, warn, onFlag } = options;
    this.#options = options;
    this.#acceptedGaps = settings.acceptGaps;
    this.host = findHostFacts(settings, workspace, locations, inherited);
    this.launchers = new Launchers(inherited.PATH, () => this.writableRoots(), this.#trust);
    const changed = (): void => void this.tighten().catch((error: unknown) => warn(messageOf(error)));
    const events = { warn, flag: onFlag ?? (() => {}), changed };
    this.#source = new PolicySource({ settings, host: this.host, areas, events: oneShot ? undefined : events });
    this.#source.systemFiles = (disk) => systemSshFiles(disk, options.egress?.sshProxyCommand());
    this.#lone = new LonePrograms(this.#source);
    if (PROFILES[settings.profile].writesWorkspace && isTooBroad(workspace, this.host.home)) {
      warn(
        `${workspace} is read-only: it holds your home folder, where a changed start-up file would run outside the sandbox. Start Paddock in a project folder.`,
      );
    } else if (!oneShot && installFolder() !== packageFolder() && isWithin(installFolder(), workspace)) {
      warn(
        "Paddock is installed in this project, so the agent can change libraries that run outside the sandbox. Install it globally.",
      );
    }
  }

  readonly #trust = (path: string): void => void this.host.trusted.push(realPath(path));

  /** The backend, once it has started. */
  get backend(): Backend | undefined {
    return this.#backend?.closed ? undefined : this.#backend;
  }

  /** The person's own variables, withheld ones included. */
  get inherited(): Variables {
    return this.#options.inherited;
  }

  /** Undefined when none is set, or nothing enforces them. */
  get limits(): LimitsInForce | undefined {
    return this.#limiter?.inForce;
  }

  writableRoots(): string[] {
    return this.#source.writableRoots();
  }

  /** The policy for the disk as it is now. */
  policy(): Policy {
    return this.#source.resolve();
  }

  /** What is known of repositories that the agent may have made. */
  get repositories(): Pick<PolicySource, "unvetted" | "isIdle"> {
    const { unvetted, isIdle, layout } = this.#source;
    return { unvetted: layout.hasMounts ? unvetted : [], isIdle };
  }

  /** As `policy`, once scans have caught up with new names. */
  async scannedPolicy(): Promise<Policy> {
    await this.#source.look();
    return this.policy();
  }

  acceptGaps(gaps: readonly GapName[]): void {
    this.#acceptedGaps = [...this.#acceptedGaps, ...gaps];
  }

  /** Starts the backend unless it is running. A failed start is tried afresh, so a fix needs no new session. */
  async ready(): Promise<Backend> {
    await this.#restoreStorage();
    if (this.#closed) throw sessionClosed();
    if (this.backend) return this.backend;
    this.#opening ??= this.#open().finally(() => (this.#opening = undefined));
    return this.#opening;
  }

  /** What still runs has lost its temporary folder, and is ended. Masks come first, since a job may be slow to end. */
  #restoreStorage(): Promise<void> {
    const lostTemporary = this.#storage?.restore();
    const lostCaches = this.#storage?.restoreCaches();
    if (!lostTemporary && !lostCaches) return this.#restoring;
    const endAll = async (): Promise<void> => {
      await this.#endAll("its temporary folder was removed from the host");
      if (!lostCaches) return;
      await this.#closeBackend();
      this.#backend = undefined;
    };
    this.#restoring = Promise.allSettled([this.#restoring, this.#commands?.tighten()]).then(endAll);
    return this.#restoring;
  }

  async #open(): Promise<Backend> {
    const { settings, workspace, locations, oneShot = false, firstFailure, onReady } = this.#options;
    await this.#closeBackend();
    try {
      // A mask needs its folder to be there, before any session puts sockets into it.
      ensurePrivateFolder(locations.runtimeRoot);
      await this.#source.start();
      this.#storage ??= new Storage({ ...this.#options, find: this.launchers.find });
      const context: BackendContext = {
        settings,
        workspace,
        locations,
        oneShot,
        storage: this.#storage,
        find: this.launchers.find,
        trust: this.#trust,
        hasWritableRoot: !oneShot || this.writableRoots().length > 0,
        acceptedGaps: this.#acceptedGaps,
        inherited: this.#options.inherited,
        warn: this.#options.warn,
      };
      const { backend, passedOver } = await chooseBackend(context, firstFailure, (next) => this.#try(next, context));
      this.#backend = backend;
      onReady?.(backend, passedOver);
      return backend;
    } catch (error) {
      await this.#closeBackend();
      if (error instanceof GapsError) throw error;
      const { message, hint } = failureOf(error);
      throw new PaddockError("sandbox_setup_failed", message, remedyIfNested() ?? hint);
    }
  }

  /** Starts a backend on the real policy. */
  async #try(backend: Backend, { storage, oneShot }: BackendContext): Promise<void> {
    const { settings, workspace, egress, warn, onPolicy, onStrays } = this.#options;
    const source = this.#source;
    source.layout = backend.layout;
    // A policy that cannot be worked out is an error here, before anything is said to be ready.
    if (!oneShot) onPolicy?.(this.policy(), source.newRepositories);
    if (backend.loopback && !settings.network.enabled) await egress?.open(backend.loopback);
    if (backend.needsCanary) {
      const { requireCanary } = await import("./canary/index.ts");
      await requireCanary({ backend, policy: this.policy(), folder: storage.ownFolder("canary"), cwd: workspace });
    }
    this.#commands = undefined;
    await this.#openLimiter(backend);
    if (oneShot || !backend.launchShared) return;
    const shared = await import("./commands.ts");
    this.#commands = new shared.Commands({
      source,
      launchShared: backend.launchShared.bind(backend),
      onPolicy: (policy) => onPolicy?.(policy, source.newRepositories),
      onStrays: (tree) => onStrays?.(tree),
      limiter: this.#limiter,
      warn,
    });
    await this.#commands.open(this.#needs());
  }

  async #openLimiter(backend: Backend): Promise<void> {
    const { settings, inherited, oneShot = false, warn } = this.#options;
    const { limits } = settings;
    if (!hasLimits(limits) || this.#limiter) return;
    if (backend.name === "none") return warn("sandbox.limits is not enforced, since there is no sandbox.");
    const { Limiter } = await import("./limits/index.ts");
    const hasOwnParent = oneShot || backend.launchShared !== undefined;
    this.#limiter = await Limiter.open({ limits, inherited, find: this.launchers.find, hasOwnParent, warn });
  }

  /** Puts grants into force. Resolves when running jobs have the new ones, and those that had a revoked one have gone. */
  async setGrants(grants: readonly Grant[]): Promise<void> {
    const hasPrivateLoopback = this.backend?.loopback?.isPrivate === true;
    const wanted = grants.filter((grant) => isHeldByJobs(grant, hasPrivateLoopback));
    const before = this.#source.grants;
    const scanning = this.#source.setGrants(wanted);
    const revoked = this.#source.firstRevoked(before);
    const ending = revoked ? [this.#lone.revoke(revokedReason(revoked)), this.#commands?.endRevoked()] : [];
    await Promise.all([scanning, ...ending]);
    await this.#commands?.applyGrants(this.#needs());
    this.#options.onGrants?.();
  }

  /** Resolves when running jobs are held to the disk as it is now. */
  async tighten(): Promise<void> {
    if (this.#closed) return;
    try {
      // If the host has removed it, its mask has gone too, and must be back before any session fills it again.
      ensurePrivateFolder(this.#options.locations.runtimeRoot);
      await this.#restoreStorage();
    } finally {
      await this.#commands?.tighten();
    }
  }

  #providedVariables(): Variables {
    const { inherited, egress } = this.#options;
    const { variables } = this.#source.layout;
    return { ...variables, ...egress?.variables({ ...inherited, ...variables }) };
  }

  /** What commands inherit. */
  environment(): Record<string, string> {
    const { settings, inherited } = this.#options;
    const provided = { ...this.#providedVariables() };
    // The variable would override `git -c core.sshCommand`, so it is set only where ssh finds no proxy without it.
    const isNeedless = provided.GIT_SSH_COMMAND && !inherited.GIT_SSH_COMMAND && this.#source.layout.hasMounts;
    if (isNeedless && gitReadsSystemSsh(new DiskSnapshot(), this.#source.gitConfigs, this.host.home))
      delete provided.GIT_SSH_COMMAND;
    return sandboxEnvironment(settings, inherited, provided, this.#source.grants);
  }

  /** The names of the variables that a grant would give to commands. */
  withheld(): string[] {
    const { settings, inherited } = this.#options;
    return withheldNames(settings, inherited, this.#providedVariables(), this.#source.grants);
  }

  #needs({ terminal, stdio }: Partial<Program> = {}): Needs {
    const { settings, egress } = this.#options;
    const input = stdio?.[0];
    const isHostsTerminal = terminal && !this.#source.layout.hasMounts && typeof input === "number";
    return {
      unixSockets: settings.unixSockets,
      network: settings.network.enabled ? "open" : (egress?.ports() ?? []),
      hasAllowedHost: egress?.hasAllowedHost(),
      terminalDevice: isHostsTerminal ? nameOfTerminal(input) : undefined,
    };
  }

  /** The mounts, rules or profile that a command would get now. */
  async describe(): Promise<PlanStep[]> {
    return (await this.ready()).describe(this.policy(), this.#needs());
  }

  /** A terminal for a command. Where the sandbox has terminals of its own, it is one of those, and so has a name. */
  async openTerminal(size: TerminalSize): Promise<Pty> {
    await this.ready();
    return this.#commands?.openTerminal(size) ?? new Pty(size);
  }

  /** Starts a command. Its `cwd` decides where it starts, and nothing of what it may write. */
  async spawn(request: SpawnRequest): Promise<ProcessTree> {
    const backend = await this.ready();
    // The command's own folder takes the place of Paddock's.
    const { PWD: _, ...inherited } = this.environment();
    const isUnattended = !request.terminal && !this.#options.oneShot;
    const program = {
      ...request,
      env: { ...(isUnattended ? withoutGitEditor(inherited) : inherited), ...request.env },
    };
    checkSize(program.argv, program.env);
    return this.#commands ? this.#spawnShared(this.#commands, program) : this.#spawnAlone(backend, program);
  }

  async #spawnAlone(backend: Backend, program: Program & SpawnOptions): Promise<ProcessTree> {
    if (!this.#options.oneShot) await this.#source.look();
    const first = this.policy();
    const { rules } = first;
    const view = sandboxView(rules);
    const cwd = checkFolder(view, this.#checkVisible(rules, program.cwd));
    const env = { PWD: cwd, ...program.env };
    const file = findProgram(view, program.argv[0] ?? "", cwd, env);
    const command: Command = { ...program, ...this.#needs(program), role: "program", cwd, env, file };
    // Only a second plan needs a second look at the disk.
    const policies = [first];
    const { onRevoked } = program;
    const start = (): Promise<ProcessTree> =>
      this.#lone.launch(backend, () => policies.pop() ?? this.policy(), command, { onRevoked, endsWithGrants: true });
    return this.#limiter?.launch(process.pid, start, onRevoked) ?? start();
  }

  async #spawnShared(commands: Commands, program: Program & SpawnOptions): Promise<ProcessTree> {
    try {
      return await commands.spawn(program, () => this.#needs(program), program);
    } catch (error) {
      // To the init, a hidden folder is only one that it cannot enter.
      if (failureOf(error).code === "not_found") this.#checkVisible(this.policy().rules, program.cwd);
      throw error;
    }
  }

  #checkVisible(rules: RuleSet, cwd: string): string {
    const rule = rules.ruleFor(realPath(cwd));
    if (rule.access === "deny") throw refusal("read", cwd, rule);
    return cwd;
  }

  /** Starts one of Paddock's own programs, in a sandbox of its own that no command can reach. */
  async spawnHelper(request: HelperRequest): Promise<ProcessTree> {
    const backend = await this.ready();
    const { argv, stdio, outlivesGrants } = request;
    const [file = ""] = argv;
    const cwd = parse(process.execPath).root;
    const command: Command = { role: "helper", argv, file, stdio, cwd, env: {}, unixSockets: "none", network: [] };
    await this.#source.look();
    const policy = (): Policy => policyForHelper(this.policy(), request, this.host, new DiskSnapshot());
    return this.#lone.launch(backend, policy, command, { endsWithGrants: !outlivesGrants });
  }

  async #endAll(reason: string): Promise<void> {
    await Promise.all([this.#lone.revoke(reason), this.#commands?.endAll(reason)]);
  }

  async #closeBackend(): Promise<void> {
    await Promise.all([this.#lone.stopAll(), this.#commands?.close("the sandbox was closed")]);
    await this.#backend?.close?.();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#lone.refuseMore();
    await this.#opening?.catch(() => {});
    await this.#closeBackend();
    this.#limiter?.close();
    this.#source.close();
    this.#storage?.remove();
    this.#storage = undefined;
  }
}
