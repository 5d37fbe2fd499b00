// Chooses how a sandbox's limits are enforced, and says so.
import { messageOf, PaddockError } from "../../../base/errors.ts";
import { cpusOf, setCpus } from "../../../os/usage.ts";
import type { Variables } from "../../policy/environment.ts";
import type { Limits } from "../../policy/limits.ts";
import type { ProcessTree } from "../backend.ts";
import type { FindLauncher } from "../launchers.ts";
import { Cgroup } from "./cgroup.ts";
import type { Enforcer, OnLimit } from "./enforcer.ts";
import { openScope } from "./scope.ts";
import { Watcher } from "./watcher.ts";

export interface LimiterOptions {
  limits: Limits;
  inherited: Variables;
  find: FindLauncher;
  /** Whether the process that starts jobs starts nothing else meanwhile, and so may step into their cgroup. */
  hasOwnParent: boolean;
  warn: (text: string) => void;
}

export interface LimitsInForce extends Limits {
  enforced_by: Enforcer["name"];
  notes?: string[];
}

export class Limiter {
  readonly inForce: LimitsInForce;
  readonly #enforcer: Enforcer;
  /** The CPUs that jobs are kept to, where no cgroup shares out their time. */
  readonly #cpus: number[] | undefined;

  private constructor(enforcer: Enforcer, { limits, warn }: LimiterOptions, notes: string[]) {
    this.#enforcer = enforcer;
    const isLeftOver = limits.cpus !== undefined && !enforcer.limitsCpus;
    if (isLeftOver && process.platform === "linux") {
      const all = cpusOf(process.pid);
      // Sandboxes that run at once should not all choose the first.
      const first = process.pid % all.length;
      this.#cpus = [...all.slice(first), ...all.slice(0, first)].slice(0, Math.ceil(limits.cpus ?? 1));
      notes.push(`Commands are kept to ${this.#cpus.length} of ${all.length} CPUs.`);
    } else if (isLeftOver) {
      notes.push("sandbox.limits.cpus is not enforced on this system.");
      warn("sandbox.limits.cpus is not enforced on this system.");
    }
    this.inForce = { ...limits, enforced_by: enforcer.name, notes: notes.length > 0 ? notes : undefined };
  }

  static async open(options: LimiterOptions): Promise<Limiter> {
    const { limits, inherited, find, hasOwnParent, warn } = options;
    if (process.platform === "win32")
      throw new PaddockError("sandbox_setup_failed", "Limits cannot be enforced on Windows.", "Remove sandbox.limits.");
    try {
      if (!hasOwnParent) throw new Error("this backend has no init");
      return new Limiter(await Cgroup.open(await openScope(find, inherited), limits), options, []);
    } catch (error) {
      return new Limiter(new Watcher(limits, warn), options, [`There is no cgroup, since ${messageOf(error)}.`]);
    }
  }

  /** `start` has the process `parent` start a job. */
  async launch(parent: number, start: () => Promise<ProcessTree>, onLimit: OnLimit = () => {}): Promise<ProcessTree> {
    if (!this.#cpus) return this.#enforcer.launch(parent, start, onLimit);
    const own = cpusOf(parent);
    setCpus(parent, this.#cpus);
    return this.#enforcer.launch(parent, start, onLimit).finally(() => setCpus(parent, own));
  }

  adopt(tree: ProcessTree): void {
    this.#enforcer.adopt(tree);
  }

  close(): void {
    this.#enforcer.close();
  }
}
