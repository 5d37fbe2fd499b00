import { type FSWatcher, watch } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ancestorsOf } from "../../os/paths.ts";
import { errnoOf } from "../../base/errors.ts";

/** Tells when one of a set of paths, or a folder above it, appears, goes or is replaced. */
export class PathWatcher {
  readonly #onChange: (path: string) => void;
  readonly #warn: (text: string) => void;
  readonly #watchers = new Map<string, FSWatcher>();
  #names = new Map<string, Set<string>>();
  #key = "";
  /** False once the system has refused a watch: changes may then go unseen. */
  reliable = true;

  constructor(onChange: (path: string) => void, warn: (text: string) => void) {
    this.#onChange = onChange;
    this.#warn = warn;
  }

  /** `key` names the state of the paths: watches are renewed when it changes. */
  follow(paths: () => readonly string[], key: string): void {
    if (key === this.#key) return;
    this.#key = key;
    this.#names = new Map();
    for (const path of new Set(paths().flatMap((target) => [target, ...ancestorsOf(target).slice(0, -1)]))) {
      const names = this.#names.get(dirname(path)) ?? new Set();
      this.#names.set(dirname(path), names.add(basename(path)));
    }
    const old = [...this.#watchers.values()];
    this.#watchers.clear();
    for (const folder of this.#names.keys()) this.#watch(folder);
    for (const watcher of old) watcher.close();
  }

  #watch(folder: string): void {
    try {
      const watcher = watch(folder, { persistent: false }, (_, name) => {
        if (name === null || !this.#names.get(folder)?.has(name)) return;
        // A folder on the way may be new, and not watched yet.
        if (this.#names.has(join(folder, name))) this.#key = "";
        this.#onChange(join(folder, name));
      });
      this.#watchers.set(
        folder,
        watcher.on("error", () => this.#onChange(folder)),
      );
    } catch (error) {
      if (["ENOENT", "ENOTDIR", "EACCES", "ELOOP"].includes(errnoOf(error) ?? "") || !this.reliable) return;
      this.reliable = false;
      this.#warn(
        `Paddock cannot watch ${folder} (${errnoOf(error)}), so a secret file that is replaced may show in commands already running. Raise fs.inotify.max_user_instances and max_user_watches.`,
      );
    }
  }

  close(): void {
    for (const watcher of this.#watchers.values()) watcher.close();
    this.#watchers.clear();
  }
}
