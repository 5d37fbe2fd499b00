import { join } from "node:path";
import { deferred } from "../base/async.ts";
import { failureOf, messageOf, type Failure, type PaddockError } from "../base/errors.ts";
import { Approvals } from "../boundary/authority/approvals.ts";
import { SessionNetwork } from "../boundary/authority/network.ts";
import { Permissions } from "../boundary/authority/permissions.ts";
import type { Backend } from "../boundary/launch/backend.ts";
import { Sandbox } from "../boundary/launch/sandbox.ts";
import type { Variables } from "../boundary/policy/environment.ts";
import { GAPS, GapsError } from "../boundary/policy/gaps.ts";
import type { Settings } from "../boundary/policy/settings.ts";
import type { Locations } from "../os/locations.ts";
import { OWN_LOOPBACK } from "../os/loopback.ts";
import { anchorPath } from "../os/paths.ts";
import { openArchive } from "./archive.ts";
import { audit } from "./audit.ts";
import { Connections } from "./connections.ts";
import { Checkpoints } from "./history/checkpoints.ts";
import { Jobs } from "./jobs/jobs.ts";
import { notifyDesktop } from "./notify.ts";
import type { SessionParts } from "./parts.ts";
import { ProtectedWatch } from "./protected-watch.ts";
import { Timeline } from "./timeline.ts";
import { Browser } from "./workers/browser.ts";
import { FileWorker } from "./workers/file-worker.ts";

export interface SessionOptions {
  id: string;
  /** A real path. */
  cwd: string;
  settings: Settings;
  locations: Locations;
  inherited: Variables;
  /** What was noticed before there was a timeline to say it on. */
  warnings: readonly string[];
}

/** The one holder of authority: the policy, the grants, the jobs and the timeline. */
export class Session implements SessionParts {
  readonly id: string;
  readonly cwd: string;
  readonly home: string;
  readonly settings: Settings;
  readonly inherited: Variables;
  readonly locations: Locations;
  readonly timeline = new Timeline();
  readonly approvals = new Approvals(this.timeline);
  readonly protectedWatch = new ProtectedWatch(this.timeline);
  readonly permissions = new Permissions(this);
  readonly screens = new Set<object>();
  readonly network: SessionNetwork;
  readonly sandbox: Sandbox;
  readonly files: FileWorker;
  readonly browser: Browser;
  readonly jobs: Jobs;
  readonly checkpoints: Checkpoints;
  readonly #releaseArchive: () => void;
  readonly #closing = new AbortController();
  readonly #closed = deferred();
  #firstTry: Promise<unknown> | undefined;
  #restored: Promise<void> | undefined;

  constructor({ id, cwd, settings, locations, inherited, warnings }: SessionOptions) {
    const { timeline } = this;
    const warn = (text: string): void => timeline.warn(text);
    this.id = id;
    this.cwd = cwd;
    this.home = locations.home;
    this.settings = settings;
    this.inherited = inherited;
    this.locations = locations;
    const archive = openArchive(locations, id, cwd);
    this.#releaseArchive = archive.release;
    audit(timeline, archive.folder);
    timeline.emit({ type: "session_started", id, cwd, pid: process.pid, profile: settings.profile });
    warnings.forEach(warn);

    const connections = new Connections(this, this.permissions);
    this.network = new SessionNetwork({
      configured: settings.network,
      inherited,
      locations,
      loopback: async () => (await this.sandbox.ready()).loopback ?? OWN_LOOPBACK,
      ask: (endpoint) => connections.ask(endpoint),
      onRefused: connections.onRefused,
      onConnected: connections.onConnected,
    });
    this.sandbox = new Sandbox({
      settings,
      workspace: cwd,
      locations,
      inherited,
      egress: this.network,
      warn,
      onPolicy: (policy) => this.protectedWatch.compare(policy),
      onReady: (backend, passedOver) => this.#announce(backend, passedOver),
    });
    this.files = new FileWorker(this.sandbox);
    this.browser = new Browser(this.sandbox, settings.browser);
    this.jobs = new Jobs(join(locations.state, "scratch"), warn);
    this.checkpoints = new Checkpoints(this, archive.folder);
    timeline.subscribe((event) => {
      if (event.type === "approval_requested" && this.screens.size === 0)
        notifyDesktop(id, this.sandbox.launchers.find, inherited);
    });
  }

  /** Aborts when the session begins to end. */
  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  get closed(): Promise<void> {
    return this.#closed.promise;
  }

  anchor(path: string): string {
    return anchorPath(path, this);
  }

  #announce({ name, gaps, notes }: Backend, passedOver: PaddockError | undefined): void {
    const instead = passedOver ? [`${passedOver.message} ${passedOver.hint}`] : [];
    this.timeline.emit({ type: "sandbox_ready", backend: name, gaps: [...gaps], notes: [...instead, ...notes] });
  }

  /** Resolves when the sandbox runs, with the remembered grants in force. */
  async ready(): Promise<Backend> {
    const backend = await this.sandbox.ready();
    this.#restored ??= this.permissions
      .restore()
      .catch((error: unknown) => this.timeline.warn(messageOf(error)))
      .then(() => this.checkpoints.start());
    await this.#restored;
    return backend;
  }

  /** Resolves when the first try at starting has ended, well or not. A call that needs the sandbox then tries itself. */
  prepared(): Promise<unknown> {
    return this.#restored ?? (this.#firstTry ??= this.sandboxFailure());
  }

  /** Why the sandbox cannot start, if it cannot. */
  sandboxFailure(): Promise<Failure | undefined> {
    return this.ready().then(() => undefined, failureOf);
  }

  /** Starts the sandbox, and puts the outcome on the timeline. After a failure the session stays, and says why. */
  async start(): Promise<void> {
    void this.prepared();
    const error: unknown = await this.ready().then(
      () => undefined,
      (failure: unknown) => failure,
    );
    if (error === undefined || this.closing.aborted) return;
    this.timeline.emit({ type: "sandbox_failed", error: failureOf(error) });
    if (!(error instanceof GapsError)) return;
    const details = error.gaps.map((gap) => ({ label: "gap", value: `${gap}: ${GAPS[gap]}` }));
    const title = `Use the ${error.backend} backend for this session, with these gaps`;
    if ((await this.approvals.ask({ kind: "gaps", title, details, warnings: [] }).resolution).decision !== "allowed")
      return;
    this.sandbox.acceptGaps(error.gaps);
    await this.start();
  }

  async close(): Promise<void> {
    if (this.closing.aborted) return this.closed;
    this.#closing.abort();
    this.approvals.resolveAll({ decision: "withdrawn", by: "session" });
    await this.jobs.close();
    await this.checkpoints.close();
    this.network.close();
    await this.sandbox.close();
    this.timeline.emit({ type: "session_closed" });
    this.#releaseArchive();
    this.#closed.resolve();
  }
}
