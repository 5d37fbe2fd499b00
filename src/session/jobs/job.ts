import { settles } from "../../base/async.ts";
import { MAX_KEPT_OUTPUT_BYTES } from "../../base/limits.ts";
import type { Denial } from "../../protocol/grants.ts";
import type { SignalTarget } from "../../protocol/init.ts";
import type { Client } from "../../protocol/messages.ts";
import type { JobStatus } from "../../protocol/results.ts";
import { JobChanges } from "./changes.ts";
import { PerClient } from "./per-client.ts";
import { StreamLog } from "./stream-log.ts";

export const STREAMS = ["stdout", "stderr"] as const;
export type StreamName = (typeof STREAMS)[number];
export type Offsets = Record<StreamName, number>;

/** One client's place in a job's output. */
export interface Reader {
  /** How far it has read. */
  cursor: Offsets;
  /** Where the answer to its last input begins. */
  answerStart: Offsets;
  /** What the sandbox blocked and it has not been told, by kind and target. */
  denied: Map<string, Denial>;
  hint?: string;
}

/** The running processes of a job. */
export interface JobProcess {
  send(text: string, close: boolean): void;
  /** What a terminal shows that is not in the job's output yet. */
  peek(): string;
  /** Moves that text into the job's output. */
  flush(): Promise<void>;
  /** Begins to end every process. */
  stop(): void;
  /** Sends a signal. Resolves when every process has gone, if they ever do. */
  signal(signal: NodeJS.Signals, whom: SignalTarget): Promise<void>;
}

export interface StopRequest {
  status: "stopped" | "timed_out";
  /** Why Paddock or the person stopped the job. */
  note: string | undefined;
}

type LiveState =
  | { kind: "awaiting_approval"; withdraw: () => void }
  | { kind: "starting" }
  | { kind: "running"; process: JobProcess }
  /** The program has exited, and processes that it started live on. */
  | { kind: "background"; process: JobProcess; exitCode: number };

export type FinalState =
  | { kind: "exited"; exitCode: number }
  /** It was stopped, or its request withdrawn, before anything ran. */
  | { kind: "cancelled" }
  /** A request for access was allowed. */
  | { kind: "granted"; urls: string[] }
  /** It was denied, or could not start. */
  | { kind: "failed"; error: unknown };

export type JobState = LiveState | FinalState;

export interface JobDescription {
  label: string;
  /** The folder where it starts, when it is a command in the sandbox. */
  sandboxCwd?: string;
  hasTerminal?: boolean;
  takesInput?: boolean;
  /** Who started it. */
  client?: Client;
}

/** Something that the agent started and can come back to: a command, or a request that waits for the person. */
export class Job {
  readonly id: string;
  readonly label: string;
  readonly sandboxCwd: string | undefined;
  readonly hasTerminal: boolean;
  readonly takesInput: boolean;
  readonly client: Client | undefined;
  readonly output: Record<StreamName, StreamLog>;
  /** How far any client has read, and so how far the output has been searched for what the sandbox blocked. */
  readonly cursor: Offsets = { stdout: 0, stderr: 0 };
  readonly readers = new PerClient<Reader>({
    cursor: { stdout: 0, stderr: 0 },
    answerStart: { stdout: 0, stderr: 0 },
    denied: new Map(),
  });
  /** What the proxy refused while it ran, by host pattern, until the agent has been told. */
  readonly refused = new Map<string, { denial: Denial; ranAlone: boolean; onlyIfFailed: boolean }>();
  /** What became of its git settings, its hooks and its requests with a token, until the agent has been told. */
  readonly notes: string[] = [];
  readonly waitingForHosts = new Set<string>();
  readonly changes = new JobChanges();
  readonly #watchers = new Set<() => void>();
  #state: JobState = { kind: "starting" };
  #stopRequest: StopRequest | undefined;
  /** A job that ends while this is set was stopped by a signal. */
  #signalled: StopRequest | undefined;

