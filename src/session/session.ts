import { join } from "node:path";
import { deferred } from "../base/async.ts";
import { failureOf, sessionClosed, type Failure, type PaddockError } from "../base/errors.ts";
import { Approvals } from "../boundary/authority/approvals.ts";
import { GrantedRepositories } from "../boundary/authority/git/granted-repositories.ts";
import { grantConfigured } from "../boundary/authority/configured-grants.ts";
import { Credentials } from "../boundary/authority/credentials/credentials.ts";
import { SessionNetwork } from "../boundary/authority/network.ts";
import { Permissions } from "../boundary/authority/permissions.ts";
import { requireSandbox, type Backend, type ProcessTree } from "../boundary/launch/backend.ts";
import { Sandbox } from "../boundary/launch/sandbox.ts";
import { SharedFiles } from "../boundary/launch/shared-files.ts";
import type { Variables } from "../boundary/policy/environment.ts";
import { GAPS, GapsError } from "../boundary/policy/gaps.ts";
import { PROFILES } from "../boundary/policy/profiles.ts";
import type { PrivateArea } from "../boundary/policy/resolve.ts";
import type { Settings } from "../boundary/policy/settings.ts";
import { describeReadableEnvFiles } from "../explain/readable-env-files.ts";
import type { Locations } from "../os/locations.ts";
import { OWN_LOOPBACK } from "../os/loopback.ts";
import type { ConnectOperator } from "../protocol/messages.ts";
import { openArchive } from "./archive.ts";
import { audit } from "./audit.ts";
import { BrowserDenials } from "./browser-denials.ts";
import { Connections } from "./connections.ts";
import { Flags } from "./flags.ts";
import { Foreground } from "./foreground.ts";
import { Checkpoints } from "./history/checkpoints.ts";
import { Review } from "./history/review.ts";
import { jobServices } from "./job-services.ts";
import { Jobs } from "./jobs/jobs.ts";
import { adoptProcesses, type JobServices } from "./jobs/start.ts";
import { notifyUrl } from "./notify-url.ts";
import { notifyDesktop } from "./notify.ts";
import { operatorOf } from "./operator.ts";
import type { SessionParts } from "./parts.ts";
import { Startup } from "./startup.ts";
import { Timeline } from "./timeline.ts";
import { toolContext, type ToolContext } from "./tool-context.ts";

export interface SessionOptions {
  id: string;
  /** A real path. */
  cwd: string;
  settings: Settings;
  locations: Locations;
  inherited: Variables;
  /** What was noticed before there was a timeline to say it on. */
  warnings: readonly string[];
  /** It is for `paddock run`, and will be asked for its foreground. */
  hasForeground?: boolean;
  /** Lasting folders in Paddock's state that its sandbox sees. */
  areas?: readonly PrivateArea[];
}

/** Wires a session's parts together, and gives each side its own view: `tools` to the agent, `operator` to the person. */
export class Session {
  readonly id: string;
  readonly cwd: string;
  readonly settings: Settings;
  readonly timeline = new Timeline();
  readonly tools: ToolContext;
  readonly #parts: SessionParts;
  readonly #flags: Flags;
  readonly #services: JobServices;
  readonly #connections: Connections;
  readonly #browserDenials = new BrowserDenials();
  readonly #checkpoints: Checkpoints;
  readonly #releaseArchive: () => void;
  readonly #closing = new AbortController();
  readonly #closed = deferred();
  #sharedFiles: SharedFiles | undefined;

