// Which roots a history follows, and which paths in them it must neither read nor restore. That is decided by path, and
// not left to the worker's sandbox: a mask falls off when the host replaces its file, and a later file has none.
import { basename, dirname, join } from "node:path";
import type { Sandbox } from "../../boundary/launch/sandbox.ts";
import { isInGitFolder } from "../../boundary/policy/git.ts";
import { matchesWhole } from "../../boundary/policy/globs.ts";
import { isTooBroad } from "../../boundary/policy/resolve.ts";
import { hides, type RuleSet } from "../../boundary/policy/rules.ts";
import { denyingEntry, type Settings } from "../../boundary/policy/settings.ts";
import { DiskSnapshot, realPath } from "../../os/disk.ts";
import { absolutePath, isWithin, type Origin } from "../../os/paths.ts";
import type { TrackedRoot } from "../../protocol/history.ts";

/** A root with the settings' denies and masks. One of a folder above it does not apply, as the root is narrower. */
export function withDenies({ filesystem, denyGlobs, masks }: Settings, path: string): TrackedRoot {
  const deny = filesystem.deny.filter((denied) => isWithin(denied, path));
  return { path, denies: { filesystem: { deny }, denyGlobs, ...(masks.length > 0 && { masks }) } };
}

/**
 * Adds what the rules hide or redact in a root. Nothing is ever taken out: a file that came into view would count as
 * new, and an undo would delete it.
 */
export function addHidden({ path, denies }: TrackedRoot, rules: RuleSet): void {
  const isHidden = rules.ruleFor(path).access === "deny" && rules.ruleFor(path).reason !== "host";
  if (isHidden && !denies.filesystem.deny.includes(path)) denies.filesystem.deny.push(path);
  for (const rule of rules.sorted()) {
    // A socket has no content, and an ordinary file may take its name.
    if (!hides(rule) || rule.kind === "socket" || !isWithin(rule.path, path)) continue;
    // The masks cover these already, and leave room for a folder of the same name.
    if (rule.reason === "mask" && denies.masks?.some((glob) => matchesWhole(glob, rule.path))) continue;
    if (denyingEntry(denies, rule.path) === undefined) denies.filesystem.deny.push(rule.path);
  }
}

export interface RootChoice {
  tracked: TrackedRoot[];
  /** They hold the home folder. */
  tooBroad: string[];
  /** A repository's own data is writable. */
  hasGitGrant: boolean;
}

/** `earlier` keep the denies that they have gathered. */
export function chooseRoots(sandbox: Sandbox, settings: Settings, earlier: readonly TrackedRoot[]): RootChoice {
  const { workspace, home } = sandbox.host;
  const disk = new DiskSnapshot();
  const choice: RootChoice = { tracked: [], tooBroad: [], hasGitGrant: false };
  for (const root of sandbox.writableRoots()) {
    const isCovered = choice.tracked.some(
      ({ path, denies }) => isWithin(root, path) && denyingEntry(denies, root) === undefined,
    );
    if (isInGitFolder(disk, root, workspace)) choice.hasGitGrant = true;
    else if (isTooBroad(root, home)) choice.tooBroad.push(root);
    else if (!isCovered && !isWithin(root, "/dev"))
      choice.tracked.push(earlier.find(({ path }) => path === root) ?? withDenies(settings, root));
  }
  return choice;
}

/** A path as the person typed it, spelled as the history has it. A link at its end is the thing that is meant. */
export function typedPath(path: string, origin: Origin): string {
  const absolute = absolutePath(path, origin);
  return join(realPath(dirname(absolute)), basename(absolute));
}
