import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Disk } from "../policy/disk.ts";
import { absolutePath } from "../../os/paths.ts";
import { readSmallFile } from "../../os/disk.ts";
import { type FindLauncher, LAUNCHER_ENVIRONMENT } from "./launchers.ts";

function trustedPaths(listing: string, worktree: string, home: string): string[] {
  return Array.from(listing.matchAll(/file:([^\0]*)\0([^\n\0]*)\n([^\0]+)\0/g)).flatMap(
    ([, file = "", key, value = ""]) => {
      if (key !== "core.hookspath") return [absolutePath(value, { cwd: dirname(resolve(worktree, file)), home })];
      const hooks = absolutePath(value, { cwd: worktree, home });
      // Husky's generated hooks in `_` only call the scripts in the folder above.
      return [basename(hooks) === "_" ? dirname(hooks) : hooks];
    },
  );
}

/** Asks git, which runs nothing to answer this, and asks again only when a configuration file has changed. */
export function gitTrustedPathsReader(
  find: FindLauncher,
  home: string,
  configHome: string | undefined,
): Disk["gitTrustedPaths"] {
  const answers = new Map<string, { version: string; paths: string[] }>();
  return (gitFolder, worktree) => {
    const common = resolve(gitFolder, readSmallFile(join(gitFolder, "commondir"))?.toString().trim() ?? ".");
    const files = [
      join(common, "config"),
      join(home, ".gitconfig"),
      join(configHome ?? join(home, ".config"), "git/config"),
    ];
    const version = files.map((file) => statSync(file, { throwIfNoEntry: false })?.ctimeMs).join();
    const known = answers.get(worktree);
    if (known?.version === version) return known.paths;

    const git = find("git");
    if (!git) return [];
    const query = [
      "config",
      "-z",
      "--show-origin",
      "--includes",
      "--get-regexp",
      String.raw`^(core\.hookspath|include(if\..*)?\.path)$`,
    ];
    const { stdout } = spawnSync(git, [`--git-dir=${gitFolder}`, ...query], {
      cwd: "/",
      env: { ...LAUNCHER_ENVIRONMENT, HOME: home, XDG_CONFIG_HOME: configHome },
      encoding: "utf8",
      stdio: ["ignore", "pipe", "ignore"],
      timeout: 2000,
    });
    const paths = trustedPaths(stdout ?? "", worktree, home);
    answers.set(worktree, { version, paths });
    return paths;
  };
}
