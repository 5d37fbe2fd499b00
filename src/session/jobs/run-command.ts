// A command's life as a job: its start, its output, its exit, and the processes that it leaves behind.
import { failureOf } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import type { Launch, RunningCommand } from "../../boundary/authority/command.ts";
import type { Report } from "../activity.ts";
import type { FinalState, Job, JobProcess } from "./job.ts";
import { streamOutput } from "./output-events.ts";
import { type StartEmulator, TerminalScreen } from "./terminal-screen.ts";

const MAX_TIMER_MS = 2 ** 31 - 1;
const MAX_SHOWN_INPUT = 2000;
const MAX_LAUNCH_ERROR_BYTES = 4096;
const KILLED_EXIT_CODE = 137;

/** Records what a job has changed so far. After `final`, nothing more is put down to it. */
export type CollectChanges = (final: boolean) => Promise<void>;

/** What a command's job needs of its session. */
export interface CommandServices {
  report: Report;
  /** Resolves when the sandbox runs. */
  ready: () => Promise<unknown>;
  /** Call before a job's command starts. */
  trackChanges: (job: Job) => Promise<CollectChanges>;
  startEmulator: StartEmulator;
}

class CommandRun {
  readonly #job: Job;
  readonly #launch: Launch;
  readonly #services: CommandServices;
  #collectChanges: CollectChanges | undefined;
  #screen: TerminalScreen | undefined;
  #startTime = 0;

  constructor(job: Job, launch: Launch, services: CommandServices) {
    this.#job = job;
    this.#launch = launch;
    this.#services = services;
  }

  get #description(): { job_id: string; command: string[]; label: string; cwd: string; sandboxed: boolean } {
    const { argv, label, cwd } = this.#launch.command;
    return { job_id: this.#job.id, command: argv, label, cwd, sandboxed: this.#launch.sandboxed };
  }

  async run(): Promise<FinalState> {
    try {
      if (this.#launch.sandboxed) await this.#services.ready();
      this.#collectChanges = await this.#services.trackChanges(this.#job);
      if (!this.#job.stopRequest) return await this.#start();
      await this.#collectChanges(true);
      return { kind: "cancelled" };
    } catch (error) {
      await this.#collectChanges?.(true);
      this.#services.report(
        { type: "command_failed", ...this.#description, error: failureOf(error) },
        this.#job.client,
      );
      return { kind: "failed", error };
    }
  }

  async #start(): Promise<FinalState> {
    const job = this.#job;
    const { env, stdin, timeoutSeconds } = this.#launch.command;
    this.#startTime = performance.now();
    const running = await this.#launch.start({
      name: job.id,
      onOutput: (stream, bytes) => job.append(stream, bytes),
      onRevoked: (reason) => void job.stop("stopped", reason),
    });
    let timer: NodeJS.Timeout | undefined;
    if (timeoutSeconds) {
      timer = setTimeout(() => void job.stop("timed_out"), Math.min(timeoutSeconds * 1000, MAX_TIMER_MS));
    }
    try {
      const shownInput = stdin && clip(stdin, MAX_SHOWN_INPUT);
      const { client } = job;
      this.#services.report({ type: "command_started", ...this.#description, env, stdin: shownInput, client });
      return await this.#follow(running);
    } catch (error) {
      // No process may outlive its job, since nobody could stop it then.
      await running.tree.stop();
      throw error;
    } finally {
      clearTimeout(timer);
      this.#screen?.close();
      running.streams.close();
    }
  }

  async #follow({ tree, streams }: RunningCommand): Promise<FinalState> {
    const job = this.#job;
    const { report, startEmulator } = this.#services;
    const screen = streams.terminal && new TerminalScreen(job, streams.terminal, startEmulator);
    this.#screen = screen;
    const process: JobProcess = {
      send: streams.send,
      peek: () => screen?.pending ?? "",
      flush: async () => screen?.flush(),
      stop: () => void tree.stop(),
      signal(signal, whom) {
        tree.signal(signal, whom);
        return tree.gone;
      },
    };
    const flushEvents = streamOutput(job, report);
    const readToEnd = async (): Promise<void> => {
      await tree.gone;
      await streams.drain();
      await screen?.finish();
    };
    const record = async (final: boolean): Promise<void> => {
      await process.flush();
      flushEvents();
      await this.#collectChanges?.(final);
    };
    job.enter({ kind: "running", process });

    const exit = await tree.exited;
    const background = exit.started && !job.stopRequest && (await tree.lingers());
    if (!background) await readToEnd();
    if (!exit.started && !job.stopRequest) {
      const errors = job.output[screen ? "stdout" : "stderr"];
      throw exit.explain(errors.read(0, MAX_LAUNCH_ERROR_BYTES).toString());
    }
    const exitCode = exit.started ? exit.code : KILLED_EXIT_CODE;
    const duration_ms = Math.round(performance.now() - this.#startTime);
    await record(!background);
    const ending = this.#ending();
    const status = background ? "exited" : ending.status;
    report({ type: "command_finished", ...ending, status, exit_code: exitCode, duration_ms, background });

    if (background) {
      job.enter({ kind: "background", process, exitCode });
      await readToEnd();
      await record(true);
      report({ type: "background_finished", ...this.#ending() });
    }
    return { kind: "exited", exitCode };
  }

  #ending(): { job_id: string; label: string; status: "exited" | "stopped" | "timed_out"; note: string | undefined } {
    const { id, label, ending } = this.#job;
    return { job_id: id, label, status: ending?.status ?? "exited", note: ending?.note };
  }
}

/** Runs a job's command to its end, and resolves with the state that the job ends in. */
export function runCommand(job: Job, launch: Launch, services: CommandServices): Promise<FinalState> {
  return new CommandRun(job, launch, services).run();
}
