// All that a tool's handler is given. It can work in the sandbox, and it can ask the person for more. It cannot answer
// a request, grant, or change a setting, and it holds nothing that can.
import { AgentRequests } from "../boundary/authority/agent-requests.ts";
import type { InputKind } from "../boundary/authority/command-streams.ts";
import { shellOf } from "../boundary/authority/command.ts";
import type { NamedAccess } from "../boundary/authority/permissions.ts";
import { explain, type Explanation, type Outcome } from "../explain/outcome.ts";
import { anchorPath, type Origin } from "../os/paths.ts";
import type { BrowserReply, BrowserRequest } from "../protocol/browser.ts";
import type { FileChange } from "../protocol/events.ts";
import type { Client } from "../protocol/messages.ts";
import type { CommandInput, ToolInput } from "../protocol/tools.ts";
import type { Report } from "./activity.ts";
import type { Checkpoints, FileCall, RecordedChange } from "./history/checkpoints.ts";
import { updateRepositories } from "./job-services.ts";
import type { Job } from "./jobs/job.ts";
import { startAccessJob, startCommandJob, type JobServices } from "./jobs/start.ts";
import type { SessionParts } from "./parts.ts";
import { SeenFiles } from "./seen-files.ts";
import { sessionInfo } from "./session-info.ts";
import { Browser } from "./workers/browser.ts";
import { FileWorker } from "./workers/file-worker.ts";
import { findToolchains } from "./workers/toolchains.ts";

export interface ToolContext extends Readonly<Origin> {
  /** Completes "The person can answer". */
  readonly whereToAnswer: string;
  readonly maxResultBytes: number;
  /** Aborts when the session begins to end. */
  readonly closing: AbortSignal;
  /** Puts what the agent did on the timeline. */
  readonly report: Report;
  /** A path from the agent, made absolute. */
  anchor(path: string): string;
  /** Whether a screen is attached from which the person can answer. */
  hasScreen(): boolean;
  /** The session's state. */
  describe(): Promise<object>;
  environment(): Promise<{ shell: string | undefined; toolchains: Record<string, string> }>;

  readonly files: Pick<FileWorker, "run">;
  readonly seenFiles: Pick<SeenFiles, "saw" | "beginWrite">;
  /** Runs a file tool's `change` as one step of the history. */
  recordStep(call: FileCall, change: () => Promise<FileChange[]>): Promise<RecordedChange>;
  /** What a client has yet to be told of the person's undos. */
  newsFor(client: Client | undefined): string | undefined;
  readonly browser: { request(request: BrowserRequest): Promise<BrowserReply>; close(): Promise<void> };

  /** Starts a command in the sandbox. Where there is no sandbox, it asks the person first. */
  startCommand(command: CommandInput, input: InputKind, client: Client | undefined): Promise<Job>;
  /** Asks the person whether a command may run outside the sandbox. */
  requestOutside(command: ToolInput<"without_sandbox">, client: Client | undefined): Promise<Job>;
  /** Asks the person for access. There is no job when the sandbox has that access already. */
  requestAccess(
    wanted: readonly NamedAccess[],
    reason: string,
    client: Client | undefined,
  ): Promise<{ job: Job } | { urls: string[] }>;
  job(id: string): Job;
  /** Stops a client's jobs, which withdraws its requests. Resolves with how many there were. */
  stopJobsOf(client: Client | undefined): Promise<number>;
  /** Brings `job.changes` up to date. */
  collectChanges(job: Job): Promise<void>;
  /** Call before a job gets input, so that what it then changes is a step of its own. */
  beginInput(job: Job, text: string, client: Client | undefined): Promise<void>;
  /** What the sandbox blocked, as far as a command's output tells. */
  explain(outcome: Outcome): Explanation;
}

export function toolContext(
  parts: SessionParts,
  checkpoints: Checkpoints,
  services: JobServices,
  closing: AbortSignal,
): ToolContext {
  const { cwd, home, settings, sandbox, startup, network, jobs, screens } = parts;
  const { ready } = startup;
  const requests = new AgentRequests({ ...parts, ready });
  const files = new FileWorker(sandbox, settings);
  const seenFiles = new SeenFiles();
  const browser = new Browser(sandbox, settings.browser);

  return {
    whereToAnswer: parts.whereToAnswer,
    cwd,
    home,
    maxResultBytes: settings.maxResultBytes,
    closing,
    report: services.report,
    anchor: (path) => anchorPath(path, parts),
    hasScreen: () => screens.size > 0,
    describe: () => sessionInfo(parts),
    async environment() {
      await ready();
      return { shell: shellOf(sandbox.launchers.find)[0], toolchains: await findToolchains(parts) };
    },

    files: {
      async run(operation, input) {
        await ready();
        return files.run(operation, input);
      },
    },
    seenFiles,
    async recordStep(call, change) {
      await ready();
      // write_file and edit_file tell `seenFiles` of their one file themselves.
      if (call.tool !== "apply_patch") return checkpoints.change(call, change);
      return checkpoints.change(call, () => {
        const endChange = seenFiles.beginChange(call.client);
        return change().finally(() => endChange(true));
      });
    },
    newsFor: (client) => checkpoints.newsFor(client),
    browser: {
      async request(request) {
        if (settings.browser.enabled) await ready();
        return browser.request(request);
      },
      close: () => browser.close(),
    },

    async startCommand(command, input, client) {
      const request = await requests.command(command, input, client);
      const endChange = seenFiles.beginChange(client);
      try {
        const job = startCommandJob(request, client, services);
        // Only `execute` gives no input, and only there does the client wait for the command's end.
        void job
          .until(() => job.status === "exited")
          .then(() => endChange(input === "none" && job.status === "exited"));
        return job;
      } catch (error) {
        endChange(false);
        throw error;
      }
    },
    async requestOutside(command, client) {
      // This needs no sandbox, but remembered grants decide which folders of PATH can be trusted.
      await startup.settled();
      return startCommandJob(requests.outside(command, client), client, services);
    },
    async requestAccess(wanted, reason, client) {
      const { request, urls } = await requests.access(wanted, reason, client);
      return request ? { job: startAccessJob(request, urls, client, jobs) } : { urls: urls() };
    },
    job: (jobId) => jobs.get(jobId),
    async stopJobsOf(client) {
      const own = jobs.live().filter((job) => client !== undefined && job.client?.id === client.id);
      await Promise.all(own.map((job) => job.stop("stopped", "its client was revoked")));
      return own.length;
    },
    async collectChanges(job) {
      await updateRepositories(parts, job);
      await checkpoints.collect(job, false);
    },
    beginInput: (job, text, client) => checkpoints.beginInput(job, text, client),
    explain(outcome) {
      const isReachable = (port: number): boolean => network.ports().includes(port);
      return explain(sandbox, settings, outcome, { hosts: network.rules(), isReachable });
    },
  };
}
