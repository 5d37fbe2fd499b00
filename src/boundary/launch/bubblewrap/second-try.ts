import { closeSync } from "node:fs";
import { within } from "../../../base/async.ts";
import { duplicate } from "../../../os/libc.ts";
import type { Command, ProcessTree } from "../backend.ts";

// A launch that fails does so at once, and the streams must not be held open for long.
const WINDOW_MS = 1000;

/** A tree that, if its program never starts, becomes the one that `again` launches, where `again` sees a point in it. */
export function withSecondTry(
  stdio: Command["stdio"],
  first: ProcessTree,
  again: (stdio: Command["stdio"]) => Promise<ProcessTree> | undefined,
): ProcessTree {
  const copies = [
    stdio[0] === "ignore" ? stdio[0] : duplicate(stdio[0]),
    duplicate(stdio[1]),
    duplicate(stdio[2]),
  ] as const;
  let current = first;
  let stopped = false;
  const final = within(WINDOW_MS, first.exited)
    .then(
      async (exit) =>
        (current = (exit?.started === false && !stopped && (await again(copies)?.catch(() => undefined))) || first),
    )
    .finally(() => copies.forEach((fd) => fd === "ignore" || closeSync(fd)));
  return {
    exited: final.then((tree) => tree.exited),
    gone: final.then((tree) => tree.gone),
    lingers: () => current.lingers(),
    signal: (signal, whom) => current.signal(signal, whom),
    cover: (rule) => current.cover(rule),
    async stop() {
      stopped = true;
      await first.stop();
      await (await final).stop();
    },
  };
}
