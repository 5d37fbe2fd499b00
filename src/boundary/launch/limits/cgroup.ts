// Holds commands to their limits with a cgroup.
//
//   scope/outside     whoever starts jobs: an init, or `paddock sandbox` itself
//   scope/jobs        has the limits
//   scope/jobs/N      one job, so that the kernel ends it whole, and counts what it takes
//
// A child begins in its parent's cgroup. So the parent steps into the job's for the moment of the start: moving the child
// afterwards would race with its own forks.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, PaddockError, unless } from "../../../base/errors.ts";
import { limitReason, type Limits } from "../../policy/limits.ts";
import type { ProcessTree } from "../backend.ts";
import { type Enforcer, greatest, type OnLimit } from "./enforcer.ts";
import type { Scope } from "./scope.ts";

const LOOK_EVERY_MS = 100;
const CPU_PERIOD_MICROSECONDS = 100_000;

interface Job {
  folder: string;
  tree: ProcessTree;
  onLimit: OnLimit;
  /** How many of its forks have been refused so far. */
  refused: number;
  isEnding: boolean;
}

const read = (folder: string, name: string): string =>
  unless(["ENOENT", "ENODEV"], () => readFileSync(join(folder, name), "utf8")) ?? "";
const write = (folder: string, name: string, value: string | number): void =>
  writeFileSync(join(folder, name), String(value));
const counter = (folder: string, name: string, key: string): number =>
  Number(new RegExp(`^${key} (\\d+)`, "m").exec(read(folder, name))?.[1] ?? 0);

/** The same tree, which calls `check` before it tells of its end. */
function checkedAtEnd(tree: ProcessTree, check: () => void): ProcessTree {
  const [exited, gone] = [tree.exited.finally(check), tree.gone.finally(check)];
  return {
    exited,
    gone,
    lingers: () => tree.lingers(),
    signal: (signal, whom) => tree.signal(signal, whom),
    stop: () => tree.stop().then(() => gone),
  };
}

export class Cgroup implements Enforcer {
  readonly name = "cgroup";
  readonly limitsCpus: boolean;
  readonly #scope: Scope;
  readonly #limits: Limits;
  readonly #outside: string;
  readonly #all: string;
  readonly #jobs = new Set<Job>();
  #started = 0;
  #refused = 0;
  #timer: NodeJS.Timeout | undefined;

