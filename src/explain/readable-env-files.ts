// A project's own `.env` files are not among the secrets that a profile hides, which people do not expect.
import { basename } from "node:path";
import { enclosingWorktree } from "../boundary/policy/git.ts";
import { isSampleName } from "../boundary/policy/masks.ts";
import { isTooBroad } from "../boundary/policy/resolve.ts";
import { hides, type RuleSet, showsHost } from "../boundary/policy/rules.ts";
import { DiskSnapshot } from "../os/disk.ts";
import { displayPath, type Origin } from "../os/paths.ts";
import { isEnvFile } from "./env-files.ts";
import { projectFiles } from "./project-files.ts";

/** The search holds up the start of a session. */
const MAX_FOLDERS = 500;
const MAX_NAMED = 5;

export const isRealEnvFile = (path: string): boolean => isEnvFile(path) && !isSampleName(basename(path));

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

  const named = readable.slice(0, MAX_NAMED).map((path) => displayPath(path, origin));
  const more = readable.length > MAX_NAMED ? `, and ${readable.length - MAX_NAMED} more` : "";
  return (
    `The agent can read ${named.join(", ")}${more}. To hide only their secret values, list such files under ` +
    "sandbox.filesystem.mask in .agents/paddock/config.yaml, or under deny to hide them whole, and start a new session. " +
    "`paddock init` proposes that file."
  );
}
