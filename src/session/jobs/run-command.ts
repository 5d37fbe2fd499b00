// A command's life as a job: start, output, exit, and the processes that it leaves behind.
import { deferred } from "../../base/async.ts";
import { failureOf } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import type { Command, ProcessTree } from "../../boundary/launch/backend.ts";
import type { Session } from "../session.ts";
import type { Timeline } from "../timeline.ts";
import { pipeStreams, terminalStreams, type JobStreams } from "./job-streams.ts";
import type { Job } from "./job.ts";
import { streamOutput } from "./output-events.ts";

const MAX_TIMER_MS = 2 ** 31 - 1;
const MAX_SHOWN_INPUT = 2000;

export interface CommandSpec {
  argv: string[];
  label: string;
  cwd: string;
  /** The variables that the agent added. */
  env: Record<string, string> | undefined;
  stdin: string | undefined;
  timeoutSeconds: number | undefined;
  sandboxed: boolean;
  /** What `send_input` writes to: nothing, a pipe, or a terminal. */
  input: "none" | "pipe" | "terminal";
  spawn(stdio: Command["stdio"], job: Job): Promise<ProcessTree>;
}

class CommandRun {
  readonly started = deferred();
  readonly #job: Job;
  readonly #spec: CommandSpec;
  readonly #timeline: Timeline;
  readonly #session: Session;
  #flagProtected: (() => void) | undefined;
  readonly #startTime = performance.now();

  constructor(job: Job, spec: CommandSpec, session: Session) {
    this.#job = job;
    this.#spec = spec;
    this.#session = session;
    this.#timeline = session.timeline;
  }

  async run(): Promise<void> {
    const job = this.#job;
    const { argv, label, cwd, env, stdin, input, sandboxed, timeoutSeconds } = this.#spec;
    const description = { job_id: job.id, command: argv, label, cwd, sandboxed };
    const timer =
      timeoutSeconds && setTimeout(() => void job.stop("timed_out"), Math.min(timeoutSeconds * 1000, MAX_TIMER_MS));
    let streams: JobStreams | undefined;
    let failure: unknown;
    try {
      const { sandbox, checkpoints, protectedWatch } = this.#session;
      await checkpoints.begin(job);
      if (sandboxed && sandbox.backend?.gaps.includes("protected_paths"))
        this.#flagProtected = protectedWatch.observe(sandbox.policy());
      job.sandboxedIn = sandboxed ? cwd : undefined;
      streams = input === "terminal" ? await terminalStreams(job, stdin) : pipeStreams(job, stdin, input === "pipe");
      const tree = await this.#spec.spawn(streams.stdio, job).finally(() => streams?.handOver());
      job.interrupt = () => void tree.stop();
      if (job.stopRequest) job.interrupt();
      this.#timeline.emit({
        type: "command_started",
        ...description,
        env,
        stdin: stdin && clip(stdin, MAX_SHOWN_INPUT),
      });
      this.started.resolve();
      await this.#follow(tree, streams);
    } catch (error) {
      failure = error;
      await this.#session.checkpoints.collect(job, true);
      this.#timeline.emit({ type: "command_failed", ...description, error: failureOf(error) });
    }
    clearTimeout(timer);
    streams?.close();
    job.finish(failure);
    this.started.resolve();
  }

  async #follow(tree: ProcessTree, streams: JobStreams): Promise<void> {
    const job = this.#job;
    const flush = streamOutput(job, this.#timeline);
    const drain = (): Promise<unknown> => tree.gone.then(() => streams.drain());
    const settle = async (final: boolean): Promise<void> => {
      job.input?.flush();
      flush();
      this.#flagProtected?.();
      await this.#session.checkpoints.collect(job, final);
    };
    const exit = await tree.exited;
    const background = exit.started && !job.stopRequest && (await tree.lingers());
    if (!background) await drain();
    if (!exit.started && !job.stopRequest)
      throw exit.explain(`${job.input?.peek()}${job.output.stderr.read(0, 4096).toString()}`);

    const exitCode = exit.started ? exit.code : 137;
    const duration_ms = Math.round(performance.now() - this.#startTime);
    await settle(!background);
    job.status = background ? "exited" : (job.stopRequest ?? "exited");
    job.exitCode = exitCode;
    job.background = background;
    const names = { job_id: job.id, label: job.label };
    this.#timeline.emit({
      type: "command_finished",
      ...names,
      status: job.status,
      exit_code: exitCode,
      duration_ms,
      background,
      note: job.note,
    });
    if (!background) return;

    job.changed();
    await drain();
    await settle(true);
    job.status = job.stopRequest ?? "exited";
    job.background = false;
    this.#timeline.emit({ type: "background_finished", ...names, status: job.status, note: job.note });
  }
}

/** Resolves once the command has started or has failed to. From then on the job tells the rest. */
export function runCommand(job: Job, spec: CommandSpec, session: Session): Promise<void> {
  const run = new CommandRun(job, spec, session);
  void run.run();
  return run.started.promise;
}
