// What a scan looks for: protected names and repositories in a writable root, and what the wildcards in `deny` and `mask` match.
import { basename, dirname } from "node:path";
import { lookUpFailed } from "../../os/disk-view.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { pathKey } from "../../os/paths.ts";
import { isGitFolder } from "../policy/git.ts";
import { matchesGlob, matchesWhole, mayHoldMatches, mayHoldWholeMatches, type Glob } from "../policy/globs.ts";
import { hasProtectedName, type Profile } from "../policy/profiles.ts";
import type { Arrival, Protections } from "../policy/protections.ts";
import { mayBeSecret } from "../policy/secret-links.ts";
import type { Found, Visitor } from "./tree-scan.ts";

export interface ScanContext {
  arrival: () => Arrival;
  /** Tells the person of something that was not there when its root became writable. */
  flag: (path: string, what: string) => void;
}

export function protectedNameVisitor(
  root: string,
  profile: Profile,
  protections: Protections,
  { arrival, flag }: ScanContext,
): Visitor {
  function found({ path, isExact }: Found, what: string): void {
    const isNews = !isExact || protections.addName(root, path, arrival());
    if (!isExact) flag(path, "cannot be protected, since its name is not UTF-8");
    else if (isNews && arrival() !== "at_start") flag(path, what);
  }

  function foundRepository(disk: DiskSnapshot, top: string, kind: "worktree" | "bare"): void {
    if (!protections.addRepository(disk, top, kind, arrival()))
      flag(top, "is one new repository too many to look into");
  }

  function visitProtected(entry: Found): boolean {
    const disk = new DiskSnapshot();
    // Another session's placeholder is no news until something is put into it.
    if (entry.kind === "directory" && disk.isPlaceholder(entry.path)) return true;
    if (pathKey(basename(entry.path)) !== ".git" || !entry.isExact) found(entry, "has appeared");
    else foundRepository(disk, dirname(entry.path), "worktree");
    return false;
  }

  return {
    visit(entry) {
      const folder = dirname(entry.path);
      const name = basename(entry.path);
      if (folder !== root && hasProtectedName(profile, folder)) {
        visitProtected({ ...entry, path: folder, kind: "directory" });
        return false;
      }
      if (hasProtectedName(profile, entry.path)) return visitProtected(entry);
      // git takes any folder for a repository once it holds the parts of one.
      if (["HEAD", "config", "refs", "objects", "commondir"].includes(name) && entry.isExact) {
        const disk = new DiskSnapshot();
        if (isGitFolder(disk, folder)) foundRepository(disk, folder, "bare");
      }
      // Packages ship such names, and must stay removable. Nothing on the host looks for them there.
      return name !== "node_modules" && name !== "site-packages";
    },
    unlistable: (entry) => found(entry, "cannot be listed, so it may hide a protected name"),
  };
}

const isKernels = ({ path }: Found): boolean => ["/proc", "/sys", "/dev"].includes(path);

/** Returns the function that adds a match to `matches`, or the target of one that is a symlink. */
function collector(matches: Set<string>, home: string, { arrival }: ScanContext): (found: Found) => void {
  const agentsLinks = new Set<string>();

  /** What is hidden is also left out of the history, so the agent must not be able to choose that with a link. */
  function addTargetOf(link: string): void {
    const disk = new DiskSnapshot();
    const target = disk.realPath(link);
    if (arrival() === "maybe_by_agent") agentsLinks.add(`${link}\0${target}`);
    if (!agentsLinks.has(`${link}\0${target}`) && mayBeSecret(target, home, disk)) matches.add(target);
  }

  return ({ path, kind, isExact }) => {
    if (!isExact && arrival() !== "maybe_by_agent") throw lookUpFailed(path, "it is denied, and its name is not UTF-8");
    if (kind === "symlink") addTargetOf(path);
    else matches.add(path);
  };
}

export function deniedMatchVisitor(
  globs: readonly Glob[],
  matches: Set<string>,
  home: string,
  context: ScanContext,
): Visitor {
  const add = collector(matches, home, context);
  return {
    visit(entry) {
      if (isKernels(entry)) return false;
      if (!globs.some((glob) => matchesGlob(glob, entry.path)))
        return globs.some((glob) => mayHoldMatches(glob, entry.path));
      add(entry);
      return false;
    },
    // The agent must be able to unlock a folder that it has just locked. It is scanned then.
    unlistable: (entry) => (context.arrival() === "maybe_by_agent" ? undefined : add(entry)),
  };
}

/** Only files are masked. A folder that cannot be listed may hold one, so it is denied. */
export function maskedMatchVisitor(
  globs: readonly Glob[],
  matches: { masked: Set<string>; denied: Set<string> },
  home: string,
  context: ScanContext,
): Visitor {
  const add = collector(matches.masked, home, context);
  return {
    ...deniedMatchVisitor(globs, matches.denied, home, context),
    visit(entry) {
      if (isKernels(entry)) return false;
      if (entry.kind === "directory") return globs.some((glob) => mayHoldWholeMatches(glob, entry.path));
      if (globs.some((glob) => matchesWhole(glob, entry.path))) add(entry);
      return false;
    },
  };
}
