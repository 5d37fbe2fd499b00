// The processes of one bwrap. They end together, with the program or with this process.
import { closeSync } from "node:fs";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { deferred, settles } from "../../../base/async.ts";
import { readMessages, trusted } from "../../../base/channel.ts";
import { STOP_GRACE_MS } from "../../../base/limits.ts";
import {
  openProcess,
  pidNamespaceOf,
  readProcessFile,
  signalProcess,
  statusField,
  visitNamespace,
} from "../../../os/linux.ts";
import { type ProcessRow, withDescendants } from "../../../os/processes.ts";
import type { SpawnedChild } from "../../../os/spawn.ts";
import type { SignalTarget } from "../../../protocol/init.ts";
import type { Exit, ProcessTree } from "../backend.ts";
import { launchFailure } from "./diagnosis.ts";

// Numbers inside the sandbox's own PID namespace.
const [REAPER, PROGRAM] = ["1", "2"];

export interface FirstProcess {
  pid: number;
  pidNamespace: number;
  mountNamespace: number;
}

interface StatusLine {
  "child-pid"?: number;
  "pid-namespace"?: number;
  "mnt-namespace"?: number;
  "exit-code"?: number;
}

interface Status {
  /** Undefined when bwrap failed before it had one. */
  first: Promise<FirstProcess | undefined>;
  /** Undefined when the program never started: that tells a set-up failure from the program's own exit 1. */
  exitCode: Promise<number | undefined>;
}

/** Reads `--json-status-fd`. Only bwrap's outer process holds it, so the sandbox cannot write to it. */
export function readStatus(stream: Readable): Status {
  const first = deferred<FirstProcess | undefined>();
  const exitCode = deferred<number | undefined>();
  readMessages(stream, trusted<StatusLine>(), (line) => {
    const { "child-pid": pid, "pid-namespace": pidNamespace = 0, "mnt-namespace": mountNamespace = 0 } = line;
    if (pid !== undefined) first.resolve({ pid, pidNamespace, mountNamespace });
    if (line["exit-code"] !== undefined) exitCode.resolve(line["exit-code"]);
  });
  stream.on("close", () => {
    first.resolve(undefined);
    exitCode.resolve(undefined);
  });
  return { first: first.promise, exitCode: exitCode.promise };
}

async function exitOf(bwrap: string, child: SpawnedChild, exitCode: Status["exitCode"]): Promise<Exit> {
  const code = await exitCode;
  if (code !== undefined) return { started: true, code };
  // Past 128, bwrap was killed, and the program with it.
  const own = await child.exited;
  return own > 128
    ? { started: true, code: own }
    : { started: false, explain: (stderr) => launchFailure(stderr, bwrap) };
}

export class NamespaceTree implements ProcessTree {
  readonly exited: Promise<Exit>;
  readonly gone: Promise<void>;
  readonly #first: FirstProcess | undefined;
  /** Whether the first process is bwrap's own. */
  readonly #hasReaper: boolean;
  readonly #whenGone: (() => void)[] = [];
  #isEnding = false;
  #isGone = false;
  /** A handle on the namespace's first process, whose death ends all the others. */
  #handle: number | undefined;

  constructor(
    bwrap: string,
    child: SpawnedChild,
    first: FirstProcess | undefined,
    exitCode: Status["exitCode"],
    hasReaper: boolean,
  ) {
    this.#first = first;
    this.#hasReaper = hasReaper;
    this.#handle = first && openProcess("/proc", first.pid);
    const namespace = this.#handle === undefined ? undefined : pidNamespaceOf(this.#folder);
    // It may have ended already, and its number have gone to another.
    if (namespace !== undefined && namespace !== first?.pidNamespace) this.#dropHandle();
    this.exited = exitOf(bwrap, child, exitCode);
    this.gone = this.exited.then(() => this.#end());
  }

  get #folder(): string {
    return `/proc/self/fd/${this.#handle}`;
  }

  /** `action` runs before `gone` resolves. */
  onGone(action: () => void): void {
    if (this.#isGone) action();
    else this.#whenGone.push(action);
  }

  #dropHandle(): void {
    if (this.#handle !== undefined) closeSync(this.#handle);
    this.#handle = undefined;
  }

  kill(): void {
    if (this.#handle !== undefined) signalProcess(this.#handle, "SIGKILL");
  }

  /** Every process of the namespace is below the first, which becomes a zombie only after the last of them. */
  #isEmpty(): boolean {
    const [state = "Z"] = statusField(this.#folder, "State");
    return /^[ZX]/.test(state) || readProcessFile(this.#folder, `task/${this.#first?.pid}/children`) === "";
  }

  async #end(): Promise<void> {
    this.#isEnding = true;
    this.kill();
    while (this.#handle !== undefined && !this.#isEmpty()) await sleep(1);
    this.#dropHandle();
    this.#isGone = true;
    for (const action of this.#whenGone) action();
  }

  #visit(visit: (handle: number, innerPid: string | undefined, folder: string) => void): void {
    if (this.#handle === undefined || !this.#first) return;
    visitNamespace("/proc", this.#first.pidNamespace, (handle, folder) => {
      const innerPid = statusField(folder, "NSpid").at(-1);
      if (innerPid !== REAPER) visit(handle, innerPid, folder);
    });
  }

  members(table: readonly ProcessRow[]): number[] {
    if (this.#handle === undefined || !this.#first) return [];
    const all = withDescendants([this.#first.pid], table);
    return this.#hasReaper ? all.slice(1) : all;
  }

  lingers(): Promise<boolean> {
    return this.gone.then(() => false);
  }

  /** bwrap forwards no signals. One that comes before the program has started waits for it. */
  signal(signal: NodeJS.Signals, whom: SignalTarget): void {
    let hasStarted = false;
    this.#visit((handle, innerPid, folder) => {
      hasStarted = true;
      const isInGroup = whom === "group" && [REAPER, PROGRAM].includes(statusField(folder, "NSpgid").at(-1) ?? "");
      if (innerPid === PROGRAM || isInGroup || whom === "all") signalProcess(handle, signal);
    });
    if (!hasStarted && this.#handle !== undefined) setTimeout(() => this.signal(signal, whom), 5);
  }

  async stop(): Promise<void> {
    if (this.#isEnding) return this.gone;
    let isAnyLeft = false;
    this.#visit((handle) => {
      signalProcess(handle, "SIGTERM");
      signalProcess(handle, "SIGCONT");
      isAnyLeft = true;
    });
    if (!isAnyLeft || !(await settles(STOP_GRACE_MS, this.gone))) this.kill();
    await this.gone;
  }
}
