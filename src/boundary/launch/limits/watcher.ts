// Where there is no cgroup: looks at the jobs' processes several times a second, and ends the job that takes the most.
// It runs only while jobs do.
import { messageOf } from "../../../base/errors.ts";
import { type ProcessRow, processTable, sendSignal } from "../../../os/processes.ts";
import { proportionalMemory } from "../../../os/usage.ts";
import { limitReason, type Limits } from "../../policy/limits.ts";
import type { ProcessTree } from "../backend.ts";
import { type Enforcer, greatest, type OnLimit } from "./enforcer.ts";

const LOOK_EVERY_MS = 100;
/** On a machine with many processes, looking may take at most this part of the time. */
const TIME_SHARE = 1 / 10;

interface Job {
  tree: ProcessTree;
  onLimit: OnLimit;
  /** It has been killed. What it still holds is no reason to end another. */
  isEnding: boolean;
}

interface Sample {
  job: Job;
  rows: ProcessRow[];
}

const sum = (sizes: readonly number[]): number => sizes.reduce((total, size) => total + size, 0);

/** A process that ends meanwhile leaves its share to those that are read later, so only those that last are counted. */
function sharesOf(rows: readonly ProcessRow[]): Map<number, number> {
  const shares = new Map(rows.map(({ pid, residentBytes }) => [pid, proportionalMemory(pid) ?? residentBytes]));
  const lasting = processTable().filter(({ pid }) => shares.has(pid));
  return new Map(lasting.map(({ pid, residentBytes }) => [pid, Math.min(shares.get(pid) ?? 0, residentBytes)]));
}

export class Watcher implements Enforcer {
  readonly name = "watcher";
  readonly limitsCpus = false;
  readonly #limits: Limits;
  readonly #warn: (text: string) => void;
  readonly #jobs = new Set<Job>();
  #timer: NodeJS.Timeout | undefined;

  constructor(limits: Limits, warn: (text: string) => void) {
    this.#limits = limits;
    this.#warn = warn;
  }

  async launch(_parent: number, start: () => Promise<ProcessTree>, onLimit: OnLimit): Promise<ProcessTree> {
    const tree = await start();
    this.#watch({ tree, onLimit, isEnding: false });
    return tree;
  }

  adopt(tree: ProcessTree): void {
    this.#watch({
      tree,
      onLimit: (reason) => this.#warn(`What had left its job was stopped: ${reason}.`),
      isEnding: false,
    });
  }

  #watch(job: Job): void {
    if ((this.#limits.memory ?? this.#limits.processes) === undefined) return;
    this.#jobs.add(job);
    void job.tree.gone.then(() => this.#jobs.delete(job));
    this.#timer ??= setTimeout(() => this.#tick(), LOOK_EVERY_MS);
  }

  #tick(): void {
    this.#timer = undefined;
    if (this.#jobs.size === 0) return;
    const began = performance.now();
    try {
      this.#look();
    } catch (error) {
      for (const job of this.#jobs)
        this.#end({ job, rows: [] }, `its limits could not be checked (${messageOf(error)})`);
    }
    this.#timer = setTimeout(() => this.#tick(), Math.max(LOOK_EVERY_MS, (performance.now() - began) / TIME_SHARE));
  }

  #look(): void {
    const { memory = Infinity, processes = Infinity } = this.#limits;
    const table = processTable();
    const all = Array.from(this.#jobs, (job): Sample => {
      const pids = new Set(job.tree.members?.(table));
      return { job, rows: table.filter(({ pid }) => pids.has(pid)) };
    });
    // A flood forks between a listing and the signal.
    for (const { job, rows } of all) if (job.isEnding) for (const { pid } of rows) sendSignal(pid, "SIGKILL");
    const samples = all.filter(({ job }) => !job.isEnding);
    const endIfOver = (limit: "memory" | "processes", most: number, measure: (row: ProcessRow) => number): boolean => {
      const sizes = new Map(samples.map((sample) => [sample, sum(sample.rows.map(measure))]));
      const offender = sum([...sizes.values()]) > most && greatest(samples, (sample) => sizes.get(sample) ?? 0);
      if (offender) this.#end(offender, limitReason(limit, this.#limits));
      return Boolean(offender);
    };
    if (endIfOver("processes", processes, () => 1)) return;
    // Resident memory is cheap to read, but counts a shared page once for each process that has it.
    const resident = sum(samples.flatMap(({ rows }) => rows.map((row) => row.residentBytes)));
    if (resident <= memory) return;
    const shares = sharesOf(samples.flatMap(({ rows }) => rows));
    endIfOver("memory", memory, ({ pid }) => shares.get(pid) ?? 0);
  }

  #end({ job, rows }: Sample, reason: string): void {
    if (job.isEnding) return;
    job.isEnding = true;
    for (const { pid } of rows) sendSignal(pid, "SIGKILL");
    job.onLimit(reason);
    void job.tree.stop();
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#jobs.clear();
  }
}