  constructor(options: SessionOptions) {
    const { id, cwd, settings, locations, inherited, warnings } = options;
    const { timeline } = this;
    this.id = id;
    this.cwd = cwd;
    this.settings = settings;
    const archive = openArchive(locations, id, cwd);
    this.#releaseArchive = archive.release;
    audit(timeline, archive.folder);
    timeline.emit({ type: "session_started", id, cwd, pid: process.pid, profile: settings.profile });
    for (const warning of warnings) timeline.warn(warning);

    this.#flags = new Flags(timeline, { cwd, home: locations.home });
    if (options.hasForeground) this.#sharedFiles = new SharedFiles(locations, (text) => timeline.warn(text));
    const parts = this.#createParts(options);
    this.#parts = parts;
    this.#connections = new Connections(parts, parts.permissions);
    this.#checkpoints = new Checkpoints(parts);
    this.#services = jobServices(parts, this.#checkpoints);
    this.tools = this.#browserDenials.addTo(toolContext(parts, this.#checkpoints, this.#services, this.closing));

    if (settings.notifyUrl !== undefined) notifyUrl(settings.notifyUrl, timeline, inherited, this.closing);
    timeline.subscribe((event) => {
      if (event.type !== "approval_requested" || parts.screens.size > 0) return;
      notifyDesktop(id, parts.sandbox.launchers.find, inherited);
    });
  }

