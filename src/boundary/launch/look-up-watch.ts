// Tells when something that a policy was made from has changed. It is apart from the scans' watch, which the agent can
// exhaust by making folders.
import { dirname } from "node:path";
import { fromBytes, toBytes } from "../../base/bytes.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { FolderWatch } from "../../os/folder-watch.ts";

export class LookUpWatch {
  readonly #watch: FolderWatch;
  #paths = new Set<string>();
  #listed = new Set<string>();

  /** `onEvent` is called when `hasChanged` may have something to say. */
  constructor(onEvent: () => void) {
    this.#watch = new FolderWatch(onEvent);
  }

  get failure(): string | undefined {
    return this.#watch.failure;
  }

  /** Watches all that `disk` was asked about. Returns whether a folder was not watched before, and so may have changed unseen. */
  follow(disk: DiskSnapshot): boolean {
    const paths = disk.lookedUp();
    this.#paths = new Set(paths);
    this.#listed = new Set(disk.listed());
    let isAnyNew = false;
    for (const folder of new Set([...this.#listed, ...paths.map((path) => dirname(path))])) {
      if (!disk.stats(folder)?.isDirectory() || disk.isPlaceholder(folder)) continue;
      if (this.#watch.add(toBytes(folder), "names_and_contents")) isAnyNew = true;
    }
    return isAnyNew;
  }

  /** Placeholders come and go with commands. Only one that goes while a job runs has to be put back. */
  hasChanged(isJobRunning: boolean): boolean {
    const changes = this.#watch.take();
    if (!changes) return true;
    const disk = new DiskSnapshot();
    return [...changes.keys()]
      .map(fromBytes)
      .filter((path) => this.#paths.has(path) || this.#listed.has(dirname(path)))
      .some((path) => (disk.stats(path) ? !disk.isPlaceholder(path) : isJobRunning));
  }

  close(): void {
    this.#watch.close();
  }
}
