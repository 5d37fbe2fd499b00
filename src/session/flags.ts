// Tells the person of what programs outside the sandbox may run, and the sandbox could not keep from being written.
// A flag is shown at once, heads `/diff`, and is listed again when the session ends.
import { basename, dirname } from "node:path";
import { messageOf } from "../base/errors.ts";
import { count, visible } from "../base/text.ts";
import type { Policy } from "../boundary/policy/resolve.ts";
import { RuleSet } from "../boundary/policy/rules.ts";
import { programsIn, protectedStamps } from "../explain/programs.ts";
import { DiskSnapshot } from "../os/disk.ts";
import { displayPath, type Origin } from "../os/paths.ts";
import type { Timeline } from "./timeline.ts";

// The rest are counted, so that a flood of flags cannot push all else off the timeline.
const MAX_FLAGS = 200;
const MAX_LISTED_AT_END = 50;

/** The lines that head a diff. `flagged` maps each path to what happened to it. */
export function flagLines(flagged: ReadonlyMap<string, string>, cwd: string): string[] {
  if (flagged.size === 0) return [];
  const lines = [...flagged].map(([path, text]) => {
    const isGone = new DiskSnapshot().entry(path).kind === "absent";
    const what = text.replace(ADVICE, "");
    return visible(`#   ${displayPath(path, { cwd, home: "/" })} ${what}${isGone ? " (it is not there now)" : ""}`);
  });
  return ["# Check these. Programs outside the sandbox run or trust them:", ...lines];
}

const ADVICE = ". Programs outside the sandbox run or trust it, so check it.";

export class Flags {
  readonly flagged = new Map<string, string>();
  readonly #timeline: Timeline;
  readonly #origin: Origin;
  /** Where each protected name led when it was last seen. Undefined for one that was absent. */
  readonly #targets = new Map<string, string | undefined>();
  readonly #unlisted = new Set<string>();
  /** The rules that commands were last held to. */
  #rules = new RuleSet();
  #isCountDue = false;

  constructor(timeline: Timeline, origin: Origin) {
    this.#timeline = timeline;
    this.#origin = origin;
  }

  #emit(path: string, what: string): void {
    this.flagged.set(path, what + ADVICE);
    this.#timeline.emit({ type: "protected_path_changed", path, text: what + ADVICE });
  }

  flag(path: string, what: string): void {
    if (this.flagged.get(path) === what + ADVICE) return;
    if (this.flagged.has(path) || this.flagged.size < MAX_FLAGS) return this.#emit(path, what);
    this.#unlisted.add(path);
    if (this.#isCountDue) return;
    this.#isCountDue = true;
    setImmediate(() => {
      this.#isCountDue = false;
      this.#emit(this.#origin.cwd, `has ${count(this.#unlisted.size, "more flagged path")}, too many to list`);
    });
  }

  /** Flags each protected name that has appeared or leads elsewhere, and what a new repository could run. */
  compare({ protectedNames, rules }: Policy, newRepositories: readonly string[], unvetted: readonly string[]): void {
    this.#rules = rules;
    const disk = new DiskSnapshot();
    for (const path of protectedNames) {
      // A name with a rule of its own is no symlink.
      const kind = (rules.at(path) ?? disk.entry(path)).kind;
      let target: string | undefined = kind === "symlink" ? disk.realPath(path) : path;
      if (kind === "absent") target = undefined;
      const before = this.#targets.get(path);
      const hasChanged = this.#targets.has(path) && target !== undefined && target !== before;
      this.#targets.set(path, target);
      // A new repository is flagged for what it holds, and so are the settings in a granted one.
      const isLookedInto = basename(path) === ".git" || rules.at(path)?.privateCopy || unvetted.includes(dirname(path));
      if (!hasChanged || (before === undefined && isLookedInto && basename(path) !== "commondir")) continue;
      this.flag(path, before === undefined ? "has appeared" : `now leads to ${target}`);
    }
    for (const top of newRepositories) {
      for (const { path, what } of programsIn(disk, top, this.#origin.home, rules)) this.flag(path, what);
    }
  }

  /** For a backend that cannot keep them read-only. Returns the function that flags what has changed since its last call. */
  observe(): () => void {
    const rules = this.#rules;
    let before = protectedStamps(rules);
    const flagChanges = (): void => {
      const now = protectedStamps(rules);
      const changed = [...new Set([...now.keys(), ...before.keys()])].filter(
        (path) => before.get(path) !== now.get(path),
      );
      // A new file comes first, since touching old ones is a way to bury it.
      for (const path of changed.toSorted((a, b) => Number(before.has(a)) - Number(before.has(b)))) {
        this.flag(path, `was ${before.has(path) ? "changed" : "made"}, which this backend cannot prevent`);
      }
      before = now;
    };
    return () => {
      try {
        flagChanges();
      } catch (error) {
        this.flag(this.#origin.cwd, `could not be checked for changes to protected paths (${messageOf(error)})`);
      }
    };
  }

  /** Call when the session ends. */
  remind(): void {
    if (this.flagged.size === 0) return;
    // The flag on the session's folder only carries the count of the unlisted.
    const listable = [...this.flagged.keys()].filter((path) => this.#unlisted.size === 0 || path !== this.#origin.cwd);
    const paths = listable.map((path) => displayPath(path, this.#origin));
    const more = Math.max(0, paths.length - MAX_LISTED_AT_END) + this.#unlisted.size;
    const listed = [...paths.slice(0, MAX_LISTED_AT_END), ...(more > 0 ? [`and ${more} more`] : [])];
    this.#timeline.warn(`Check these before you run git, an editor or an agent here: ${listed.join(", ")}.`);
  }
}
