import { type FSWatcher, watch } from "node:fs";
import { Queue } from "../base/async.ts";
import { ensureRuntimeFolder, type Locations } from "./locations.ts";

// A cleaner that is still at work would fail on a folder that fills up again.
const SETTLE_MS = 200;

/**
 * The runtime folder is usually in /tmp, which people and timers clean. `restore` is called soon after each change in
 * it, with the folder back in place, and must put back whatever is missing. Returns the function that stops this.
 */
export function keepRuntimeFiles(
  locations: Locations,
  restore: () => void | Promise<void>,
  onError: (error: unknown) => void,
): () => void {
  const checks = new Queue();
  let watcher: FSWatcher | undefined;
  let timer: NodeJS.Timeout | undefined;
  let stopped = false;

  async function check(): Promise<void> {
    timer = undefined;
    if (stopped) return;
    // The folder may be a new one. It is watched first, so that no later removal is missed.
    watcher?.close();
    try {
      watcher = watch(ensureRuntimeFolder(locations), { persistent: false }, checkSoon).on("error", checkSoon);
    } finally {
      await restore();
    }
  }

  const checkNow = (): void => void checks.run(check).catch(onError);

  function checkSoon(): void {
    timer ??= setTimeout(checkNow, SETTLE_MS).unref();
  }

  checkNow();
  return () => {
    stopped = true;
    clearTimeout(timer);
    watcher?.close();
  };
}
