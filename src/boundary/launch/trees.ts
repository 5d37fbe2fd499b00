import type { Policy } from "../policy/resolve.ts";
import type { Grant } from "../../protocol/grants.ts";
import { settles } from "../../base/async.ts";
import type { ProcessTree } from "./backend.ts";
import { fallenRules } from "./drift.ts";

export interface Running {
  /** What holds in the tree. */
  policy: Policy;
  grants: readonly Grant[];
  resident: boolean;
  /** Called before the tree is stopped, with the reason. */
  onRevoked: ((reason: string) => void) | undefined;
}

/** The process trees of a sandbox, each held to a policy that may have moved on since it started. */
export class Trees {
  readonly #running = new Map<ProcessTree, Running>();

  add(tree: ProcessTree, running: Running): void {
    this.#running.set(tree, { ...running, policy: { ...running.policy, rules: running.policy.rules.copy() } });
    void tree.gone.then(() => this.#running.delete(tree));
  }

  /** Applies the restrictions that have fallen off or are new. A tree that cannot take one is stopped. */
  reconcile(now: Policy): void {
    for (const [tree, running] of this.#running) if (!running.resident) void this.#reconcile(tree, running, now);
  }

  async #reconcile(tree: ProcessTree, running: Running, now: Policy): Promise<void> {
    const fallen = fallenRules(running.policy, now);
    for (const rule of fallen) running.policy.rules.set(rule);
    for (const rule of fallen) {
      if ((await tree.cover(rule)) || (await settles(50, tree.gone))) continue;
      running.onRevoked?.(`${rule.path} was replaced, and could not be covered again`);
      return tree.stop();
    }
  }

  /** Stops the trees that hold a grant which is not among `grants`. */
  async enforce(grants: readonly Grant[]): Promise<void> {
    const stopping = [...this.#running].flatMap(([tree, running]) => {
      const revoked = running.grants.find((grant) => !grants.includes(grant));
      if (!revoked) return [];
      running.onRevoked?.(`its access to ${revoked.target} was revoked`);
      return [tree.stop()];
    });
    await Promise.all(stopping);
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.#running.keys()].map((tree) => tree.stop()));
  }
}
