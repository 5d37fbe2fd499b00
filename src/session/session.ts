import { deferred } from "../base/async.ts";
import { failureOf, sessionClosed, type Failure } from "../base/errors.ts";
import { requireSandbox, type ProcessTree } from "../boundary/launch/backend.ts";
import { SharedFiles } from "../boundary/launch/shared-files.ts";
import { GAPS, GapsError } from "../boundary/policy/gaps.ts";
import type { Settings } from "../boundary/policy/settings.ts";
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
import { adoptProcesses, type JobServices } from "./jobs/start.ts";
import { notifyUrl } from "./notify-url.ts";
import { notifyDesktop } from "./notify.ts";
import { operatorOf } from "./operator.ts";
import type { SessionParts } from "./parts.ts";
import { noticesOfLastRun } from "./past.ts";
import { Timeline } from "./timeline.ts";
import { toolContext, type ToolContext } from "./tool-context.ts";
import { createParts, type SessionOptions } from "./wiring.ts";

/** Owns a session's parts, and gives each side its own view: `tools` to the agent, `operator` to the person. */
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
  readonly #archive: ReturnType<typeof openArchive>;
  readonly #closing = new AbortController();
  readonly #closed = deferred();
  #sharedFiles: SharedFiles | undefined;

  constructor(options: SessionOptions) {
    const { id, cwd, settings, locations, inherited, warnings } = options;
    const { timeline } = this;
    this.id = id;
    this.cwd = cwd;
    this.settings = settings;
    this.#archive = openArchive(locations, id, cwd);
    const notices = noticesOfLastRun(this.#archive.folder);
    audit(timeline, this.#archive.folder);
    timeline.emit({
      type: "session_started",
      id,
      cwd,
      pid: process.pid,
      profile: settings.profile,
      run: options.hasForeground,
    });
    for (const warning of warnings) timeline.warn(warning);
    for (const notice of notices) timeline.emit(notice);

    this.#flags = new Flags(timeline, { cwd, home: locations.home });
    const openFiles = (): SharedFiles =>
      (this.#sharedFiles ??= new SharedFiles(locations, (text) => timeline.warn(text)));
    if (options.hasForeground) openFiles();
    const parts = createParts(options, {
      timeline,
      flags: this.#flags,
      browserDenials: this.#browserDenials,
      connections: () => this.#connections,
      checkpoints: () => this.#checkpoints,
      files: openFiles,
      sharedAreas: () => (this.#sharedFiles ? [this.#sharedFiles.area()] : []),
      onStrays: (tree) => this.#adoptStrays(tree),
    });
    this.#parts = parts;
    this.#connections = new Connections(parts, parts.permissions, options.hasForeground ?? false);
    this.#checkpoints = new Checkpoints(parts);
    this.#services = jobServices(parts, this.#checkpoints);
    this.tools = this.#browserDenials.addTo(toolContext(parts, this.#checkpoints, this.#services, this.closing));

    if (settings.notifyUrl !== undefined) notifyUrl(settings.notifyUrl, timeline, inherited, this.closing);
    timeline.subscribe((event) => {
      if (event.type !== "approval_requested" || parts.screens.size > 0) return;
      notifyDesktop(id, parts.sandbox.launchers.find, inherited);
    });
  }

  /** Resolves when running jobs are held to the disk as it is now. */
  tightenSandbox(): Promise<void> {
    return this.#parts.sandbox.tighten();
  }

  #adoptStrays(tree: ProcessTree): void {
    // The sandbox's own end takes care of those that are found while the session closes.
    if (!this.closing.aborted) adoptProcesses(tree, "(processes that left their job)", this.cwd, this.#services);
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
  operator(by: string, isBrief: boolean = false): ConnectOperator {
    const review = new Review(this.#parts, this.#checkpoints);
    return operatorOf(
      { ...this.#parts, review, archive: this.#archive.folder, close: () => this.close() },
      by,
      isBrief,
    );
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
    this.#archive.release();
    this.#closed.resolve();
  }
}
