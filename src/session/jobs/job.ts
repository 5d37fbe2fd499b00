import type { Denial } from "../../protocol/grants.ts";
import { MAX_KEPT_OUTPUT_BYTES } from "../../base/limits.ts";
import type { JobStatus, ToolResult } from "../../protocol/results.ts";
import { StreamLog } from "./stream-log.ts";

export const STREAMS = ["stdout", "stderr"] as const;
export type StreamName = (typeof STREAMS)[number];

export interface JobInput {
  isTerminal: boolean;
  send(text: string, close: boolean): void;
  /** What a terminal shows that is not in the job's output yet. `flush` puts it there. */
  peek(): string;
  flush(): void;
}

/** Something that the agent started and can come back to: a command, or a request that waits for the person. */
export class Job {
  readonly id: string;
  readonly label: string;
  readonly output: Record<StreamName, StreamLog>;
  /** How far the agent has read. */
  readonly cursor: Record<StreamName, number> = { stdout: 0, stderr: 0 };
  /** Where the answer to the last input begins. */
  awaitedFrom: Record<StreamName, number> = { stdout: 0, stderr: 0 };
  status: JobStatus = "running";
  exitCode: number | undefined;
  /** The program has exited, and processes that it started live on. */
  background = false;
  /** Why Paddock or the person stopped it. */
  note: string | undefined;
  /** Why it never ran. */
  failure: unknown;
  /** What it tells the agent, when it is no command. */
  result: ToolResult | undefined;
  /** Where it started, when it runs in the sandbox. */
  sandboxedIn: string | undefined;
  /** Takes `send_input`. */
  input: JobInput | undefined;
  /** What the proxy refused while it ran, by host, until the agent has been told. */
  readonly refused = new Map<string, { denial: Denial; likely: boolean }>();
  readonly waitingForHosts = new Set<string>();
  /** The paths that it changed, until the agent has been told. */
  changedPaths: string[] | undefined;
  /** Nothing more will happen. */
  finished = false;
  /** Begins to end whatever the job is doing now. */
  interrupt: () => void = () => {};
  stopRequest: "stopped" | "timed_out" | undefined;
  readonly #watchers = new Set<() => void>();

  constructor(id: string, label: string, outputFolder: () => string) {
    this.id = id;
    this.label = label;
    const log = (name: StreamName): StreamLog => new StreamLog(() => `${outputFolder()}/${id}.${name}`);
    this.output = { stdout: log("stdout"), stderr: log("stderr") };
  }

  get diskBytes(): number {
    return this.output.stdout.diskBytes + this.output.stderr.diskBytes;
  }

  append(name: StreamName, bytes: Buffer): void {
    const { stdout, stderr } = this.output;
    this.output[name].append(bytes);
    if (this.diskBytes > MAX_KEPT_OUTPUT_BYTES) (stdout.diskBytes > stderr.diskBytes ? stdout : stderr).dropMiddle();
    this.changed();
  }

  changed(): void {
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
  stop(as: "stopped" | "timed_out" = "stopped", note?: string): Promise<void> {
    if (!this.finished && !this.stopRequest) {
      this.stopRequest = as;
      this.note = note;
      this.interrupt();
    }
    return this.until(() => false);
  }

  finish(failure?: unknown): void {
    for (const name of STREAMS) this.output[name].finish();
    this.failure = failure;
    this.finished = true;
    this.changed();
  }
}
