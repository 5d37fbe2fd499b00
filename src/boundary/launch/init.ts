// The session's side of the init. Its reports only tell of jobs: the sandbox is ended from outside, whatever it says.
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { deferred, settles, type Deferred } from "../../base/async.ts";
import { readMessages, writeMessage } from "../../base/channel.ts";
import { PaddockError } from "../../base/errors.ts";
import { MIB, STOP_GRACE_MS } from "../../base/limits.ts";
import { counter, Requests } from "../../base/requests.ts";
import { groupsInSession } from "../../os/darwin.ts";
import { openSocketPair, sendDescriptors } from "../../os/descriptors.ts";
import { ProgramError } from "../../os/find-program.ts";
import { statusField } from "../../os/linux.ts";
import { readEnd, tailOf } from "../../os/pipes.ts";
import { type ProcessRow, processTable, tagOf, withDescendants } from "../../os/processes.ts";
import { initReportSchema, type InitOrder, type InitReport } from "../../protocol/init.ts";
import {
  LAUNCH_TIMEOUT_MS,
  probeFailure,
  type Command,
  type Exit,
  type ProcessTree,
  type Program,
  type SharedSandbox,
} from "./backend.ts";

// A helper that ends just after its program does not make a background job.
const LINGER_MS = 25;
const KILLED = 128 + 9;

export interface InitEvents {
  /** Called when a job's last process has gone. The job counts as gone only once this has resolved. */
  onJobGone(): Promise<void>;
  onStrays(tree: ProcessTree): void;
}

interface Job {
  tree: ProcessTree;
  exited: Deferred<Exit>;
  ended: Deferred<void>;
  onRevoked?: (reason: string) => void;
  /** The program's number inside the sandbox, which is its process group's too. */
  pid?: number;
}

export class Init {
  readonly sandbox: SharedSandbox;
  /** False once it has ended, or is being ended. */
  isAlive = true;
  readonly #control: Socket;
  readonly #descriptors: number;
  readonly #events: InitEvents;
  readonly #starts = new Requests<void>(counter());
  readonly #jobs = new Map<number, Job>();
  readonly #ready = deferred();
  readonly #gone: Promise<void>;
  #pid: number | undefined;

