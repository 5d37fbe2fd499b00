import { createRequire } from "node:module";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import type { Variables } from "../policy/environment.ts";
import { enclosingWorktree, gitFoldersOf } from "../policy/git.ts";
import { isWithin } from "../../os/paths.ts";
import type { Ground } from "../policy/resolve.ts";
import { secretLocations } from "../policy/secrets.ts";
import type { Settings } from "../policy/settings.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { installFolder, type Locations, packageFolder } from "../../os/locations.ts";

const SYSTEM_NEEDS = ["/etc/resolv.conf", "/run/media", "/run/current-system", "/run/opengl-driver"];

/** Paddock's own code, and the native package that it loads unconfined, wherever the package manager put that. */
function ownCode(disk: DiskSnapshot): string[] {
  const koffi = dirname(createRequire(import.meta.url).resolve("koffi"));
  return [packageFolder(), koffi, join(dirname(koffi), "@koromix")]
    .map((path) => disk.realPath(path))
    .filter((path) => disk.entry(path).kind !== "absent");
}

export function surveyGround(
  settings: Settings,
  workspace: string,
  locations: Locations,
  inherited: Variables,
): Omit<Ground, "privateAreas"> {
  const disk = new DiskSnapshot();
  const real = (paths: string[]): string[] => [...new Set(paths.map((path) => disk.realPath(path)))];
  const worktree = enclosingWorktree(disk, workspace);
  const searchPath = (inherited.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const isOwnCheckout = disk.realPath(packageFolder()) === workspace;
  const [state, usualState, otherState] = [
    locations.state,
    locations.usual.state,
    join(locations.home, ".local/state/paddock"),
  ];
  return {
    workspace,
    home: disk.realPath(locations.home),
    secrets: secretLocations(locations.home, inherited),
    sealed: real([locations.temporary, locations.runtime, state, usualState, otherState]),
    hidden: real([locations.config, locations.usual.config]),
    masked: process.platform === "linux" ? ["/run", "/var/run"] : [],
    trusted: [
      ...ownCode(disk).filter((path) => !(isOwnCheckout && isWithin(path, workspace))),
      ...real([process.execPath]),
      ...settings.configFiles,
    ],
    needed: [
      locations.home,
      // git must find the repository that it would find without Paddock.
      ...(worktree ? [worktree, ...gitFoldersOf(disk, worktree)] : []),
      // A toolchain's programs need the libraries beside their folder.
      ...searchPath.flatMap((folder) =>
        folder.endsWith("/bin") && !isWithin(folder, "/run") ? [folder, dirname(folder)] : [folder],
      ),
      ...SYSTEM_NEEDS,
      installFolder(),
      process.execPath,
    ],
  };
}
