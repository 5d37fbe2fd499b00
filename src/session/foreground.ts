// A session's one job that has the person's own streams: the program of `paddock run`.
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { deferred } from "../base/async.ts";
import { sessionClosed } from "../base/errors.ts";
import { MIB } from "../base/limits.ts";
import { clip, commandLine } from "../base/text.ts";
import type { Launch } from "../boundary/authority/command.ts";
import type { ProcessTree } from "../boundary/launch/backend.ts";
import type { SpawnRequest } from "../boundary/launch/sandbox.ts";
import type { SharedFiles } from "../boundary/launch/shared-files.ts";
import { entryPoint } from "../os/locations.ts";
import { OWN_LOOPBACK } from "../os/loopback.ts";
import type { Pty, TerminalSize } from "../os/pty.ts";
import type { Seeds } from "../protocol/run.ts";
import type { Checkpoints } from "./history/checkpoints.ts";
import { MAX_LABEL } from "./history/running-calls.ts";
import { updateRepositories } from "./job-services.ts";
import type { ChangeReport } from "./jobs/changes.ts";
import type { Job } from "./jobs/job.ts";
import { type JobServices, startCommandJob, withoutStreams } from "./jobs/start.ts";
import type { SessionParts } from "./parts.ts";
import { HelperProcess } from "./workers/worker-process.ts";

const LOOK_EVERY_MS = 1000;
/** Where a snapshot walks the whole project, it may take at most this part of the time. */
const SNAPSHOT_SHARE = 1 / 20;
const LONGEST_STEP_MS = 60_000;

/** What the front needs to join a program to its streams. */
export interface ProgramSite {
  spawn: (program: Omit<SpawnRequest, "cwd">) => Promise<ProcessTree>;
  environment: () => Record<string, string>;
  openTerminal: (size: TerminalSize) => Promise<Pty>;
}

export class Foreground {
  readonly #session: SessionParts;
  readonly #checkpoints: Checkpoints;
  readonly #services: JobServices;
  readonly #files: SharedFiles;

  constructor(session: SessionParts, checkpoints: Checkpoints, services: JobServices, files: SharedFiles) {
    this.#session = session;
    this.#checkpoints = checkpoints;
    this.#services = services;
    this.#files = files;
  }

  /** Why no host can be granted, if none can. */
  get whyNoNetwork(): string | undefined {
    const { settings, sandbox } = this.#session;
    return settings.network.enabled ? undefined : sandbox.backend?.whyNot?.({ kind: "host", target: "*" });
  }

  /** A program of the host's that the agent cannot have chosen or changed. */
  findLauncher(name: string): string | undefined {
    return this.#session.sandbox.launchers.find(name);
  }

  /** Makes a file that the sandbox can read. Returns its path. */
  share(name: string, content: string): string {
    return this.#files.write(name, content);
  }

  /** Listens on the loopback that the sandbox sees. Returns the port. */
  async listen(serve: (client: Socket) => void): Promise<number> {
    const { startup, network } = this.#session;
    return network.serve((await startup.ready()).loopback ?? OWN_LOOPBACK, serve);
  }

  async seed(seeds: Seeds): Promise<void> {
    const argv = [process.execPath, entryPoint("seed")];
    const helper = new HelperProcess("set-up", (stdio) => this.#session.sandbox.spawnHelper({ argv, stdio }));
    await helper.request(seeds).finally(() => helper.retire());
  }

  /** Nothing tells where an agent's turn ends. So a step ends when the files have been left alone for a moment. */
  async #cutSteps(job: Job): Promise<void> {
    let hasChanged = false;
    let firstChange: number | undefined;
    let part = 1;
    const unsubscribe = this.#session.timeline.subscribe((event) => {
      hasChanged ||= event.type === "files_changed" && event.job_id === job.id;
    });
    for (let wait = LOOK_EVERY_MS; ;) {
      await sleep(wait, undefined, { ref: false });
      if (job.state.kind !== "running") return unsubscribe();
      const began = Date.now();
      await updateRepositories(this.#session, job);
      await this.#checkpoints.collect(job, false);
      wait = hasChanged ? LOOK_EVERY_MS : Math.max(LOOK_EVERY_MS, (Date.now() - began) / SNAPSHOT_SHARE);
      if (hasChanged) firstChange ??= began;
      if (firstChange !== undefined && (!hasChanged || began - firstChange > LONGEST_STEP_MS)) {
        await this.#checkpoints.beginStep(job, `${clip(job.label, MAX_LABEL / 4)} (part ${++part})`);
        firstChange = undefined;
      }
      hasChanged = false;
    }
  }

  /**
   * Calls `join` once the project has its first snapshot, so that the terminal is the person's until then. Resolves when
   * all that the program did is recorded. `note` says why it was stopped, if it was.
   */
  async run<Result>(
    argv: string[],
    join: (site: ProgramSite) => Promise<Result>,
  ): Promise<{ result: Result; note?: string; changes: ChangeReport }> {
    const { sandbox, cwd } = this.#session;
    const joined = deferred<Result>();
    let hasJoined = false;
    const start: Launch["start"] = async ({ name, onRevoked }) => {
      const spawned = deferred<ProcessTree>();
      const spawn: ProgramSite["spawn"] = async (program) => {
        const tree = await sandbox.spawn({ ...program, cwd, onRevoked });
        spawned.resolve(tree);
        return tree;
      };
      const site = {
        spawn,
        environment: () => sandbox.environment(),
        openTerminal: (size: TerminalSize) => sandbox.openTerminal(size),
      };
      hasJoined = true;
      join(site).then(joined.resolve, joined.reject);
      joined.promise.catch(spawned.reject);
      // What it leaves behind ends with it, so it is never a job in the background.
      const tree = { ...(await spawned.promise), lingers: () => Promise.resolve(false) };
      return { tree, streams: withoutStreams(name, "It has the person's terminal.") };
    };
    const command = {
      argv,
      label: commandLine(argv),
      cwd,
      env: undefined,
      stdin: undefined,
      timeoutSeconds: undefined,
      input: "none",
    } as const;
    const job = startCommandJob({ command, sandboxed: true, request: undefined, start }, undefined, this.#services);
    void job.until(() => job.state.kind === "running").then(() => this.#cutSteps(job));

    await job.until(() => false);
    if (!hasJoined) throw job.state.kind === "failed" ? job.state.error : sessionClosed();
    return { result: await joined.promise, note: job.ending?.note, changes: job.changes.take(undefined, true, MIB) };
  }
}
