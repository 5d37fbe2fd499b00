import { dirname } from "node:path";
import type { Entry } from "../../os/disk-view.ts";
import { isWithin, pathKey } from "../../os/paths.ts";

export type Access = "read_write" | "read_only" | "deny";

export type Reason =
  | "default"
  | "workspace"
  | "config"
  | "grant"
  /** A host program runs or trusts it. */
  | "protected"
  | "secret"
  /** The configuration's `mask` names it. */
  | "mask"
  /** Paddock's own state, code and launchers. */
  | "paddock"
  /** The host's runtime folders and sockets. */
  | "host"
  /** Lies under a mask, and programs need it. */
  | "needed"
  /** Writable, but never seen by the host. */
  | "private";

export interface PathRule extends Entry {
  /** Absolute, with no symlink in it. */
  path: string;
  access: Access;
  reason: Reason;
  /** Where a private path is really kept. An overlay starts with the host's files, and any other starts empty. */
  backing?: { source: string; isOverlay: boolean };
  /** What the file appears to hold, its tokens removed. */
  redacted?: string;
  /** The redacted copy can be run, as the file can. git would see a change otherwise. */
  isExecutable?: boolean;
  /** Where a copy is kept that a session's commands see in its place, and may change. */
  privateCopy?: string;
  /** What to put at an absent path, so that the rule has something to hold on to. A folder may be hidden from git. */
  placeholder?: { content?: string; isIgnored?: boolean };
}

const ROOT: PathRule = { path: "/", access: "read_only", reason: "default", kind: "directory" };

/** Path rules, of which the narrowest decides. */
export class RuleSet {
  readonly #rules = new Map<string, PathRule>();
  #sorted: PathRule[] | undefined;

  constructor(rules: Iterable<PathRule> = [ROOT]) {
    for (const rule of rules) this.set(rule);
  }

  set(rule: PathRule): void {
    this.#sorted = undefined;
    this.#rules.set(pathKey(rule.path), rule);
  }

  copy(): RuleSet {
    return new RuleSet(this.#rules.values());
  }

  at(path: string): PathRule | undefined {
    return this.#rules.get(pathKey(path));
  }

  delete(path: string): void {
    this.#sorted = undefined;
    this.#rules.delete(pathKey(path));
  }

  deleteWithin(folders: readonly string[]): void {
    for (const path of this.#rules.keys()) if (folders.some((folder) => isWithin(path, folder))) this.delete(path);
  }

  /** The rule that decides for a real path. */
  ruleFor(path: string): PathRule {
    for (let current = pathKey(path); ; current = dirname(current)) {
      const rule = this.#rules.get(current);
      if (rule) return rule;
      if (current === dirname(current)) return ROOT;
    }
  }

  /** Every rule, each after those above it. */
  sorted(): readonly PathRule[] {
    // By key, since one spelling of a folder may sort after another spelling of what it holds.
    return (this.#sorted ??= [...this.#rules].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, rule]) => rule));
  }
}

/** Whether the rule lets a program change the host's own files. */
export function writesHost(rule: PathRule): boolean {
  return rule.access === "read_write" && rule.reason !== "private";
}

/** Whether the host's files under the rule can be seen. */
export function showsHost(rule: PathRule): boolean {
  return rule.access !== "deny" && rule.backing?.isOverlay !== false;
}

/** Where the host keeps what the sandbox sees at `path`. */
export function backingPath(rule: PathRule, path: string): string {
  return rule.backing ? rule.backing.source + path.slice(rule.path.length) : path;
}

/** For a backend with no mounts: it cannot show a redacted copy, so it hides that file too. */
export const hides = (rule: PathRule): boolean => rule.access === "deny" || rule.redacted !== undefined;
