import { delimiter, dirname, isAbsolute, join } from "node:path";
import { DiskSnapshot } from "../../os/disk.ts";
import { installFolder, koffiFolder, packageFolder, type Locations } from "../../os/locations.ts";
import { isWithin } from "../../os/paths.ts";
import type { Variables } from "../policy/environment.ts";
import { gnupgHome } from "../policy/gnupg.ts";
import { enclosingWorktree, gitFoldersOf } from "../policy/git.ts";
import { PROFILES } from "../policy/profiles.ts";
import type { HostFacts } from "../policy/host-facts.ts";
import { expandLocation, secretLocations } from "../policy/secrets.ts";
import type { Settings } from "../policy/settings.ts";

const SYSTEM_NEEDS = ["/etc/resolv.conf", "/run/media", "/run/current-system", "/run/opengl-driver"];

const NO_SECRETS = { credentials: [], appData: [], settingsFiles: [], windowsUsers: [] };

/** Paddock's own code, and the native package that it loads unconfined, wherever the package manager put that. */
function ownCode(disk: DiskSnapshot): string[] {
  const koffi = disk.realPath(koffiFolder());
  return [packageFolder(), koffi, join(dirname(koffi), "@koromix")]
    .map((path) => disk.realPath(path))
    .filter((path) => disk.entry(path).kind !== "absent");
}

function gitConfigsOf(home: string, inherited: Variables): string[] {
  const moved = [inherited.GIT_CONFIG_SYSTEM, inherited.GIT_CONFIG_GLOBAL].flatMap((path) =>
    path && isAbsolute(path) ? [path] : [],
  );
  const system = ["/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"];
  return [...system, ...expandLocation("$CONFIG/git/config", home, inherited), join(home, ".gitconfig"), ...moved];
}

export function findHostFacts(
  settings: Settings,
  workspace: string,
  locations: Locations,
  inherited: Variables,
): HostFacts {
  const disk = new DiskSnapshot();
  const real = (paths: string[]): string[] => [...new Set(paths.map((path) => disk.realPath(path)))];
  const { home } = locations;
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
    secrets: PROFILES[settings.profile].hidesSecrets ? secretLocations(home, inherited) : { ...NO_SECRETS, home },
    gitConfigs: gitConfigsOf(locations.home, inherited),
    gnupgHome: gnupgHome(locations.home, inherited),
    stateFolders: real([locations.temporary, locations.runtimeRoot, state, usualState, otherState]),
    configFolders: real([locations.config, locations.usual.config]),
    runtimeFolders: process.platform === "linux" ? ["/run", "/var/run"] : [],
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
