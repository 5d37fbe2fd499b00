import { basename, join } from "node:path";
import { gitProgramPaths, isGitFolder } from "../boundary/policy/git.ts";
import type { Policy } from "../boundary/policy/resolve.ts";
import { writesHost } from "../boundary/policy/rules.ts";
import { DiskSnapshot } from "../os/disk.ts";
import type { Timeline } from "./timeline.ts";

const MAX_ENTRIES = 2000;
const MAX_FLAGGED = 10;

/** The state of everything under the read-only paths that lie inside writable roots. Of a repository: what runs programs. */
function stampsOf({ rules }: Policy): Map<string, string> {
  const disk = new DiskSnapshot();
  const stamps = new Map<string, string>();
  const inRoots = rules
    .sorted()
    .filter((rule) => rule.access === "read_only" && writesHost(rules.ruleFor(join(rule.path, ".."))));
  for (const rule of inRoots) {
    const pending = isGitFolder(disk, rule.path)
      ? gitProgramPaths(disk, rule.path).map(({ path }) => path)
      : [rule.path];
    for (const path of pending) {
      const stats = disk.stats(path);
      if (stats?.isDirectory() && pending.length < MAX_ENTRIES)
        pending.push(
          ...disk
            .list(path)
            .filter((name) => basename(name) !== "node_modules")
            .map((name) => join(path, name)),
        );
      else if (stats) stamps.set(path, `${stats.ino} ${stats.ctimeMs} ${stats.size}`);
    }
  }
  return stamps;
}

/** Flags changes to what programs outside the sandbox run or trust. */
export class ProtectedWatch {
  readonly #timeline: Timeline;
  readonly #seen = new Map<string, string | undefined>();

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  #flag(path: string, what: string): void {
    this.#timeline.emit({
      type: "protected_path_changed",
      path,
      text: `${what}. Programs outside the sandbox run or trust it, so check it.`,
    });
  }

  /** Flags each protected name that has appeared, or whose symlink was changed, since the last call. */
  compare({ protectedNames, rules }: Policy): void {
    for (const path of protectedNames) {
      // A name with a rule of its own is no symlink.
      const kind = rules.at(path)?.kind;
      const now = kind === "absent" ? undefined : kind ? path : new DiskSnapshot().realPath(path);
      const [known, before] = [this.#seen.has(path), this.#seen.get(path)];
      this.#seen.set(path, now);
      if (known && now !== undefined && now !== before)
        this.#flag(path, before === undefined ? "has appeared" : `now leads to ${now}`);
    }
  }

  /** For a backend that cannot keep them read-only. Returns the function that flags what has changed since its last call. */
  observe(policy: Policy): () => void {
    let before = stampsOf(policy);
    return () => {
      const now = stampsOf(policy);
      const changed = [...new Set([...before.keys(), ...now.keys()])].filter(
        (path) => before.get(path) !== now.get(path),
      );
      for (const path of changed.slice(0, MAX_FLAGGED))
        this.#flag(path, "was changed, which this backend cannot prevent");
      before = now;
    };
  }
}