  constructor(id: string, description: JobDescription, outputFolder: () => string) {
    this.id = id;
    this.label = description.label;
    this.sandboxCwd = description.sandboxCwd;
    this.hasTerminal = description.hasTerminal ?? false;
    this.takesInput = description.takesInput ?? false;
    this.client = description.client;
    const logOf = (name: StreamName): StreamLog => new StreamLog(() => `${outputFolder()}/${id}.${name}`);
    this.output = { stdout: logOf("stdout"), stderr: logOf("stderr") };
  }

  get state(): JobState {
    return this.#state;
  }

  get stopRequest(): StopRequest | undefined {
    return this.#stopRequest;
  }

  /** How it ends, unless by itself. */
  get ending(): StopRequest | undefined {
    return this.#stopRequest ?? this.#signalled;
  }

  /** The state in the words of a tool's result. */
  get status(): JobStatus {
    switch (this.#state.kind) {
      case "awaiting_approval":
        return "awaiting_approval";
      case "starting":
      case "running":
        return "running";
      case "background":
        return "exited";
      case "cancelled":
        return "stopped";
      case "exited":
      case "granted":
      case "failed":
        return this.ending?.status ?? "exited";
    }
  }

  /** Nothing more will happen. */
  get finished(): boolean {
    const { kind } = this.#state;
    return kind === "exited" || kind === "cancelled" || kind === "granted" || kind === "failed";
  }

  get exitCode(): number | undefined {
    return "exitCode" in this.#state ? this.#state.exitCode : undefined;
  }

  get process(): JobProcess | undefined {
    return "process" in this.#state ? this.#state.process : undefined;
  }

  get diskBytes(): number {
    return this.output.stdout.diskBytes + this.output.stderr.diskBytes;
  }

  /** Moves on to another state. A stop that was asked for earlier applies to it too. */
  enter(state: JobState): void {
    this.#state = state;
    if (this.#stopRequest) this.#interrupt();
    if (this.finished) {
      for (const name of STREAMS) this.output[name].finish();
    }
    this.notify();
  }

  append(name: StreamName, bytes: Buffer): void {
    const { stdout, stderr } = this.output;
    this.output[name].append(bytes);
    if (this.diskBytes > MAX_KEPT_OUTPUT_BYTES) {
      const larger = stdout.diskBytes > stderr.diskBytes ? stdout : stderr;
      larger.dropMiddle();
    }
    this.notify();
  }

  /** Tells the watchers that something may have changed. */
  notify(): void {
    for (const watcher of this.#watchers) watcher();
  }

  /** Returns the function that stops watching. */
  watch(watcher: () => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  /** Resolves when `reached` holds, the job has finished, or `signal` aborts. */
  until(reached: () => boolean, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!this.finished && !signal?.aborted && !reached()) return;
        unwatch();
        signal?.removeEventListener("abort", check);
        resolve();
      };
      const unwatch = this.watch(check);
      signal?.addEventListener("abort", check);
      check();
    });
  }

  /** Resolves once every process has gone. */
  stop(status: StopRequest["status"] = "stopped", note?: string): Promise<void> {
    if (!this.finished && !this.#stopRequest) {
      this.#stopRequest = { status, note: note ?? this.#signalled?.note };
      this.#interrupt();
      this.notify();
    }
    return this.until(() => false);
  }

  /** Sends a signal, and nothing after it. Resolves with whether every process has gone within `waitMs`. */
  async signal(signal: NodeJS.Signals, whom: SignalTarget, waitMs: number): Promise<boolean> {
    const { process } = this;
    if (!process) return this.finished;
    const signalled: StopRequest = { status: "stopped", note: `it was sent ${signal}` };
    this.#signalled = signalled;
    const hasGone = await settles(waitMs, process.signal(signal, whom));
    if (!hasGone && this.#signalled === signalled) this.#signalled = undefined;
    return hasGone;
  }

  #interrupt(): void {
    if (this.#state.kind === "awaiting_approval") this.#state.withdraw();
    else this.process?.stop();
  }
}
