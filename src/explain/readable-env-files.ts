// A project's own `.env` files are not among the secrets that a profile hides, which people do not expect. Nor do they
// expect git to see a masked file as changed.
import { basename } from "node:path";
import { MIB } from "../base/limits.ts";
import { enclosingWorktree } from "../boundary/policy/git.ts";
import { isSampleName } from "../boundary/policy/masks.ts";
import { isTooBroad } from "../boundary/policy/resolve.ts";
import { hides, type RuleSet, showsHost } from "../boundary/policy/rules.ts";
import { DiskSnapshot } from "../os/disk.ts";
import { displayPath, type Origin } from "../os/paths.ts";
import { isEnvFile } from "./env-files.ts";
import { trackedAmong } from "./git/tracked.ts";
import { projectFiles } from "./project-files.ts";

/** The search holds up the start of a session. */
const MAX_FOLDERS = 500;
const MAX_NAMED = 5;

export const isRealEnvFile = (path: string): boolean => isEnvFile(path) && !isSampleName(basename(path));

function listed(paths: readonly string[], origin: Origin): string {
  const named = paths.slice(0, MAX_NAMED).map((path) => displayPath(path, origin));
  return named.join(", ") + (paths.length > MAX_NAMED ? `, and ${paths.length - MAX_NAMED} more` : "");
}

/** What to tell the person, if a mask changes what git sees of a file that it tracks. */
export function describeMaskedTrackedFiles(rules: RuleSet, origin: Origin): string | undefined {
  const disk = new DiskSnapshot();
  const changed = rules
    .sorted()
    .filter(({ reason, kind, redacted }) => reason === "mask" && kind === "file" && redacted !== undefined)
    .filter(({ path, redacted }) => disk.readWhole(path, MIB)?.toString() !== redacted)
    .map(({ path }) => path);
  const tracked = trackedAmong(disk, changed);
  if (tracked.length === 0) return undefined;
  return (
    `git tracks ${listed(tracked, origin)}, which a mask changes, so \`git commit -a\` in the sandbox would commit the ` +
    "masked text. Narrow sandbox.filesystem.mask, or stop tracking such files."
  );
}

/** What to tell the person, if the agent can read any. */
export function describeReadableEnvFiles(rules: () => RuleSet, origin: Origin): string | undefined {
  const disk = new DiskSnapshot();
  const top = enclosingWorktree(disk, origin.cwd) ?? origin.cwd;
  const tops = isTooBroad(top, origin.home) ? [origin.cwd] : [origin.cwd, top];
  const found = projectFiles(tops, MAX_FOLDERS, disk).paths.filter(isRealEnvFile);
  if (found.length === 0) return undefined;

  const ruleSet = rules();
  const readable = found.filter((name) => {
    const path = disk.realPath(name);
    const stats = disk.stats(path);
    const rule = ruleSet.ruleFor(path);
    return stats?.isFile() && stats.size > 0 && showsHost(rule) && !hides(rule);
  });
  if (readable.length === 0) return undefined;

  const tracked = trackedAmong(disk, readable);
  if (tracked.length === readable.length)
    return `The agent can read ${listed(readable, origin)}. git tracks such files, so hiding them would hinder git, and its history would show them.`;
  return (
    `The agent can read ${listed(readable, origin)}. To hide only their secret values, list such files under ` +
    "sandbox.filesystem.mask in .agents/paddock/config.yaml, or under deny to hide them whole, and start a new session. " +
    "`paddock init` proposes that file." +
    (tracked.length > 0 ? ` Leave out what git tracks: ${listed(tracked, origin)}.` : "")
  );
}