  private constructor(scope: Scope, limits: Limits) {
    const { memory, processes, cpus } = limits;
    this.#scope = scope;
    this.#limits = limits;
    this.#outside = join(scope.folder, "outside");
    this.#all = join(scope.folder, "jobs");
    const offered = read(scope.folder, "cgroup.controllers").trim().split(" ");
    const missing = ["memory", "pids"].find((controller) => !offered.includes(controller));
    if (missing !== undefined) throw new Error(`systemd does not delegate the controller ${missing}`);
    this.limitsCpus = offered.includes("cpu");

    // Only a cgroup with no process of its own can share out its resources.
    for (const folder of [this.#outside, this.#all]) mkdirSync(folder);
    write(this.#outside, "cgroup.procs", scope.holder);
    write(scope.folder, "cgroup.subtree_control", `+memory +pids${this.limitsCpus ? " +cpu" : ""}`);
    write(this.#all, "cgroup.subtree_control", "+memory +pids");
    if (memory !== undefined) write(this.#all, "memory.max", memory);
    // With swap, a job that is over its limit would slow the whole machine instead of ending.
    if (memory !== undefined && existsSync(join(this.#all, "memory.swap.max"))) write(this.#all, "memory.swap.max", 0);
    if (processes !== undefined) write(this.#all, "pids.max", processes);
    if (cpus !== undefined && this.limitsCpus)
      write(this.#all, "cpu.max", `${Math.round(cpus * CPU_PERIOD_MICROSECONDS)} ${CPU_PERIOD_MICROSECONDS}`);
  }

  /** It tries all that a launch needs, so that a system which lacks a part gets the watcher instead. */
  static async open(scope: Scope, limits: Limits): Promise<Cgroup> {
    try {
      const cgroup = new Cgroup(scope, limits);
      await scope.attach(scope.holder, "outside");
      return cgroup;
    } catch (error) {
      scope.close();
      throw error;
    }
  }

  async #enter(parent: number, folder: string): Promise<void> {
    const { processes } = this.#limits;
    try {
      if (!read(this.#outside, "cgroup.procs").split("\n").includes(String(parent)))
        await this.#scope.attach(parent, "outside");
      mkdirSync(folder);
      // The parent's threads are not the job's.
      if (processes !== undefined) write(this.#all, "pids.max", processes + readdirSync(`/proc/${parent}/task`).length);
      write(folder, "cgroup.procs", parent);
    } catch (error) {
      const message = `Nothing was run, since its limits could not be set: ${messageOf(error)}`;
      throw new PaddockError("sandbox_setup_failed", message, "Start a new session, or remove sandbox.limits.");
    }
  }

  #leave(parent: number, folder: string): void {
    const { processes } = this.#limits;
    unless(["ESRCH"], () => write(this.#outside, "cgroup.procs", parent));
    if (processes !== undefined) write(this.#all, "pids.max", processes);
    write(folder, "memory.oom.group", 1);
  }

  async launch(parent: number, start: () => Promise<ProcessTree>, onLimit: OnLimit): Promise<ProcessTree> {
    const folder = join(this.#all, String(++this.#started));
    await this.#enter(parent, folder);
    try {
      const tree = await start().finally(() => this.#leave(parent, folder));
      this.#jobs.add({ folder, tree, onLimit, refused: 0, isEnding: false });
      this.#timer ??= setInterval(() => this.#look(), LOOK_EVERY_MS).unref();
      return checkedAtEnd(tree, () => this.#look());
    } catch (error) {
      unless(["EBUSY"], () => rmdirSync(folder));
      throw error;
    }
  }

  /** They are still in the cgroup of the job that they left. */
  adopt(): void {}

  /** Linux counts a refused fork for the cgroup that tried it, and from 6.11 for the one whose limit it met. */
  #takeRefusals(): boolean {
    const before = this.#refused;
    this.#refused = counter(this.#all, "pids.events", "max");
    let isNew = this.#refused > before;
    for (const job of this.#jobs) {
      const refused = counter(job.folder, "pids.events", "max");
      isNew ||= refused > job.refused;
      job.refused = refused;
    }
    return isNew;
  }

  #look(): void {
    const jobs = [...this.#jobs];
    for (const job of jobs) {
      const isOwnLimit = this.#limits.memory !== undefined && counter(this.#all, "memory.events", "oom") > 0;
      if (isOwnLimit && counter(job.folder, "memory.events", "oom_kill") > 0) this.#end(job, "memory");
    }
    // A flood that only fails to fork would keep every other job from starting.
    const offender =
      this.#takeRefusals() &&
      greatest(jobs, ({ folder }) => Number(read(folder, "pids.peak") || read(folder, "pids.current")));
    if (offender && this.#limits.processes !== undefined) this.#end(offender, "processes");

    for (const job of jobs) {
      if (counter(job.folder, "cgroup.events", "populated") > 0) continue;
      this.#jobs.delete(job);
      unless(["EBUSY", "ENOENT"], () => rmdirSync(job.folder));
    }
    if (this.#jobs.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #end(job: Job, limit: "memory" | "processes"): void {
    if (job.isEnding) return;
    job.isEnding = true;
    // This file came with Linux 5.14.
    if (existsSync(join(job.folder, "cgroup.kill"))) write(job.folder, "cgroup.kill", 1);
    job.onLimit(limitReason(limit, this.#limits));
    void job.tree.stop();
  }

  close(): void {
    clearInterval(this.#timer);
    this.#jobs.clear();
    this.#scope.close();
  }
}