  private constructor(sandbox: SharedSandbox, control: number, descriptors: number, events: InitEvents) {
    this.sandbox = sandbox;
    this.#control = new Socket({ fd: control });
    this.#descriptors = descriptors;
    this.#events = events;
    readMessages(this.#control, initReportSchema, (report) => this.#receive(report), MIB);
    const closed = new Promise((resolve) => this.#control.once("close", resolve));
    this.#gone = Promise.race([closed, sandbox.tree.exited]).then(() => this.#cleanUp());
  }

  /** `launch` starts the init's program on these streams. */
  static async start(launch: (stdio: Command["stdio"]) => Promise<SharedSandbox>, events: InitEvents): Promise<Init> {
    const [control, theirControl] = openSocketPair();
    const [descriptors, theirDescriptors] = openSocketPair();
    const errors = readEnd();
    const complaint = tailOf(errors.stream);
    let sandbox: SharedSandbox;
    try {
      sandbox = await launch([theirControl, theirDescriptors, errors.childFd]);
    } catch (error) {
      for (const fd of [control, descriptors]) closeSync(fd);
      throw error;
    } finally {
      for (const fd of [theirControl, theirDescriptors, errors.childFd]) closeSync(fd);
    }

    const init = new Init(sandbox, control, descriptors, events);
    await settles(LAUNCH_TIMEOUT_MS, Promise.race([init.#ready.promise, init.#gone]));
    if (init.isAlive && (await settles(0, init.#ready.promise))) return init;
    await init.close("it did not start");
    const exit = await sandbox.tree.exited;
    if (!exit.started) throw exit.explain(await complaint);
    throw probeFailure(process.execPath, exit.code, await complaint);
  }

  get isIdle(): boolean {
    return this.#jobs.size === 0;
  }

  /** The init's number on the host. */
  get pid(): number {
    this.#pid ??= this.sandbox.tree.members?.(processTable())[0];
    if (this.#pid === undefined) throw sandboxEnded();
    return this.#pid;
  }

  /** The job of one of the init's children. What has shed its tag counts for the strays, or else for the oldest job. */
  #ownerOf({ pid, group }: ProcessRow): number | undefined {
    const ids = [...this.#jobs.keys()];
    const tag = tagOf(pid);
    if (tag !== undefined && this.#jobs.has(tag)) return tag;
    const innerGroup = Number(statusField(`/proc/${pid}`, "NSpgid").at(-1) ?? group);
    return ids.find((id) => this.#jobs.get(id)?.pid === innerGroup) ?? Math.min(...ids);
  }

  #membersOf(id: number, table: readonly ProcessRow[]): number[] {
    const isLinux = process.platform === "linux";
    // macOS hands an orphan to its own first process, so there a job is found by its session.
    const leader = this.#jobs.get(id)?.pid;
    const groups = isLinux || leader === undefined ? [] : groupsInSession(leader);
    const isTop = (row: ProcessRow): boolean =>
      isLinux ? row.parent === this.#pid && this.#ownerOf(row) === id : groups.includes(row.group);
    return this.isAlive
      ? withDescendants(
          table.filter(isTop).map(({ pid }) => pid),
          table,
        )
      : [];
  }

  #send(order: InitOrder): void {
    writeMessage(this.#control, order);
  }

  #addJob(id: number, onRevoked?: Job["onRevoked"]): Job {
    const exited = deferred<Exit>();
    const ended = deferred();
    const gone = ended.promise.then(() => this.#events.onJobGone());
    const tree: ProcessTree = {
      exited: exited.promise,
      gone,
      lingers: async () => !(await settles(LINGER_MS, ended.promise)),
      signal: (signal, whom) => this.#send({ type: "signal", id, signal, whom }),
      members: (table) => this.#membersOf(id, table),
      stop: async () => {
        if (this.#jobs.has(id)) this.#send({ type: "stop", id });
        if (!(await settles(STOP_GRACE_MS + LAUNCH_TIMEOUT_MS, ended.promise)))
          await this.close("another job could not be stopped without ending the whole sandbox");
        await gone;
      },
    };
    const job = { tree, exited, ended, onRevoked };
    this.#jobs.set(id, job);
    return job;
  }

  #endJob(id: number): void {
    const job = this.#jobs.get(id);
    this.#jobs.delete(id);
    job?.exited.resolve({ started: true, code: KILLED });
    job?.ended.resolve();
  }

  #receive(report: InitReport): void {
    switch (report.type) {
      case "ready":
        return this.#ready.resolve();
      case "started": {
        const job = this.#jobs.get(report.id);
        if (job) job.pid = report.pid;
        return this.#starts.resolve(report.id);
      }
      case "failed": {
        const { id, error, status } = report;
        return this.#starts.reject(
          id,
          status ? new ProgramError(status, error.message, error.hint) : PaddockError.from(error),
        );
      }
      case "exited":
        return this.#jobs.get(report.id)?.exited.resolve({ started: true, code: report.code });
      case "gone":
        return this.#endJob(report.id);
      case "strays": {
        // An honest init has one such job at a time.
        if ([...this.#jobs.keys()].some((id) => id < 0)) return;
        const job = this.#addJob(report.id);
        job.exited.resolve({ started: true, code: 0 });
        return this.#events.onStrays(job.tree);
      }
    }
  }

  async spawn({ argv, cwd, env, stdio, terminal = false }: Program, onRevoked: Job["onRevoked"]): Promise<ProcessTree> {
    let id = 0;
    let job: Job | undefined;
    const transmit = (requestId: number): void => {
      const fds = stdio.filter((fd) => fd !== "ignore");
      id = requestId;
      sendDescriptors(this.#descriptors, fds);
      job = this.#addJob(id, onRevoked);
      this.#send({ type: "spawn", id, argv, cwd, env, hasInput: fds.length === 3, terminal });
    };
    try {
      await this.#starts.send(transmit, { deadlineMs: LAUNCH_TIMEOUT_MS });
    } catch (error) {
      if (!(error instanceof PaddockError)) await this.close("the sandbox no longer answered");
      this.#jobs.delete(id);
      throw error instanceof PaddockError ? error : sandboxEnded();
    }
    if (!job) throw sandboxEnded();
    return job.tree;
  }

  async #cleanUp(): Promise<void> {
    this.isAlive = false;
    this.#control.destroy();
    this.#starts.close(sandboxEnded());
    closeSync(this.#descriptors);
    await this.sandbox.tree.stop();
    this.sandbox.close();
    for (const id of this.#jobs.keys()) this.#endJob(id);
  }

  /** Gives each job its time to end well, and then ends the sandbox. */
  async close(reason: string): Promise<void> {
    if (!this.isAlive) return this.#gone;
    this.isAlive = false;
    const jobs = [...this.#jobs];
    for (const [id, { onRevoked }] of jobs) {
      onRevoked?.(reason);
      this.#send({ type: "stop", id });
    }
    await settles(STOP_GRACE_MS, Promise.all(jobs.map(([, { ended }]) => ended.promise)));
    this.#control.destroy();
    await this.#gone;
  }
}

function sandboxEnded(): PaddockError {
  return new PaddockError(
    "sandbox_setup_failed",
    "The sandbox ended while the command was starting.",
    "The next command starts a new one.",
  );
}
