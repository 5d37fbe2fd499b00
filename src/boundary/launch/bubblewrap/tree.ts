import { closeSync, readFileSync } from "node:fs";
import { settles } from "../../../base/async.ts";
import { unless } from "../../../base/errors.ts";
import { openProcess, pidNamespaceOf, signalProcess, statusField, visitNamespace } from "../../../os/linux.ts";
import type { PathRule } from "../../policy/rules.ts";
import { STOP_GRACE_MS, type Exit, type ProcessTree } from "../backend.ts";
import type { FindLauncher } from "../launchers.ts";
import { coverInNamespace } from "./cover.ts";
import type { FirstProcess } from "./status.ts";

// The time that bwrap's reaper needs to notice that it is alone.
const REAPER_MS = 25;
// Numbers inside the command's own PID namespace.
const [REAPER, PROGRAM] = ["1", "2"];

export interface TreeParts {
  /** The /proc in which `first` is numbered. */
  procFolder: string;
  first: FirstProcess;
  exited: Promise<Exit>;
  /** Resolves when `--sync-fd` closes. */
  synced: Promise<unknown>;
  find: FindLauncher;
  release(): void;
}

/** The processes of one command's PID namespace. */
export class NamespaceTree implements ProcessTree {
  readonly exited: Promise<Exit>;
  readonly gone: Promise<void>;
  readonly #parts: TreeParts;
  #reaper: number | undefined;

  constructor(parts: TreeParts) {
    this.#parts = parts;
    this.#reaper = openProcess(parts.procFolder, parts.first.pid);
    const namespace = this.#reaper === undefined ? undefined : pidNamespaceOf(`/proc/self/fd/${this.#reaper}`);
    if (namespace !== undefined && namespace !== parts.first.namespace) this.#dropReaper();
    this.exited = parts.exited;
    // The descriptor closes only once the kernel has taken the mounts apart, which nobody need wait for.
    const emptied = parts.exited.then(({ started }) => (started && this.#endIfAlone() ? undefined : parts.synced));
    this.gone = Promise.race([emptied, parts.synced]).then(async () => {
      // A debugger inside could have closed the descriptor early. Then this makes it true.
      this.#kill();
      this.#dropReaper();
      await parts.exited;
      parts.release();
    });
  }

  /** Every process of the namespace is below the reaper. It is looked at again once it can start no other. */
  #endIfAlone(): boolean {
    const children = `/proc/self/fd/${this.#reaper}/task/${this.#parts.first.pid}/children`;
    const isAlone = (): boolean =>
      this.#reaper !== undefined && unless(["ENOENT", "ESRCH", "EACCES"], () => readFileSync(children, "utf8")) === "";
    if (!isAlone()) return false;
    this.#kill();
    return isAlone();
  }

  #dropReaper(): void {
    if (this.#reaper !== undefined) closeSync(this.#reaper);
    this.#reaper = undefined;
  }

  #kill(): void {
    if (this.#reaper !== undefined) signalProcess(this.#reaper, "SIGKILL");
  }

  #visit(visit: (handle: number, innerPid: string | undefined, folder: string) => void): void {
    if (this.#reaper === undefined) return;
    visitNamespace(this.#parts.procFolder, this.#parts.first.namespace, (handle, folder) =>
      visit(handle, statusField(folder, "NSpid").at(-1), folder),
    );
  }

  async lingers(): Promise<boolean> {
    for (let waited = 0; !(await settles(REAPER_MS, this.gone)); waited += REAPER_MS) {
      // Processes that have moved into a namespace of their own are not seen, but keep the reaper waiting.
      let others = waited >= 1000;
      this.#visit((_, innerPid) => (others ||= innerPid !== REAPER));
      if (others) return true;
    }
    return false;
  }

  /** bwrap forwards no signals. One that comes before the program has started waits for it. */
  signal(signal: NodeJS.Signals, whom: "program" | "group"): void {
    let started = false;
    this.#visit((handle, innerPid, folder) => {
      started ||= innerPid !== REAPER;
      const inGroup = whom === "group" && [REAPER, PROGRAM].includes(statusField(folder, "NSpgid").at(-1) ?? "");
      if (innerPid === PROGRAM || (inGroup && innerPid !== REAPER)) signalProcess(handle, signal);
    });
    if (!started && this.#reaper !== undefined) setTimeout(() => this.signal(signal, whom), 5);
  }

  async stop(): Promise<void> {
    let signalled = false;
    this.#visit((handle, innerPid) => {
      if (innerPid === REAPER) return;
      signalProcess(handle, "SIGTERM");
      signalProcess(handle, "SIGCONT");
      signalled = true;
    });
    if (!signalled || !(await settles(STOP_GRACE_MS, this.gone))) this.#kill();
    await this.gone;
  }

  async cover(rule: PathRule): Promise<boolean> {
    return this.#reaper !== undefined && coverInNamespace(`/proc/self/fd/${this.#reaper}`, rule, this.#parts.find);
  }
}