  #createParts({ id, cwd, settings: configured, locations, inherited, areas = [] }: SessionOptions): SessionParts {
    const { timeline } = this;
    const warn = (text: string): void => timeline.warn(text);
    const flags = this.#flags;
    const approvals = new Approvals(timeline);
    const credentials: Credentials = new Credentials({
      settings: configured,
      home: locations.home,
      inherited,
      approvals,
      warn,
      files: () => (this.#sharedFiles ??= new SharedFiles(locations, warn)),
      grants: () => permissions.grants,
      rules: () => network.rules(),
      writableRoots: () => sandbox.writableRoots(),
      used: (use, needsGrant = false) => this.#connections.onCredentialUsed(use, needsGrant),
      refused: (endpoint, cause) => this.#connections.onProxyRefused(endpoint, cause),
    });
    const settings = credentials.sandboxSettings();
    const facts = { id, cwd, home: locations.home, settings, locations, inherited, credentials };
    const network: SessionNetwork = new SessionNetwork({
      configured: settings.network,
      grants: () => permissions.grants,
      inherited,
      locations,
      warn,
      loopback: async () => (await sandbox.ready()).loopback ?? OWN_LOOPBACK,
      ask: (endpoint) => this.#connections.ask(endpoint),
      onRefused: (endpoint, refusal) => {
        this.#connections.onRefused(endpoint, refusal);
        this.#browserDenials.onRefused(endpoint, refusal);
      },
      onConnected: (endpoint) => {
        this.#connections.onConnected(endpoint);
        this.#browserDenials.onConnected(endpoint);
      },
      gate: {
        credentials,
        askFor: (name, endpoint) => this.#connections.askForCredential(name, endpoint),
        onWithout: (name, endpoint) => this.#connections.onWithoutCredential(name, endpoint),
      },
    });
    const { hidesSecrets } = PROFILES[settings.profile];
    const flag = (path: string, what: string): void => flags.flag(path, what);
    const repositories = new GrantedRepositories({ ...facts, hidesSecrets, events: timeline, flag });
    const sandbox: Sandbox = new Sandbox({
      settings,
      workspace: cwd,
      locations,
      inherited,
      egress: network,
      areas: () => [...areas, ...(this.#sharedFiles ? [this.#sharedFiles.area()] : [])],
      warn,
      onPolicy(policy, newRepositories) {
        repositories.update({ rules: policy.rules, ...sandbox.repositories });
        flags.compare(policy, newRepositories, sandbox.repositories.unvetted);
      },
      onGrants: () => this.#checkpoints.followGrants(),
      onFlag: flag,
      onStrays: (tree) => this.#adoptStrays(tree),
      onReady: (backend, passedOver) => this.#announce(backend, passedOver),
    });
    const permissions = new Permissions({ ...facts, events: timeline, approvals, sandbox, network });
    const startup = new Startup(sandbox, async () => {
      await permissions.restore();
      await grantConfigured(permissions, { ...facts, events: timeline, sandbox, network });
      const envFiles = describeReadableEnvFiles(() => sandbox.policy().rules, facts);
      if (envFiles !== undefined) warn(envFiles);
      this.#checkpoints.start();
    });
    const jobs = new Jobs(join(locations.state, "scratch"), warn);
    return {
      ...facts,
      timeline,
      approvals,
      permissions,
      sandbox,
      startup,
      network,
      jobs,
      flags,
      repositories,
      screens: new Set(),
    };
  }

  /** Resolves when running jobs are held to the disk as it is now. */
  tightenSandbox(): Promise<void> {
    return this.#parts.sandbox.tighten();
  }

  #adoptStrays(tree: ProcessTree): void {
    // The sandbox's own end takes care of those that are found while the session closes.
    if (!this.closing.aborted) adoptProcesses(tree, "(processes that left their job)", this.cwd, this.#services);
  }

  #announce({ name, gaps, notes }: Backend, passedOver: PaddockError | undefined): void {
    const instead = passedOver ? [`${passedOver.message} ${passedOver.hint}`] : [];
    this.timeline.emit({ type: "sandbox_ready", backend: name, gaps: [...gaps], notes: [...instead, ...notes] });
  }

  /** Aborts when the session begins to end. */
  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  get closed(): Promise<void> {
    return this.#closed.promise;
  }

  get hasJobs(): boolean {
    return this.#parts.jobs.live().length > 0;
  }

  /** The person's side of the session. `by` names the kind of screen in the record of each decision. */
  operator(by: string): ConnectOperator {
    const review = new Review(this.#parts, this.#checkpoints);
    return operatorOf({ ...this.#parts, review, close: () => this.close() }, by);
  }

  /** Resolves when the sandbox runs. */
  async openForeground(): Promise<Foreground> {
    requireSandbox(await this.#parts.startup.ready());
    if (!this.#sharedFiles) throw sessionClosed();
    return new Foreground(this.#parts, this.#checkpoints, this.#services, this.#sharedFiles);
  }

  /** A screen will be opened for each request, so a connection may wait for one though none is attached. */
  expectScreen(): void {
    this.#connections.expectsScreen = true;
  }

  /** Starts the sandbox unless it is running. Resolves with the reason if it cannot start. */
  sandboxFailure(): Promise<Failure | undefined> {
    return this.#parts.startup.ready().then(() => undefined, failureOf);
  }

  /** Starts the sandbox, and puts the outcome on the timeline. After a failure the session stays, and says why. */
  async start(): Promise<void> {
    try {
      await this.#parts.startup.ready();
    } catch (error) {
      if (this.closing.aborted) return;
      this.timeline.emit({ type: "sandbox_failed", error: failureOf(error) });
      if (error instanceof GapsError) await this.#offerGaps(error);
    }
  }

  async #offerGaps({ backend, gaps }: GapsError): Promise<void> {
    const { approvals, sandbox } = this.#parts;
    const title = `Use the ${backend} backend for this session, with these gaps`;
    const details = gaps.map((gap) => ({ label: "gap", value: `${gap}: ${GAPS[gap]}` }));
    const { decision } = await approvals.ask({ kind: "gaps", title, details, warnings: [] }).resolution;
    if (decision !== "allowed") return;
    sandbox.acceptGaps(gaps);
    await this.start();
  }

  async close(): Promise<void> {
    if (this.closing.aborted) return this.closed;
    const { approvals, jobs, network, credentials, sandbox } = this.#parts;
    this.#closing.abort();
    approvals.resolveAll({ decision: "withdrawn", by: "session" });
    await jobs.close();
    await this.#checkpoints.close();
    network.close();
    await Promise.all([credentials.close(), sandbox.close()]);
    this.#sharedFiles?.remove();
    this.#sharedFiles = undefined;
    this.#flags.remind();
    this.timeline.emit({ type: "session_closed" });
    this.#releaseArchive();
    this.#closed.resolve();
  }
}
