import type { ProcessTree } from "../backend.ts";

/** Called when a job has been killed for a limit, before its end is told. */
export type OnLimit = (reason: string) => void;

/** One way of holding a sandbox's commands to its limits. */
export interface Enforcer {
  readonly name: "cgroup" | "watcher";
  /** Whether it holds them to `cpus` too. */
  readonly limitsCpus: boolean;
  /** `start` has the process `parent` start a job. Only one may be under way. */
  launch(parent: number, start: () => Promise<ProcessTree>, onLimit: OnLimit): Promise<ProcessTree>;
  /** Takes on processes that have left their job. */
  adopt(tree: ProcessTree): void;
  close(): void;
}

/** The item with the greatest measure. */
export function greatest<Item>(items: readonly Item[], measure: (item: Item) => number): Item | undefined {
  return items.map((item) => ({ item, size: measure(item) })).toSorted((a, b) => b.size - a.size)[0]?.item;
}
