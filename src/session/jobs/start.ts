// The ways in which a job begins. Each returns at once, and the job tells the rest.
import { PaddockError } from "../../base/errors.ts";
import type { PendingRequest } from "../../boundary/authority/approvals.ts";
import type { Streams } from "../../boundary/authority/command-streams.ts";
import type { Launch } from "../../boundary/authority/command.ts";
import type { ProcessTree } from "../../boundary/launch/backend.ts";
import type { Client } from "../../protocol/messages.ts";
import type { FinalState, Job } from "./job.ts";
import type { Jobs } from "./jobs.ts";
import { runCommand, type CommandServices } from "./run-command.ts";

export interface JobServices extends CommandServices {
  jobs: Jobs;
}

/** Finishes `job` with the outcome of `work`, whatever that is. */
function finishWith(job: Job, work: Promise<FinalState>): Job {
  work.then(
    (state) => job.enter(state),
    (error: unknown) => job.enter({ kind: "failed", error }),
  );
  return job;
}

/** Resolves with whether the request was allowed, and rejects when it was denied. */
async function awaitApproval(job: Job, { skipped, outcome, withdraw }: PendingRequest): Promise<boolean> {
  if (!skipped) job.enter({ kind: "awaiting_approval", withdraw });
  return (await outcome) === "allowed";
}

async function runAfterApproval(job: Job, launch: Launch, services: JobServices): Promise<FinalState> {
  if (launch.request) {
    const allowed = await awaitApproval(job, launch.request);
    if (!allowed) return { kind: "cancelled" };
    services.jobs.checkRoom(job);
    job.enter({ kind: "starting" });
  }
  return runCommand(job, launch, services);
}

export function startCommandJob(launch: Launch, client: Client | undefined, services: JobServices): Job {
  const { label, cwd, input } = launch.command;
  if (!launch.request) services.jobs.checkRoom();
  const sandboxCwd = launch.sandboxed ? cwd : undefined;
  const job = services.jobs.create({
    label,
    sandboxCwd,
    client,
    hasTerminal: input === "terminal",
    takesInput: input !== "none",
  });
  return finishWith(job, runAfterApproval(job, launch, services));
}

/** A job that stands for a request for access until the person has answered. */
export function startAccessJob(
  request: PendingRequest,
  urls: () => string[],
  client: Client | undefined,
  jobs: Jobs,
): Job {
  const job = jobs.create({ label: "request_access", client });
  const work = async (): Promise<FinalState> =>
    (await awaitApproval(job, request)) ? { kind: "granted", urls: urls() } : { kind: "cancelled" };
  return finishWith(job, work());
}

/** For a job whose streams are not the session's. */
export function withoutStreams(name: string, why: string): Streams {
  return {
    send() {
      throw new PaddockError("invalid_argument", `${name} takes no input.`, why);
    },
    drain: () => Promise.resolve(),
    close() {},
  };
}

/** Makes a job of processes in the sandbox that no call started, so that they are listed and can be stopped. */
export function adoptProcesses(tree: ProcessTree, label: string, cwd: string, services: JobServices): Job {
  const job = services.jobs.create({ label, sandboxCwd: cwd });
  const streams = withoutStreams(job.id, "No call started it.");
  const launch: Launch = {
    command: { argv: [], label, cwd, env: undefined, stdin: undefined, timeoutSeconds: undefined, input: "none" },
    sandboxed: true,
    request: undefined,
    start: () => Promise.resolve({ tree, streams }),
  };
  // These processes run already, so they must also end when the job does not get as far as following them.
  const work = runCommand(job, launch, services).finally(() => tree.stop());
  return finishWith(job, work);
}
