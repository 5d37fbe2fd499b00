// Which process belongs to which command.
//
// On Linux every orphan becomes the init's child, and carries the tag of its command through setsid and any number of
// forks. So a command lives for as long as one of the init's children is its own. macOS has neither, and there a
// command is its session.
import { STOP_GRACE_MS } from "../../base/limits.ts";
import { groupsInSession } from "../../os/darwin.ts";
import { processTable, sendSignal, tagOf, withDescendants, type ProcessRow } from "../../os/processes.ts";
import { collect } from "../../os/spawn.ts";
import type { InitReport, SignalTarget } from "../../protocol/init.ts";

const KILL_EVERY_MS = 10;
const POLL_GROUPS_MS = 500;

interface Job {
  /** The program, which also leads the session and its first process group. Strays have none. */
  pid?: number;
  hasExited: boolean;
  /** Set once it is being stopped. */
  killer?: NodeJS.Timeout;
}

export class JobTable {
  readonly #jobs = new Map<number, Job>();
  readonly #report: (message: InitReport) => void;
  #strayId = -1;
  #poll: NodeJS.Timeout | undefined;

  constructor(report: (message: InitReport) => void) {
    this.#report = report;
  }

  add(id: number, pid: number): void {
    this.#jobs.set(id, { pid, hasExited: false });
  }

  #idOfProgram(pid: number): number | undefined {
    return [...this.#jobs].find(([, job]) => job.pid === pid && !job.hasExited)?.[0];
  }

  #ownerOf(child: number): number {
    const id = this.#idOfProgram(child) ?? tagOf(child);
    return id !== undefined && this.#jobs.has(id) ? id : this.#strayId;
  }

  #children(table: readonly ProcessRow[]): number[] {
    return table.filter(({ parent }) => parent === process.pid).map(({ pid }) => pid);
  }

  #liveIds(hasChildren: boolean): Set<number> {
    if (process.platform === "linux") {
      const children = hasChildren ? this.#children(processTable()) : [];
      return new Set(children.map((child) => this.#ownerOf(child)));
    }
    const live = [...this.#jobs].filter(
      ([, { pid, hasExited }]) => !hasExited || (pid && groupsInSession(pid).some((group) => sendSignal(-group, 0))),
    );
    if (live.some(([, job]) => job.hasExited)) this.#poll = setTimeout(() => this.reap(), POLL_GROUPS_MS);
    return new Set(live.map(([id]) => id));
  }

  /** Collects the children that have ended, and reports what follows from that. */
  reap(): void {
    clearTimeout(this.#poll);
    let ended = collect(-1);
    for (; typeof ended === "object"; ended = collect(-1)) {
      const id = this.#idOfProgram(ended.pid);
      const job = id === undefined ? undefined : this.#jobs.get(id);
      if (id === undefined || !job) continue;
      job.hasExited = true;
      this.#report({ type: "exited", id, code: ended.code });
    }

    const live = this.#liveIds(ended === "running");
    // Strays are told first, so that the sandbox never seems empty while they run.
    if (live.has(this.#strayId) && !this.#jobs.has(this.#strayId)) {
      this.#jobs.set(this.#strayId, { hasExited: true });
      this.#report({ type: "strays", id: this.#strayId });
    }
    for (const [id, job] of this.#jobs) {
      if (live.has(id) || !job.hasExited) continue;
      clearTimeout(job.killer);
      this.#jobs.delete(id);
      if (id === this.#strayId) this.#strayId--;
      this.#report({ type: "gone", id });
    }
  }

  signal(id: number, signal: NodeJS.Signals, whom: SignalTarget): void {
    const job = this.#jobs.get(id);
    if (job && whom === "all") this.#signalAll(id, job, signal);
    else if (job?.pid && !job.hasExited) sendSignal(whom === "group" ? -job.pid : job.pid, signal);
  }

  #signalAll(id: number, { pid }: Job, signal: NodeJS.Signals): void {
    if (process.platform !== "linux") {
      for (const group of pid ? groupsInSession(pid) : []) sendSignal(-group, signal);
      return;
    }
    const table = processTable();
    const own = this.#children(table).filter((child) => this.#ownerOf(child) === id);
    const pids = new Set(withDescendants(own, table));
    // A signal to a group also reaches a child that is being forked this moment.
    const groups = new Set(table.filter((row) => pids.has(row.pid)).map(({ group }) => -group));
    for (const target of groups) sendSignal(target, signal);
  }

  /** SIGTERM, a short wait, and then SIGKILL until nothing is left. */
  stop(id: number): void {
    const job = this.#jobs.get(id);
    if (!job || job.killer) return;
    this.#signalAll(id, job, "SIGTERM");
    this.#signalAll(id, job, "SIGCONT");
    const kill = (): void => {
      this.#signalAll(id, job, "SIGKILL");
      job.killer = setTimeout(kill, KILL_EVERY_MS);
    };
    job.killer = setTimeout(kill, STOP_GRACE_MS);
  }
}
