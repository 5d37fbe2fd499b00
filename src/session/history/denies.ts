// Which paths checkpoints must neither read nor restore. That is decided by path, and not left to the worker's sandbox:
// a mask falls off when the host replaces its file, and a file that appears later has none.
import { fromBytes } from "../../base/bytes.ts";
import { hides, type RuleSet } from "../../boundary/policy/rules.ts";
import { denyingEntry, type Settings } from "../../boundary/policy/settings.ts";
import { isWithin } from "../../os/paths.ts";
import type { Denies } from "../../protocol/checkpoints.ts";
import type { UndoPlan } from "./history.ts";

/** The settings' denies as they apply to a writable root. One of a folder above it does not, as the root is narrower. */
export function configuredDenies({ filesystem, denyGlobs }: Settings, root: string): Denies {
  const deny = filesystem.deny.filter((path) => isWithin(path, root));
  return { filesystem: { deny }, denyGlobs };
}

/**
 * Adds what the rules hide or redact in a root. Nothing is ever taken out: a file that came into view would count as
 * new, and an undo would delete it.
 */
export function addHidden(denies: Denies, rules: RuleSet, root: string): void {
  for (const rule of rules.sorted()) {
    // A socket has no content, and an ordinary file may take its name.
    if (!hides(rule) || rule.kind === "socket" || !isWithin(rule.path, root)) continue;
    if (denyingEntry(denies, rule.path) === undefined) denies.filesystem.deny.push(rule.path);
  }
}

/** Takes out of a plan the paths that have been denied or hidden since its steps were recorded. */
export function withoutDenied(plan: UndoPlan, settings: Settings, rules: RuleSet): UndoPlan {
  const roots = [...new Set(plan.steps.flatMap((step) => step.roots))];
  const narrowestFirst = roots
    .toSorted((a, b) => b.length - a.length)
    .map((root) => ({ root, denies: configuredDenies(settings, root) }));
  function isDenied(path: string): boolean {
    const denies = narrowestFirst.find(({ root }) => isWithin(path, root))?.denies ?? settings;
    return hides(rules.ruleFor(path)) || denyingEntry(denies, path) !== undefined;
  }

  const allowed: UndoPlan = { ...plan, changes: [], denied: [...plan.denied] };
  for (const change of plan.changes) {
    const path = fromBytes(change.path);
    if (isDenied(path)) allowed.denied.push(path);
    else allowed.changes.push(change);
  }
  return allowed;
}
