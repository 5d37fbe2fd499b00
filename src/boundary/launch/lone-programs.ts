// The programs that have a sandbox to themselves, with no init: Paddock's helpers, the program of `paddock sandbox`, and
// every command on a backend that cannot share one.
import type { Policy } from "../policy/resolve.ts";
import type { Backend, Command, ProcessTree } from "./backend.ts";
import type { PolicySource } from "./policy-source.ts";

export interface Owner {
  /** False for a helper that only reads, and is ended by its owner. */
  endsWithGrants: boolean;
  onRevoked?: (reason: string) => void;
}

export class LonePrograms {
  readonly #source: PolicySource;
  readonly #running = new Map<ProcessTree, Owner>();
  #closed = false;

  constructor(source: PolicySource) {
    this.#source = source;
  }

  async launch(backend: Backend, policy: () => Policy, command: Command, owner: Owner): Promise<ProcessTree> {
    const grants = this.#source.grants;
    const tree = await backend.launch(policy, command);
    this.#running.set(tree, owner);
    void tree.gone.then(() => this.#running.delete(tree));
    // The session may have moved on during the launch.
    const isRevoked = this.#source.firstRevoked(grants) !== undefined;
    if (this.#closed || (isRevoked && owner.endsWithGrants)) await tree.stop();
    return tree;
  }

  /** Ends those that may have used a grant. */
  async revoke(reason: string): Promise<void> {
    const ending = [...this.#running].filter(([, { endsWithGrants }]) => endsWithGrants);
    for (const [, { onRevoked }] of ending) onRevoked?.(reason);
    await Promise.all(ending.map(([tree]) => tree.stop()));
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.#running.keys()].map((tree) => tree.stop()));
  }

  /** Whatever is launched from now on is stopped at once. */
  refuseMore(): void {
    this.#closed = true;
  }
}
