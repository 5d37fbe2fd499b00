import type { Stats } from "node:fs";
import { sep } from "node:path";
import { DiskSnapshot } from "../os/disk.ts";

// The sum of the depths of all the paths that are looked up. Sixty lines of ordinary errors take less than half.
const BUDGET = 100_000;
const MAX_PATH_LENGTH = 4096;

/** The code of the error that ends the look-ups. */
export const TOO_MANY_PATHS = "TOO_MANY_PATHS";

/** The host's disk, for paths that a command printed. They can be deep, and lead through long chains of links. */
export class LimitedDisk extends DiskSnapshot {
  #spent = 0;

  override stats(path: string): Stats | undefined {
    this.#spent += path.split(sep).length;
    if (this.#spent > BUDGET || path.length > MAX_PATH_LENGTH) {
      throw Object.assign(new Error("Too many paths to look up."), { code: TOO_MANY_PATHS });
    }
    return super.stats(path);
  }
}
